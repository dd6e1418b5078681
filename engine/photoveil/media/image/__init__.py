"""Photos as files: read them right, and write them with nothing but what people see."""

from importlib import import_module
from typing import TYPE_CHECKING

from photoveil.media.image.formats import FORMATS, PHOTO_SUFFIXES
from photoveil.media.image.limits import MAX_BYTES, POSTED_LONGEST

if TYPE_CHECKING:
    from photoveil.media.image.cleaning import clean
    from photoveil.media.image.decoding import decode
    from photoveil.media.image.encoding import encode
    from photoveil.media.image.photo import Encoded, Frame, Header, Photo
    from photoveil.media.image.shrinking import as_posted, preview, shrink
    from photoveil.media.image.source import inspect

__all__ = [
    "FORMATS",
    "MAX_BYTES",
    "PHOTO_SUFFIXES",
    "POSTED_LONGEST",
    "Encoded",
    "Frame",
    "Header",
    "Photo",
    "as_posted",
    "clean",
    "decode",
    "encode",
    "inspect",
    "preview",
    "shrink",
]

# Loaded on first use: the daemon and the command line want the tables above without numpy and the decoders.
_MODULES = {
    "Encoded": "photo",
    "Frame": "photo",
    "Header": "photo",
    "Photo": "photo",
    "as_posted": "shrinking",
    "clean": "cleaning",
    "decode": "decoding",
    "encode": "encoding",
    "inspect": "source",
    "preview": "shrinking",
    "shrink": "shrinking",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
