"""Removes metadata alone, copying the compressed pixels as they are wherever that is safe."""

from photoveil.imaging import metadata, png_samples
from photoveil.imaging.containers import jpeg, png, webp
from photoveil.imaging.decoding import read_pixels
from photoveil.imaging.encoding import encode
from photoveil.imaging.photo import Encoded
from photoveil.imaging.source import Source, open_source, refusing_damage
from photoveil.options import OutputFormat

_JOINS = {"jpeg": jpeg.join, "png": png.join, "webp": webp.join}


def _can_copy(source: Source) -> bool:
    format, picture = source.header.format, source.parts.picture
    if format in ("jpeg", "gif"):
        return True
    if format not in ("png", "webp") or source.orientation != 1:  # Many viewers ignore these formats' orientation.
        return False
    if format == "webp":
        return not source.image.has_transparency_data
    # An animation's frames, and a palette with several transparent entries, can each hide a picture.
    several = png.header(picture)[3] == png.PALETTE and png.find(picture, b"tRNS").count(0) > 1
    return not several and not png.find(picture, b"acTL")


def clean(data: bytes, format: OutputFormat, *, keep_credit: bool) -> Encoded:
    source = open_source(data)
    own = source.header.format
    if format not in ("same", own) or not _can_copy(source):
        return encode(read_pixels(source, len(data)), format, keep_credit=keep_credit)
    picture = source.parts.picture
    profile, words = source.profile()
    with refusing_damage():
        if source.parts.missing_end:
            source.image.load()
            picture += source.parts.missing_end
        if own == "png" and png.header(picture)[3] in (png.GREY_ALPHA, png.RGB_ALPHA):
            before, picture = picture, png_samples.without_hidden_colour(picture)
            words |= set() if picture is before else {metadata.HIDDEN_COLOUR}
    credit = source.metadata.credit if keep_credit and own in _JOINS else {}
    if own in _JOINS:
        picture = _JOINS[own](picture, profile, metadata.fresh_exif(credit, source.orientation))
    words |= source.metadata.words - credit.keys()
    return Encoded(picture, own, metadata.losses(words), metadata.listed(words))
