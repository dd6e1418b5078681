"""From pixels to a new file. Each image starts as a bare array, so no metadata is carried over."""

import io
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import pillow_heif
from PIL import ExifTags, GifImagePlugin, Image, ImageChops
from PIL.JpegImagePlugin import JpegImageFile

from photoveil.errors import PhotoveilError
from photoveil.media.image import colour, metadata
from photoveil.media.image.containers import Patch, bmp, gif, jpeg, png, webp
from photoveil.media.image.formats import FORMATS
from photoveil.media.image.limits import POSTED_LONGEST, check_room, is_lack_of_memory, refusing_when_memory_ends
from photoveil.media.image.photo import Encoded, Photo, Timing
from photoveil.options import OutputFormat

Credit = Mapping[str, str]

_MAX_GROWTH = 1.3  # A copy that outgrows its original by more is tried again at the next quality.
_FREE_BYTES = 8000  # A tiny file may still grow by this much, as coarse steps would roughen its few pixels.
# The first quality is tried first. The last is the coarsest that a cloak survives, and is used whatever the size.
_QUALITIES = {"jpeg": (93, 88, 80), "webp": (92, 86), "avif": (85, 75), "heic": (56,)}
_HEIC_TILE, _HEIC_TILED_FROM = 1024, 4096  # Sides, in pixels.
_CLEAR = 255  # The transparent entry of a GIF's palette.
_HORIZONTAL_DIFFERENCES = 2  # TIFF's number for that predictor.


def saved(image: Image.Image, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def on_white(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    flat = Image.new(image.mode[:-1], image.size, "white")
    flat.paste(image, mask=image)
    return flat


def images(photo: Photo) -> Iterator[Image.Image]:
    """The frames in one mode: L, LA, RGB or RGBA. Grey stays RGB where it needs its RGB profile."""
    transparent = any(alpha is not None for alpha in photo.alphas)
    for frame in photo:
        image, alpha = Image.fromarray(frame.pixels), frame.alpha
        if photo.grey:
            image = image.convert("L").convert("RGB") if _profile(photo) and not photo.png_gamma else image.convert("L")
        if alpha is not None:
            image.paste("black", mask=Image.fromarray(alpha == 0))
        if transparent:
            image.putalpha(255 if alpha is None else Image.fromarray(alpha))
        yield image


def _profile(photo: Photo) -> bytes | None:
    """A grey file cannot hold an RGB profile, and needs none for the usual curve."""
    return None if photo.grey and photo.profile in (colour.SRGB, colour.DISPLAY_P3) else photo.profile


def _within_budget(photo: Photo, format: str, write: Callable[[int], bytes]) -> bytes:
    size = photo.compression.file_size
    for quality in _QUALITIES[format]:
        data = write(quality)
        if format != photo.format or len(data) <= max(_MAX_GROWTH * size, size + _FREE_BYTES):
            break
    return data


def _changes(photo: Photo) -> Iterator[tuple[Image.Image, Image.Image | None, tuple[int, int], float]]:
    """Each frame's changed rectangle, the same rectangle before, its corner and the frame's duration.

    Pillow's own animation writers merge frames that are alike, after which a report's frame numbers would be wrong.
    """
    before = None
    for image, duration in zip(images(photo), (photo.timing or Timing((0,), 1)).durations, strict=True):
        if before is None:
            yield image, None, (0, 0), duration
        else:
            left, top, right, bottom = ImageChops.difference(image, before).getbbox(alpha_only=False) or (0, 0, 1, 1)
            box = (left - left % 2, top - top % 2, right, bottom)
            yield image.crop(box), before.crop(box), box[:2], duration
        before = image


def _patches(photo: Photo, write: Callable[[Image.Image], bytes]) -> Iterator[Patch]:
    return (Patch(write(image), corner, image.size, duration) for image, _, corner, duration in _changes(photo))


def _compact(image: Image.Image) -> Image.Image:
    """The same pixels in fewer bits, where that loses nothing. A cloak brings too many colours for it."""
    colours = image.getcolors()
    if colours and image.mode == "L" and {value for _, value in colours} <= {0, 255}:
        return image.convert("1")
    return image.quantize(len(colours)) if colours and image.mode == "RGB" else image


@cache
def _standard_tables(quality: int) -> list[np.ndarray]:
    sample = JpegImageFile(io.BytesIO(saved(Image.new("RGB", (1, 1)), "JPEG", quality=quality)))
    return [np.reshape(table, (8, 8)) for table in sample.quantization.values()]


def _jpeg_tables(photo: Photo, quality: int) -> list[list[int]]:
    """The source's own steps, which add no new loss, made finer where they would round a cloak away."""
    tables = list(photo.compression.tables or _standard_tables(quality))
    # Frequencies that a site's shrinking removes cannot carry a cloak, so a large photo keeps most of its steps.
    carried = np.maximum.outer(np.arange(8), np.arange(8)) <= 8 * POSTED_LONGEST / max(photo.frames[0].shape)
    for index, (table, coarsest) in enumerate(zip(tables, _standard_tables(quality), strict=False)):
        tables[index] = np.where(carried, np.minimum(table, coarsest), table)
    return [table.clip(1, 255).ravel().tolist() for table in tables]


def _jpeg(photo: Photo, credit: Credit) -> bytes:
    image = on_white(next(images(photo)))
    image = image.convert("RGB") if _profile(photo) and image.mode == "L" else image
    options = {
        "subsampling": photo.compression.subsampling if image.mode == "RGB" else -1,
        # It takes three times as long, and from one bit a pixel it saves only 1 or 2%.
        "optimize": 8 * photo.compression.file_size < image.width * image.height and photo.format == "jpeg",
        "dpi": photo.dpi or (0, 0),
    }

    def write(quality: int) -> bytes:
        picture = saved(image, "JPEG", qtables=_jpeg_tables(photo, quality), **options)
        return jpeg.join(picture, _profile(photo), metadata.fresh_exif(credit), photo.sphere)

    return _within_budget(photo, "jpeg", write)


def _png(photo: Photo, credit: Credit) -> bytes:
    if photo.timing:
        picture = png.animate(_patches(photo, lambda image: saved(image, "PNG")), photo.timing.plays)
    else:
        picture = saved(_compact(next(images(photo))), "PNG", dpi=photo.dpi)
    profile = None if photo.png_gamma else _profile(photo)
    return png.join(png.insert(picture, photo.png_gamma), profile, metadata.fresh_exif(credit), photo.sphere)


def _webp(photo: Photo, credit: Credit) -> bytes:
    lossless = photo.compression.lossless and photo.format in ("webp", "gif")

    def write(quality: int) -> bytes:
        def still(image: Image.Image) -> bytes:
            options = {"lossless": True, "exact": True, "quality": 50} if lossless else {"quality": quality}
            return saved(image, "WEBP", **options)

        picture = webp.animate(_patches(photo, still), photo.timing.plays) if photo.timing else still(*images(photo))
        return webp.join(picture, _profile(photo), metadata.fresh_exif(credit), photo.sphere)

    return write(100) if lossless else _within_budget(photo, "webp", write)


def _gif_frame(image: Image.Image, clear: Image.Image | None, corner: tuple[int, int], **options: Any) -> bytes:
    colours = image.convert("RGB")
    entries = 256 if clear is None else _CLEAR
    indexed = colours.quantize(entries)
    if not colours.getcolors(entries):
        # The nearest entry alone would round a cloak away. Dithering keeps each neighbourhood's mean.
        indexed = colours.quantize(palette=indexed, dither=Image.Dither.FLOYDSTEINBERG)
    if clear is not None:
        palette = (indexed.getpalette() or [])[: 3 * _CLEAR]
        indexed.putpalette([*palette, 0, 0, 0])
        options["transparency"] = len(palette) // 3
        indexed.paste(options["transparency"], mask=clear)
    return b"".join(GifImagePlugin.getdata(indexed, corner, include_color_table=True, **options))


def _gif(photo: Photo, credit: Credit) -> bytes:
    timing = photo.timing or Timing((0,), 1)
    frames = []
    if any(alpha is not None for alpha in photo.alphas):  # A pixel turns transparent only if the frame before is wiped.
        for image, duration in zip(images(photo), timing.durations, strict=True):
            clear = Image.fromarray(np.asarray(image.getchannel("A")) < 128)
            frames.append(_gif_frame(image, clear, (0, 0), duration=duration, disposal=2))
    else:
        for image, before, corner, duration in _changes(photo):
            same = before and Image.fromarray(np.atleast_3d(np.asarray(image) == np.asarray(before)).all(axis=2))
            frames.append(_gif_frame(image, same, corner, duration=duration, disposal=1))
    return gif.animate(frames, photo.frames[0].shape[1::-1], timing.plays)


def _heic(photo: Photo, credit: Credit) -> bytes:
    pages, profile = pillow_heif.HeifFile(), _profile(photo)
    for image in images(photo):
        pages.add_from_pillow(image).info["icc_profile"] = profile
    file = io.BytesIO()
    pages.save(
        file,
        quality=_QUALITIES["heic"][0],
        subsampling=photo.compression.subsampling,
        save_nclx_profile=not profile,  # It would say sRGB, and some readers believe it before the profile.
        exif=b"Exif\0\0" + metadata.fresh_exif(credit) if credit else None,
        xmp=photo.sphere or None,
        # One HEVC picture has a largest size, and tiles need far less memory.
        tile_size=_HEIC_TILE if max(max(pixels.shape) for pixels in photo.frames) > _HEIC_TILED_FROM else 0,
        enc_params={"preset": "veryfast"},
    )
    return file.getvalue()


def _avif(photo: Photo, credit: Credit) -> bytes:
    first, *rest = (image.convert("RGBA") if image.mode == "LA" else image for image in images(photo))
    options: dict[str, Any] = {"icc_profile": _profile(photo), "exif": metadata.fresh_exif(credit), "speed": 8}
    options["xmp"] = photo.sphere
    if not photo.grey:
        options["subsampling"] = photo.compression.subsampling
    if photo.timing:
        options |= {"save_all": True, "append_images": rest, "duration": list(map(round, photo.timing.durations))}
    return _within_budget(photo, "avif", lambda quality: saved(first, "AVIF", quality=quality, **options))


def _tiff(photo: Photo, credit: Credit) -> bytes:
    first, *rest = pages = [_compact(image) for image in images(photo)]
    modes = {page.mode for page in pages}
    predictor = {} if modes & {"1", "P"} else {ExifTags.Base.Predictor: _HORIZONTAL_DIFFERENCES}
    return saved(
        first,
        "TIFF",
        save_all=bool(rest),
        append_images=rest,
        compression="group4" if modes == {"1"} else "tiff_adobe_deflate",
        tiffinfo=predictor
        | metadata.credit_tags(credit)
        | ({ExifTags.Base.XMLPacket: photo.sphere} if photo.sphere else {}),
        icc_profile=_profile(photo),
        dpi=photo.dpi,
    )


def _bmp(photo: Photo, credit: Credit) -> bytes:
    image = next(images(photo))
    if _profile(photo):  # Few readers know a BMP's profile.
        image = colour.converter(photo.profile, None)(image)
        if photo.alphas[0] is not None:
            image.putalpha(Image.fromarray(photo.alphas[0]))
    return bmp.with_alpha(image) if image.has_transparency_data else saved(_compact(image), "BMP")


_WRITERS = {
    "jpeg": _jpeg,
    "png": _png,
    "webp": _webp,
    "heic": _heic,
    "avif": _avif,
    "tiff": _tiff,
    "bmp": _bmp,
    "gif": _gif,
}


def _target(photo: Photo, asked: OutputFormat) -> tuple[str, list[str]]:
    """The format to write, which is the one asked for unless that would cost frames or pixels."""
    format = photo.format if asked == "same" else asked
    title = FORMATS[format].title
    if format != photo.format and len(photo.frames) > 1 and (format == "jpeg" or not photo.timing):
        what = "an animation" if photo.timing else "several pages"
        return photo.format, [f"{title} cannot hold {what}, so the file stays a {FORMATS[photo.format].title}."]
    if max(photo.frames[0].shape) > FORMATS[format].longest_side:
        return "png", [
            f"{title} cannot hold a side over {FORMATS[format].longest_side:,} pixels, so the file is a PNG."
        ]
    if format == "jpeg" and photo.alphas[0] is not None:
        return format, ["JPEG cannot hold transparency, so the background is white."]
    return format, []


@refusing_when_memory_ends()
def encode(photo: Photo, format: OutputFormat, *, keep_credit: bool) -> Encoded:
    target, warnings = _target(photo, format)
    has_tags = target not in ("gif", "bmp")
    credit = photo.credit if keep_credit and has_tags else {}
    if photo.sphere and not has_tags:
        warnings.append(f"{FORMATS[target].title} cannot mark a panorama, so viewers will show it flat.")
    removed = tuple(word for word in photo.removed_metadata if word not in credit)
    try:
        data = _WRITERS[target](photo, credit)
    except (OSError, RuntimeError, ValueError) as error:  # Encoders have limits of their own, by shape and by size.
        if is_lack_of_memory(error):
            raise
        check_room(photo.frames[0].size // 3)
        message = f"This image cannot be written as {FORMATS[target].title}. Choose the format PNG."
        raise PhotoveilError("unsupported_format", message) from error
    return Encoded(data, target, (*photo.warnings, *warnings), removed)
