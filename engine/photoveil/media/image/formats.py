"""The formats, and how a file's first bytes name its own."""

import re
from dataclasses import dataclass

from photoveil.errors import PhotoveilError


@dataclass(frozen=True)
class Format:
    title: str
    media_type: str
    suffixes: tuple[str, ...]
    longest_side: int = 2**31 - 1
    """The longest side that its encoder accepts."""

    @property
    def suffix(self) -> str:
        return self.suffixes[0]


FORMATS = {
    "jpeg": Format("JPEG", "image/jpeg", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), 65500),
    "png": Format("PNG", "image/png", (".png", ".apng")),
    "webp": Format("WebP", "image/webp", (".webp",), 16383),
    "heic": Format("HEIC", "image/heic", (".heic", ".heif", ".hif")),
    "avif": Format("AVIF", "image/avif", (".avif",), 32768),
    "tiff": Format("TIFF", "image/tiff", (".tif", ".tiff")),
    "bmp": Format("BMP", "image/bmp", (".bmp", ".dib")),
    "gif": Format("GIF", "image/gif", (".gif",), 65535),
}

_RAW_SUFFIXES = "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f"
_OTHER_SUFFIXES = "jxl jp2 j2k jxr psd psb xcf svg svgz exr ico pbm pgm ppm pnm qoi tga"

PHOTO_SUFFIXES = frozenset(
    [suffix for format in FORMATS.values() for suffix in format.suffixes]
    + [f".{suffix}" for suffix in f"{_RAW_SUFFIXES} {_OTHER_SUFFIXES}".split()]
)
"""The endings of picture files, readable or not: such a file is protected or refused, never passed over."""

RAW, VIDEO = "a camera RAW file", "a video"

# The first match counts. A name that is not in FORMATS is that of something we refuse.
_SIGNATURES = (
    (rb"\xff\xd8\xff", "jpeg"),
    (rb"\x89PNG\r\n\x1a\n", "png"),
    (rb"RIFF....WEBP", "webp"),
    (rb"GIF8[79]a", "gif"),
    (rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "bmp"),
    (rb"II\*\0....CR|II(RO|RS|U\0)|MMOR|II....HEAPCCDR|FUJIFILMCCD|\0MRM|FOVb|....ftypcrx ", RAW),
    (rb"II[*+]\0|MM\0[*+]", "tiff"),
    (rb"....ftyp(....){0,12}?avi[fs]", "avif"),
    (rb"....ftyp(he[iv][cxms]|m[is]f1)", "heic"),
    (rb"....(ftyp|moov)|\x1a\x45\xdf\xa3|RIFF....AVI ", VIDEO),
    (rb"\xff\x0a|\0\0\0\x0cJXL ", "a JPEG XL image"),
    (rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", "a JPEG 2000 image"),
    (rb"II\xbc", "a JPEG XR image"),
    (rb"8BPS", "a Photoshop document"),
    (rb"gimp xcf", "a GIMP document"),
    (rb"%PDF", "a PDF document"),
    (rb"v/1\x01", "an OpenEXR image"),
    (rb"qoif", "a QOI image"),
    (rb"\0\0\x01\0[^\0]\0", "an icon file"),
    (rb"P[1-7]\s+[#\dW]", "a Netpbm image"),
    (rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<svg", "an SVG drawing"),
)


def unsupported(what: str) -> PhotoveilError:
    return PhotoveilError(
        "unsupported_format", f"This is {what}, which Photoveil cannot protect. Export it as a JPEG or PNG first."
    )


def damaged() -> PhotoveilError:
    return PhotoveilError("damaged", "The image is damaged or incomplete, so its pixels cannot be read.")


def kind_of_file(data: bytes) -> str | None:
    """By its first bytes: a key in FORMATS, or the words for something that is refused."""
    return next((name for signature, name in _SIGNATURES if re.match(signature, data[:2048], re.DOTALL)), None)


def identify(data: bytes) -> str:
    """The key in FORMATS of a file's content."""
    if not data:
        raise PhotoveilError("empty", "The file is empty.")
    if (name := kind_of_file(data)) in FORMATS:
        return name
    if name == VIDEO:
        raise PhotoveilError("unsupported_format", "This is a video or a sound recording, where a photo is needed.")
    if name:
        raise unsupported(name)
    titles = ", ".join(format.title for format in FORMATS.values())
    raise PhotoveilError("not_an_image", f"This is not an image that Photoveil knows. It reads {titles}.")
