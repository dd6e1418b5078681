"""Removes metadata alone, copying the compressed pixels as they are wherever that is safe."""

from photoveil.media.image import metadata
from photoveil.media.image.containers import heif_items, jpeg, png, webp
from photoveil.media.image.decoders import jpeg_holes, png_samples
from photoveil.media.image.decoding import read_pixels
from photoveil.media.image.encoding import encode
from photoveil.media.image.photo import Encoded
from photoveil.media.image.source import OpenedImage, open_source, refusing_damage
from photoveil.options import OutputFormat


def _png_picture(picture: bytes, removed: set[str]) -> bytes | None:
    colour_type = png.header(picture)[3]
    # An animation's frames, and a palette with several transparent entries, can each hide a picture.
    if png.find(picture, b"acTL") or (colour_type == png.PALETTE and png.find(picture, b"tRNS").count(0) > 1):
        return None
    if colour_type in (png.GREY_ALPHA, png.RGB_ALPHA) and (wiped := png_samples.without_hidden_colour(picture)):
        removed.add(metadata.HIDDEN_COLOUR)
        return wiped
    return picture


def _copy(source: OpenedImage, keep_credit: bool) -> Encoded | None:
    """None if the file has to be rebuilt from its pixels."""
    format, picture = source.header.format, source.parts.picture
    if source.parts.missing_end:
        source.image.load()
        picture += source.parts.missing_end
    profile, removed = source.profile()
    credit = source.metadata.credit if keep_credit and format != "gif" else {}
    exif, sphere = metadata.fresh_exif(credit, source.orientation), source.metadata.sphere
    upright = source.orientation == 1  # Many viewers ignore the orientation tag of a PNG or WebP.
    opaque = not source.image.has_transparency_data
    data: bytes | None = None
    if format == "jpeg":
        jpeg_holes.refuse_holes(picture)
        data = jpeg.join(picture, profile, exif, sphere)
    elif format == "gif" and not sphere:
        data = picture
    elif format == "png" and upright:
        data = (safe := _png_picture(picture, removed)) and png.join(safe, profile, exif, sphere)
    elif format == "webp" and upright and opaque:
        data = webp.join(picture, profile, exif, sphere)
    elif format in ("heic", "avif") and opaque and source.header.frames == 1 and not (credit or sphere):
        data = heif_items.copy(picture, profile)
    removed |= source.metadata.words - credit.keys()
    return Encoded(data, format, metadata.losses(removed), metadata.listed(removed)) if data else None


def clean(data: bytes, format: OutputFormat, *, keep_credit: bool) -> Encoded:
    source = open_source(data)
    with refusing_damage(source.header.pixels):
        copied = _copy(source, keep_credit) if format in ("same", source.header.format) else None
    return copied or encode(read_pixels(source, len(data)), format, keep_credit=keep_credit)
