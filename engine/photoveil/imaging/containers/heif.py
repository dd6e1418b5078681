"""Finds out from its boxes what a HEIC or AVIF holds. The decoder gets the whole file."""

import re
import struct

from photoveil.imaging.containers import Block, Parts
from photoveil.imaging.formats import damaged
from photoveil.imaging.limits import check_pixels

_SIGNS = {
    rb"thmb": "thumbnail",
    rb"infe.{8}tmap|hdrgainmap": "gain map",
    rb"auxid:2|auxiliary:depth|aux:portraiteffectsmatte": "depth map",
}
_BOXES = {b"mpvd": "video", b"uuid": "other metadata", b"sefd": "other metadata"}
_PICTURE = {b"ftyp", b"meta", b"mdat", b"moov"}


def split(data: bytes) -> Parts:
    blocks: list[Block] = []
    index = b""
    position = 0
    while position + 16 <= len(data):
        length, name, long_length = struct.unpack_from(">I4sQ", data, position)
        length = {0: len(data) - position, 1: long_length}.get(length, length)
        if position + length > len(data) and name in _PICTURE:
            raise damaged()
        if length < 8 or position + length > len(data) or (position and name == b"ftyp"):
            break
        if name == b"meta":
            index = data[position : position + length]
        elif name == b"moov" and data[8:12] != b"avis":  # The decoder reads only the still of a HEIC sequence.
            blocks.append(("video", b""))
        elif name in _BOXES:
            blocks.append(("content credentials" if b"c2pa" in data[position : position + 256] else _BOXES[name], b""))
        position += length
    for size in re.findall(rb"\0\0\0\x14ispe\0{4}(.{8})", index, re.DOTALL):
        width, height = struct.unpack(">II", size)
        check_pixels(width * height)
    blocks += [(word, b"") for sign, word in _SIGNS.items() if re.search(sign, index, re.DOTALL)]
    if colour := re.search(rb"colrnclx\0(.)\0(.)", index, re.DOTALL):
        blocks.append(("cicp", colour[1] + colour[2]))
    depth = re.search(rb"pixi\0{4}.(.)", index, re.DOTALL)
    # AV1's flags for grey and for subsampling, and HEVC's chroma format.
    full_chroma = any(flags[0] & 0x1C == 0 for flags in re.findall(rb"av1C..(.)", index, re.DOTALL))
    full_chroma |= bool(re.search(rb"hvcC.{16}\xff", index, re.DOTALL))
    blocks.append(("trailer", data[position:]))
    return Parts(data, blocks, bits=depth[1][0] if depth else 8, full_chroma=full_chroma)


def without_exif(picture: bytes) -> bytes:
    """The same file, with its EXIF item under a type that no decoder reads."""
    return re.sub(rb"(infe.{8,10})Exif", rb"\1skip", picture, count=1, flags=re.DOTALL)
