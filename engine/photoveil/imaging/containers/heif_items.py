"""Copies the main image of a HEIC or AVIF into a new file (ISO/IEC 23008-12), leaving every other item behind."""

import io
import itertools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from photoveil.imaging.formats import damaged

_CODED = (b"hvc1", b"av01")
_PROPERTIES = b"hvcC av1C a1op a1lx lsel ispe pixi pasp clap irot imir colr clli mdcv".split()
_BRANDS = b"mif1 miaf heic heix avif MiHB MiHE MA1A MA1B".split()
_PADDING = 64  # Encoders crop away up to a block. A larger crop hides a part of the picture.
_PLAIN = b"\0\0\0\0"  # Version 0, no flags.


@dataclass(frozen=True)
class _Item:
    kind: bytes
    data: bytes
    properties: Sequence[tuple[bytes, bytes, bool]]
    """Name, body, and whether a reader must understand it."""


class _Fields(io.BytesIO):
    """The body of a box that starts with a version and flags."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, size: int) -> int:
        if len(data := self.read(size)) < size:
            raise damaged()
        return int.from_bytes(data)

    def id(self, wide_from_version: int) -> int:
        return self.number(4 if self.version >= wide_from_version else 2)


def _box(name: bytes, *body: bytes) -> bytes:
    return b"".join([struct.pack(">I", 8 + sum(map(len, body))), name, *body])


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, position)
        if length == 1:
            length = int.from_bytes(data[position + 8 : position + 16])
        if length < 8:
            return
        yield name, data[position + 8 : position + length]
        position += length


def _kinds(iinf: bytes) -> dict[int, bytes]:
    entries = _Fields(iinf)
    entries.id(1)
    kinds = {}
    for _, body in _boxes(entries.read()):
        entry = _Fields(body)
        item, _protection = entry.id(3), entry.number(2)
        kinds[item] = entry.read(4)
    return kinds


def _contents(iloc: bytes, data: bytes, idat: bytes, wanted: Sequence[int]) -> dict[int, bytes]:
    table = _Fields(iloc)
    (offset_size, length_size), (base_size, index_size) = divmod(table.number(1), 16), divmod(table.number(1), 16)
    contents = {}
    for _ in range(table.id(2)):
        item, method = table.id(2), table.number(2) if table.version else 0
        _file, base = table.number(2), table.number(base_size)
        pieces = []
        for _ in range(table.number(2)):
            table.number(index_size if table.version else 0)
            start, length = base + table.number(offset_size), table.number(length_size)
            if item in wanted:
                pieces.append((idat if method else data)[start : start + length])
                if len(pieces[-1]) < length:
                    raise damaged()
        contents[item] = b"".join(pieces)
    return contents


def _tiles(iref: bytes, main: int) -> list[int]:
    for name, body in _boxes(iref[4:]):
        reference = _Fields(iref[:4] + body)
        if name == b"dimg" and reference.id(1) == main:
            return [reference.id(1) for _ in range(reference.number(2))]
    return []


def _properties(iprp: bytes) -> dict[int, list[tuple[bytes, bytes, bool]]]:
    shared = list(_boxes(dict(_boxes(iprp))[b"ipco"]))
    properties: dict[int, list[tuple[bytes, bytes, bool]]] = {}
    for table in (_Fields(body) for name, body in _boxes(iprp) if name == b"ipma"):
        size = 2 if table.flags & 1 else 1
        for _ in range(table.number(4)):
            own = properties.setdefault(table.id(1), [])
            for _ in range(table.number(1)):
                essential, index = divmod(table.number(size), 256**size // 2)
                if index:
                    name, body = shared[index - 1]
                    own.append((name, body, bool(essential)))
    return properties


def _is_plain(item: _Item) -> bool:
    found = {name: body for name, body, _ in item.properties}
    if b"clap" in found:
        width, width_unit, height, height_unit = struct.unpack_from(">4I", found[b"clap"])
        full_width, full_height = struct.unpack_from(">4xII", found[b"ispe"])
        if max(full_width - width / width_unit, full_height - height / height_unit) > _PADDING:
            return False
    return bool(item.data) and all(name in _PROPERTIES or not essential for name, _, essential in item.properties)


def _property_tables(items: Sequence[_Item], profile: bytes | None) -> bytes:
    shared: dict[bytes, int] = {}
    rows = []
    for number, item in enumerate(items, 1):
        indices = []
        for name, body, essential in item.properties:
            if name == b"colr" and not body.startswith(b"nclx"):
                body = b"prof" + profile if profile else b""
            if name in _PROPERTIES and body:
                indices.append(shared.setdefault(_box(name, body), len(shared) + 1) | essential << 15)
        rows.append(struct.pack(f">HB{len(indices)}H", number, len(indices), *indices))
    return _box(b"iprp", _box(b"ipco", *shared), _box(b"ipma", struct.pack(">II", 1, len(items)), *rows))


def _write(ftyp: bytes, items: Sequence[_Item], profile: bytes | None) -> bytes:
    """The main image is the first item, and any others are its tiles."""
    numbers = range(1, len(items) + 1)
    grid, coded = (items[0].data, items[1:]) if items[1:] else (b"", items)
    entries = [
        _box(b"infe", struct.pack(">BxxBHxx4sx", 2, number > 1, number, item.kind))  # The flag hides a tile.
        for number, item in enumerate(items, 1)
    ]
    tiles = _box(b"dimg", struct.pack(f">HH{len(coded)}H", 1, len(coded), *numbers[1:])) if grid else b""

    def head(start: int) -> bytes:
        offsets = itertools.accumulate((len(item.data) for item in coded), initial=start)
        places = [(1, 0, len(grid))] if grid else []
        places += [(0, offset, len(item.data)) for item, offset in zip(coded, offsets, strict=False)]
        rows = [struct.pack(">HHxxHII", n, method, 1, at, size) for n, (method, at, size) in enumerate(places, 1)]
        return _box(b"ftyp", ftyp[:4], _PLAIN, *(brand for brand in _BRANDS if brand in ftyp)) + _box(
            b"meta",
            _PLAIN,
            _box(b"hdlr", struct.pack("8x4s13x", b"pict")),
            _box(b"pitm", _PLAIN, struct.pack(">H", 1)),
            _box(b"iloc", struct.pack(">B3xBxH", 1, 0x44, len(items)), *rows),
            _box(b"iinf", _PLAIN, struct.pack(">H", len(items)), *entries),
            _box(b"iref", _PLAIN, tiles) if grid else b"",
            _property_tables(items, profile),
            _box(b"idat", grid) if grid else b"",
        )

    return head(len(head(0)) + 8) + _box(b"mdat", *(item.data for item in coded))


def copy(data: bytes, profile: bytes | None) -> bytes | None:
    """None unless the main image is one coded picture, or a grid of them, with nothing cropped away."""
    top = dict(itertools.islice((box for box in _boxes(data) if box[0] in (b"ftyp", b"meta")), 2))
    if top[b"ftyp"][:4] not in _BRANDS or b"meta" not in top:
        return None
    meta = dict(_boxes(top[b"meta"][4:]))
    kinds, properties, main = _kinds(meta[b"iinf"]), _properties(meta[b"iprp"]), _Fields(meta[b"pitm"]).id(1)
    tiles = _tiles(meta.get(b"iref", b""), main) if kinds[main] == b"grid" else []
    wanted = [main, *tiles]
    contents = _contents(meta[b"iloc"], data, meta.get(b"idat", b""), wanted)
    items = [_Item(kinds[item], contents[item], properties[item]) for item in wanted]
    if all(kinds[item] in _CODED for item in tiles or wanted) and all(map(_is_plain, items)):
        return _write(top[b"ftyp"], items, profile)
    return None
