"""Opens a file as far as that goes without decoding a pixel, but to find a JPEG's missing end."""

import io
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from PIL import Image, ImageFile
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile

from photoveil.errors import PhotoveilError
from photoveil.media.image import colour, limits, metadata
from photoveil.media.image.containers import OTHER, Block, Parts, bmp, gif, heif, jpeg, png, tiff, webp
from photoveil.media.image.decoders import jpeg_end
from photoveil.media.image.formats import damaged, identify
from photoveil.media.image.photo import Header

# Only the decoder of the format that we identified ever sees a file.
_READERS: dict[str, tuple[Callable[[bytes], Parts], Callable[[io.BytesIO], ImageFile.ImageFile]]] = {
    "jpeg": (jpeg.split, JpegImageFile),
    "png": (png.split, PngImageFile),
    "webp": (webp.split, WebPImageFile),
    "heic": (heif.split, HeifImageFile),
    "avif": (heif.split, AvifImageFile),
    "tiff": (tiff.split, TiffImageFile),
    "bmp": (bmp.split, BmpImageFile),
    "gif": (gif.split, GifImageFile),
}
SIDEWAYS = (5, 6, 7, 8)

# Pillow's own guard is lower than ours, and can only be set for the whole process.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.MAX_PIXELS)


@dataclass(frozen=True)
class OpenedImage:
    header: Header
    parts: Parts
    image: ImageFile.ImageFile
    frames: tuple[int, ...]
    """Where the decoder finds the frames that people see."""
    metadata: metadata.Metadata
    orientation: int
    """The turn that is still to be made after decoding."""

    @property
    def is_still_png(self) -> bool:
        return self.header.format == "png" and self.frames == (0,)

    def block(self, kind: str) -> bytes | None:
        return next((data for found, data in self.parts.blocks if found == kind), None)

    def _colour_mode(self) -> str:
        mode = self.image.mode
        if self.header.format == "png":  # Pillow gives deep grey with alpha as RGBA.
            return "L" if png.header(self.parts.picture)[3] in (png.GREY, png.GREY_ALPHA) else "RGB"
        return mode if mode in ("CMYK", "LAB") else "L" if Image.getmodebase(mode) == "L" else "RGB"

    def profile(self) -> tuple[bytes | None, set[str]]:
        """The current frame's profile, made anonymous, and the word for what that removed."""
        original = self.block("icc") or self.image.info.get("icc_profile")
        if not isinstance(original, bytes):
            return (colour.ADOBE_RGB if self.metadata.adobe_rgb and self.image.mode == "RGB" else None), set()
        profile = colour.anonymous(original)
        if profile and colour.mode_of(profile) != self._colour_mode():  # Viewers ignore such a profile too.
            profile = None
        return profile, set() if profile == original else {metadata.PROFILE_DETAILS}


@contextmanager
def refusing_damage(pixels: int = 0) -> Iterator[None]:
    with limits.refusing_when_memory_ends():
        try:
            yield
        except Image.DecompressionBombError as error:
            raise limits.too_many_pixels() from error
        except Exception as error:  # Decoders answer damage with any exception at all.
            if isinstance(error, PhotoveilError) or limits.is_lack_of_memory(error):
                raise
            limits.check_room(pixels)
            raise damaged() from error


def _pages(image: ImageFile.ImageFile) -> Iterator[tuple[int, str | None]]:
    """Seeks to each image in turn, the main one first. One that people do not see comes with the word for it."""
    if isinstance(image, TiffImageFile):
        for index in itertools.count():
            try:
                image.seek(index)
            except EOFError:
                return
            tiff.check_page(image.tag_v2)
            yield index, "thumbnail" if index and tiff.is_preview(image.tag_v2) else None
    elif isinstance(image, HeifImageFile):
        main = image.tell()
        stereo = any(group["type"] == "ster" for group in image.info.get("entity_groups", ()))
        for index in sorted(range(image.n_frames), key=lambda index: index != main):
            image.seek(index)
            yield index, "second image" if stereo and index != main else None
    else:  # The frames of an animation have one size, and seeking would decode them.
        count = getattr(image, "n_frames", 1)
        poster = count > 1 and image.info.get("default_image")
        yield from ((index, "second image" if poster and not index else None) for index in range(count))


def _open(format: str, data: bytes, for_pixels: bool) -> tuple[Parts, ImageFile.ImageFile]:
    split, reader = _READERS[format]
    parts = split(data)
    with refusing_damage(parts.pixels):
        if for_pixels and format == "jpeg" and parts.missing_end:
            parts = jpeg_end.ended(parts)
        try:
            return parts, reader(io.BytesIO(parts.picture))
        except Exception:
            if format != "avif":
                raise
    # libavif turns down a whole file for its damaged EXIF.
    return replace(parts, blocks=[*parts.blocks, (OTHER, b"")]), reader(io.BytesIO(heif.without_exif(data)))


def open_source(data: bytes, *, for_pixels: bool = True) -> OpenedImage:
    limits.check_bytes(len(data))
    format = identify(data)
    with refusing_damage():
        parts, image = _open(format, data, for_pixels)
        blocks: list[Block] = list(parts.blocks)
        frames, pixels = [], 0
        for count, (index, unseen) in enumerate(_pages(image), 1):
            if unseen:
                blocks.append((unseen, b""))
            else:
                frames.append(index)
                pixels += image.width * image.height
            limits.check_size(*image.size)
            limits.check_pixels(pixels, count)
            blocks += [(kind, image.info[kind]) for kind in ("exif", "xmp") if image.info.get(kind)]
        if format in ("tiff", "heic"):
            image.seek(frames[0])
        found = metadata.read(blocks, image.getexif() if format == "tiff" else None)
    orientation = 1 if format in ("tiff", "heic") else found.orientation  # Their decoders turn the picture.
    width, height = image.size[::-1] if orientation in SIDEWAYS else image.size
    return OpenedImage(
        Header(format, width, height, len(frames), pixels), parts, image, tuple(frames), found, orientation
    )


def inspect(data: bytes) -> Header:
    """What a file is, from its headers. Refuses what cannot be read, or is past a limit."""
    return open_source(data, for_pixels=False).header
