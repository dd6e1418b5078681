"""TIFF's first directory. A TIFF is always rebuilt from pixels, so this only finds out what it holds."""

import io

from PIL import ExifTags
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from photoveil.media.image.containers import Block, Parts, directories
from photoveil.media.image.formats import RAW, damaged, unsupported
from photoveil.media.image.limits import check_size, too_large

Tag = ExifTags.Base
_SENSOR_DATA = (32803, 34892)  # The photometric interpretations "colour filter array" and "linear raw".
_KINDS = {Tag.XMLPacket: "xmp", Tag.IPTCNAA: "iptc", Tag.ImageResources: "iptc", Tag.SubIFDs: "second image"}
_LAYERS = 37724
_LARGE_TILE = 4096**2


def is_preview(tags: ImageFileDirectory_v2) -> bool:
    return bool(tags.get(Tag.NewSubfileType, 0) & 1)


def check_page(tags: ImageFileDirectory_v2) -> None:
    """A decoder makes room for whole tiles, and Pillow decodes every strip that is listed, also past the last row."""
    width, height = tags[Tag.ImageWidth], tags[Tag.ImageLength]
    check_size(width, height)
    tiled = Tag.TileWidth in tags
    across = tags[Tag.TileWidth] if tiled else width
    down = tags[Tag.TileLength] if tiled else min(tags.get(Tag.RowsPerStrip) or height, height)
    pieces = -(-width // across) * -(-height // down)
    if across * down > max(4 * width * height, _LARGE_TILE):
        raise too_large("4,096 pixels a side for a tile that is larger than its picture")
    listed = max(len(tags.get(tag, ())) for tag in (Tag.StripOffsets, Tag.TileOffsets))
    if listed > 2 * pieces * tags.get(Tag.SamplesPerPixel, 1):
        raise damaged()


def split(data: bytes) -> Parts:
    directories.check(data)
    tags = ImageFileDirectory_v2(data[: 16 if data[2] == ord("+") else 8])
    file = io.BytesIO(data)
    file.seek(tags.next)
    tags.load(file)
    # Most RAW formats are TIFFs whose first image is a small preview, which would decode without complaint.
    if (
        Tag.DNGVersion in tags
        or tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA
        or (Tag.SubIFDs in tags and (is_preview(tags) or Tag.ImageWidth not in tags))
    ):
        raise unsupported(RAW)
    check_page(tags)
    bits = max(tags.get(Tag.BitsPerSample, (1,)))
    if bits > 16 or set(tags.get(Tag.SampleFormat, ())) - {1}:
        raise unsupported("a TIFF with signed, 32-bit or floating-point samples")
    blocks: list[Block] = [("layers", b"")] if _LAYERS in tags else []
    for tag, kind in _KINDS.items():
        if tag in tags:
            blocks.append((kind, tags[tag] if isinstance(tags[tag], bytes) else b""))
    return Parts(data, blocks, bits=bits, lossless=True)
