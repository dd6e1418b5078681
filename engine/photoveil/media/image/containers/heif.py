"""Finds out from its boxes what a HEIC or AVIF holds. The decoder gets the whole file."""

import io
import re
import struct
from collections.abc import Iterator

from photoveil.media.image import limits
from photoveil.media.image.containers import VIDEO_SIGNATURES, Block, Parts, directories, heif_index
from photoveil.media.image.containers.heif_index import Index
from photoveil.media.image.formats import damaged
from photoveil.media.mp4_boxes import Mp4Box, boxes

_SIGNS = {
    rb"thmb": "thumbnail",
    rb"infe.{8}tmap|hdrgainmap": "gain map",
    rb"auxid:2|auxiliary:depth|aux:portraiteffectsmatte": "depth map",
}
_BOXES = {b"mpvd": "video", b"uuid": "other metadata", b"sefd": "other metadata"}
_PICTURE = {b"ftyp", b"meta", b"mdat", b"moov"}


def _outermost(data: bytes) -> Iterator[Mp4Box]:
    """Up to where something else was appended to the file."""
    for box in limits.counted(boxes(io.BytesIO(data), 0, len(data))):
        if box.end > len(data) and box.kind in _PICTURE:
            raise damaged()
        if box.end > len(data) or (box.start and box.kind == b"ftyp"):
            return
        yield box


def body(data: bytes, kind: bytes) -> bytes:
    return next((data[box.body : box.end] for box in _outermost(data) if box.kind == kind), b"")


def _check_cost(index: Index, data: bytes) -> None:
    """An image may be made of others, each many times over, and an item of the same bytes many times over."""
    sizes = {item: struct.unpack(">4xII", size) for item in index.properties if (size := index.find(item, b"ispe"))}
    for width, height in sizes.values():
        limits.check_size(width, height)
    waiting, images, pixels = list(index.inputs), 0, 0
    while waiting:
        inputs = index.inputs.get(waiting.pop(), ())
        limits.check_parts(images := images + len(inputs))
        pixels += sum(width * height for width, height in (sizes.get(item, (0, 0)) for item in inputs))
        limits.check_pixels(pixels // 4)  # Tiles overhang, and transparency and gain maps have their own.
        waiting += inputs
    # A length past the file's end is damage, and no reader will allocate it.
    named = sum(length for extents in index.extents.values() for _, _, length in extents if length <= len(data))
    limits.check_unpacked(named - 2 * len(data))
    for item, kind in index.kinds.items():
        if kind == b"Exif":
            exif = index.content(item, data)
            directories.check(exif[4 + int.from_bytes(exif[:4]) :])


def split(data: bytes) -> Parts:
    blocks: list[Block] = []
    outermost = list(_outermost(data))
    for name, _, start, end in outermost:
        samsung_video = name == b"sefd" and any(data.find(sign, start, end) >= 0 for sign in VIDEO_SIGNATURES)
        sequence = name == b"moov" and data[8:12] != b"avis"  # The decoder reads only a HEIC sequence's still.
        if samsung_video or sequence:
            blocks.append(("video", b""))
        elif name in _BOXES:
            blocks.append(("content credentials" if b"c2pa" in data[start : start + 248] else _BOXES[name], b""))
    meta = body(data, b"meta")
    blocks += [(word, b"") for sign, word in _SIGNS.items() if re.search(sign, meta, re.DOTALL)]
    blocks.append(("trailer", data[outermost[-1].end :]))
    if not (index := heif_index.read(meta)):
        return Parts(data, blocks)
    _check_cost(index, data)
    # A thumbnail, a gain map or a depth map has colours and a depth of its own, which may well be listed first.
    colour, depth, av1, hevc = (
        index.find(index.main, *name) for name in ((b"colr", b"nclx"), (b"pixi",), (b"av1C",), (b"hvcC",))
    )
    blocks += [("cicp", colour[5:8:2])] if len(colour) >= 8 else []
    # AV1's flags for grey and for subsampling, and HEVC's chroma format.
    full_chroma = av1[2] & 0x1C == 0 if av1 else hevc[16:17] == b"\xff"
    return Parts(data, blocks, bits=depth[5] if depth else 8, full_chroma=full_chroma)


def without_exif(picture: bytes) -> bytes:
    """The same file, with its EXIF item under a type that no decoder reads."""
    return re.sub(rb"(infe.{8,10})Exif", rb"\1skip", picture, count=1, flags=re.DOTALL)
