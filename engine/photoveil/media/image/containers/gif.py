"""GIF's blocks."""

import struct
from collections.abc import Iterable

from photoveil.media.image.containers import OTHER, Block, Parts
from photoveil.media.image.formats import damaged
from photoveil.media.image.limits import check_parts, check_pixels

_END = b";"
_CONTROL = b"!\xf9\x04"
_LOOP = b"!\xff\x0bNETSCAPE2.0\x03\x01"
_KINDS = {b"!\xfe": "comments", b"!\xff\x0bXMP DataXMP": "xmp", b"!\xff\x0bC2PA_GIF": "content credentials"}


def _palette_length(flags: int) -> int:
    return 3 * 2 ** ((flags & 7) + 1) if flags & 0x80 else 0


def _after_sub_blocks(data: bytes, position: int) -> int:
    while data[position]:
        position += data[position] + 1
    return position + 1


def split(data: bytes) -> Parts:
    width, height, flags = struct.unpack_from("<HHB", data, 6)
    check_pixels(width * height)
    position = 13 + _palette_length(flags)
    kept = [data[:position]]
    blocks: list[Block] = []
    frames = parts = 0
    ended = data.endswith(b"\0" + _END)  # Otherwise bytes that are no block are a trailer, after a missing end.
    while data[position : position + 1] not in (_END, b""):
        check_parts(parts := parts + 1)
        start = position
        if data.startswith(b",", start):
            left, top, columns, rows, flags = struct.unpack_from("<4HB", data, start + 1)
            width, height, frames = max(width, left + columns), max(height, top + rows), frames + 1
            check_pixels(width * height * frames, frames)
            position = _after_sub_blocks(data, start + 11 + _palette_length(flags))
            kept.append(data[start:position])
        elif data.startswith(b"!", start):
            position = _after_sub_blocks(data, start + 2)
            block = data[start:position]
            if block.startswith((_CONTROL, _LOOP)):
                kept.append(block[: 7 if block.startswith(_CONTROL) else len(_LOOP) + 2] + b"\0")
            else:
                blocks.append((next((kind for name, kind in _KINDS.items() if block.startswith(name)), OTHER), block))
        elif data[start] == 0 and (ended or data[start + 1 : start + 2] in b",!;"):  # Some writers end a block twice.
            position += 1
        elif ended or not frames:
            raise damaged()
        else:
            break
    trailer = data[position:].removeprefix(_END)
    # A frame that overhangs the screen is seen whole by the decoder, so the screen is made to say so.
    kept[0] = data[:6] + struct.pack("<HH", width, height) + kept[0][10:]
    return Parts(b"".join([*kept, _END]), [*blocks, ("trailer", trailer)], lossless=True)


def animate(frames: Iterable[bytes], size: tuple[int, int], plays: int) -> bytes:
    """One file from frames that each bring their own palette."""
    loop = b"" if plays == 1 else _LOOP + struct.pack("<Hx", max(plays - 1, 0))
    return b"".join([b"GIF89a", struct.pack("<HHBxx", *size, 0x70), loop, *frames, _END])
