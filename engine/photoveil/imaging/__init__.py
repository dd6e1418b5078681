"""Photos as files: read them right, and write them with nothing but what people see."""

from photoveil.imaging.codec import Encoded, Header, Photo, as_posted, clean, decode, encode, inspect, preview
from photoveil.imaging.formats import FORMATS, PHOTO_SUFFIXES

MAX_BYTES = 200_000_000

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
