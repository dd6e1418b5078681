"""Whether a picture is the same all over, so that nothing was put into it: not even a small face."""

import hashlib
import io
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from photoveil.media.image.fingerprints.waves import apart, wrapped

_COARSEST, _CELL_PIXELS = 16, 3
_BLOCK, _BLOCKS, _SUMS = 8, 4, 4  # A group is 4 blocks of 8 x 8 cells from all over the picture, and has 4 sums.
_PERIOD = 24.0  # Grey levels. The sums themselves spread as widely as the picture's contrast.
_MAX_NOISE = 2.2
_AMPLE_SIDE = 1600  # Over three pixels to the finest cell. More of them would only take longer to add up.
_LAYOUT = struct.Struct(">IIH")


def _grids(size: tuple[int, int], finest: int) -> Iterator[tuple[int, int]]:
    """Columns and rows of ever smaller cells."""
    cells = _COARSEST
    while cells == _COARSEST or cells <= min(finest, max(size) / _CELL_PIXELS):
        columns, rows = (_COARSEST * max(1, round(cells * side / max(size) / _COARSEST)) for side in size)
        yield columns, rows
        cells *= 2


def _cells(grey: Image.Image, grids: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    factor = max(1, max(grey.size) // _AMPLE_SIDE)
    small, whole = grey.reduce(factor), (0, 0, grey.width / factor, grey.height / factor)
    return (np.asarray(small.resize(grid, Image.Resampling.BILINEAR, whole), np.float32) for grid in grids)


def _sums(cells: np.ndarray) -> np.ndarray:
    """Groups x _SUMS bytes: each group's cells, added up with random signs."""
    rows, columns = cells.shape
    blocks = (cells - cells.mean()).reshape(rows // _BLOCK, _BLOCK, -1, _BLOCK).swapaxes(1, 2).reshape(-1, _BLOCK**2)
    # A hash, because NumPy does not promise the same random numbers for ever.
    noise = hashlib.shake_128(struct.pack(">HH", columns, rows)).digest(4 * len(blocks) + cells.size * _SUMS // 8)
    order = np.argsort(np.frombuffer(noise, ">u4", len(blocks)), kind="stable")
    groups = blocks[order].reshape(-1, _BLOCKS * _BLOCK**2, 1)
    signs = np.unpackbits(np.frombuffer(noise, np.uint8, offset=4 * len(blocks))).astype(np.float32) * 2 - 1
    return wrapped((signs.reshape(len(groups), _SUMS, -1) @ groups)[..., 0] / groups.shape[1] ** 0.5, _PERIOD)


@dataclass(frozen=True)
class Outline:
    size: tuple[int, int]
    finest: int
    sums: list[np.ndarray]
    """For each grid."""

    @classmethod
    def of(cls, grey: Image.Image, finest: int) -> "Outline":
        return cls(grey.size, finest, [_sums(cells) for cells in _cells(grey, _grids(grey.size, finest))])

    def has_shape_of(self, grey: Image.Image) -> bool:
        """But for the rounding of a shrunk side."""
        width, height = self.size
        return abs(grey.width * height - grey.height * width) <= 2 * max(*self.size, *grey.size)

    def fits(self, grey: Image.Image) -> bool:
        """On every grid that a copy of its size still shows."""
        grids = _grids(self.size, min(self.finest, max(grey.size) // _CELL_PIXELS))
        for cells, sums in zip(_cells(grey, grids), self.sums, strict=False):
            if np.mean(apart(_sums(cells), sums, _PERIOD) ** 2, axis=1).max() > _MAX_NOISE**2:
                return False
        return True

    def to_bytes(self) -> bytes:
        return _LAYOUT.pack(*self.size, self.finest) + b"".join(sums.tobytes() for sums in self.sums)

    @classmethod
    def read(cls, file: io.BytesIO) -> "Outline":
        width, height, finest = _LAYOUT.unpack(file.read(_LAYOUT.size))
        if not width * height:
            raise struct.error("not an outline")
        counts = [columns * rows // (_BLOCKS * _BLOCK**2) * _SUMS for columns, rows in _grids((width, height), finest)]
        sums = [struct.unpack(f"{count}s", file.read(count))[0] for count in counts]
        return cls((width, height), finest, [np.frombuffer(one, np.uint8).reshape(-1, _SUMS) for one in sums])
