"""Still, opaque photos to pixels and back."""

import io
from dataclasses import dataclass

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from photoveil.errors import PhotoveilError
from photoveil.imaging.formats import identify
from photoveil.options import OutputFormat

pillow_heif.register_heif_opener()


@dataclass(frozen=True)
class Header:
    format: str
    width: int
    height: int
    frames: int


@dataclass(frozen=True)
class Photo:
    frames: tuple[np.ndarray, ...]
    grey: bool
    format: str
    removed_metadata: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Encoded:
    data: bytes
    format: str
    warnings: tuple[str, ...] = ()
    removed_metadata: tuple[str, ...] = ()


def inspect(data: bytes) -> Header:
    format = identify(data)
    try:
        return Header(format, *Image.open(io.BytesIO(data)).size, 1)
    except OSError as error:
        raise PhotoveilError("damaged", "The file is damaged.") from error


def decode(data: bytes) -> Photo:
    format = inspect(data).format
    try:
        image = Image.open(io.BytesIO(data))
        removed = ("location", "camera") if image.getexif() else ()
        pixels = np.array(ImageOps.exif_transpose(image).convert("RGB"))
    except OSError as error:
        raise PhotoveilError("damaged", "The file is damaged.") from error
    return Photo((pixels,), bool((pixels == pixels[..., :1]).all()), format, removed)


def encode(photo: Photo, format: OutputFormat, *, keep_credit: bool) -> Encoded:
    target = photo.format if format == "same" else format
    file = io.BytesIO()
    Image.fromarray(photo.frames[0]).save(file, "HEIF" if target == "heic" else target, quality=92)
    return Encoded(file.getvalue(), target, photo.warnings, photo.removed_metadata)


def clean(data: bytes, format: OutputFormat, *, keep_credit: bool) -> Encoded:
    return encode(decode(data), format, keep_credit=keep_credit)


def _shrunk(pixels: np.ndarray, longest: int, quality: int) -> bytes:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def as_posted(pixels: np.ndarray, longest: int = 1080, quality: int = 75) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(_shrunk(pixels, longest, quality))))


def preview(data: bytes, longest: int) -> bytes:
    return _shrunk(decode(data).frames[0], longest, 88)
