"""Copies the main image of a HEIC or AVIF into a new file (ISO/IEC 23008-12), leaving every other item behind."""

import itertools
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from photoveil.media.image.containers import heif, heif_index
from photoveil.media.image.formats import damaged
from photoveil.media.mp4_boxes import pack_box

_CODED = (b"hvc1", b"av01")
_PROPERTIES = b"hvcC av1C a1op a1lx lsel ispe pixi pasp clap irot imir colr clli mdcv".split()
_BRANDS = b"mif1 miaf heic heix avif MiHB MiHE MA1A MA1B".split()
_PADDING = 64  # Encoders crop away up to a block. A larger crop hides a part of the picture.
_VERSION_0 = b"\0\0\0\0"  # And no flags.


@dataclass(frozen=True)
class _Item:
    kind: bytes
    data: bytes
    properties: Sequence[heif_index.Property]


def _can_be_copied(item: _Item) -> bool:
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
                indices.append(shared.setdefault(pack_box(name, body), len(shared) + 1) | essential << 15)
        rows.append(struct.pack(f">HB{len(indices)}H", number, len(indices), *indices))
    return pack_box(b"iprp", pack_box(b"ipco", *shared), pack_box(b"ipma", struct.pack(">II", 1, len(items)), *rows))


def _write(ftyp: bytes, items: Sequence[_Item], profile: bytes | None) -> bytes:
    """The main image is the first item, and any others are its tiles."""
    numbers = range(1, len(items) + 1)
    grid, coded = (items[0].data, items[1:]) if items[1:] else (b"", items)
    entries = [
        pack_box(b"infe", struct.pack(">BxxBHxx4sx", 2, number > 1, number, item.kind))  # The flag hides a tile.
        for number, item in enumerate(items, 1)
    ]
    tiles = pack_box(b"dimg", struct.pack(f">HH{len(coded)}H", 1, len(coded), *numbers[1:])) if grid else b""

    def head(start: int) -> bytes:
        offsets = itertools.accumulate((len(item.data) for item in coded), initial=start)
        places = [(1, 0, len(grid))] if grid else []
        places += [(0, offset, len(item.data)) for item, offset in zip(coded, offsets, strict=False)]
        rows = [struct.pack(">HHxxHII", n, method, 1, at, size) for n, (method, at, size) in enumerate(places, 1)]
        return pack_box(b"ftyp", ftyp[:4], _VERSION_0, *(brand for brand in _BRANDS if brand in ftyp)) + pack_box(
            b"meta",
            _VERSION_0,
            pack_box(b"hdlr", struct.pack("8x4s13x", b"pict")),
            pack_box(b"pitm", _VERSION_0, struct.pack(">H", 1)),
            pack_box(b"iloc", struct.pack(">B3xBxH", 1, 0x44, len(items)), *rows),
            pack_box(b"iinf", _VERSION_0, struct.pack(">H", len(items)), *entries),
            pack_box(b"iref", _VERSION_0, tiles) if grid else b"",
            _property_tables(items, profile),
            pack_box(b"idat", grid) if grid else b"",
        )

    return head(len(head(0)) + 8) + pack_box(b"mdat", *(item.data for item in coded))


def copy(data: bytes, profile: bytes | None) -> bytes | None:
    """None unless the main image is one coded picture, or a grid of them, with nothing cropped away."""
    ftyp, index = heif.body(data, b"ftyp"), heif_index.read(heif.body(data, b"meta"))
    if ftyp[:4] not in _BRANDS or not index:
        return None
    tiles = index.inputs.get(index.main, []) if index.kinds[index.main] == b"grid" else []
    wanted = [index.main, *tiles]
    if len(set(wanted)) < len(wanted):  # A tile that is used many times would be written as many times.
        return None
    items = [_Item(index.kinds[item], index.content(item, data), index.properties[item]) for item in wanted]
    if any(len(item.data) < index.length(number) for item, number in zip(items, wanted, strict=True)):
        raise damaged()
    if all(index.kinds[item] in _CODED for item in tiles or wanted) and all(map(_can_be_copied, items)):
        return _write(ftyp, items, profile)
    return None
