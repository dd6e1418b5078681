"""Photos as files: read them right, and write them with nothing but what people see."""

from photoveil.imaging.cleaning import clean
from photoveil.imaging.decoding import decode
from photoveil.imaging.encoding import encode
from photoveil.imaging.formats import FORMATS, PHOTO_SUFFIXES
from photoveil.imaging.limits import MAX_BYTES
from photoveil.imaging.photo import Encoded, Header, Photo
from photoveil.imaging.shrinking import as_posted, preview
from photoveil.imaging.source import inspect

__all__ = [
    "FORMATS",
    "MAX_BYTES",
    "PHOTO_SUFFIXES",
    "Encoded",
    "Header",
    "Photo",
    "as_posted",
    "clean",
    "decode",
    "encode",
    "inspect",
    "preview",
]
