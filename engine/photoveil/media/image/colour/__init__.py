"""Which colour space a file is in, and the anonymous profile that stands for it."""

import io
import itertools
import struct
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from photoveil.media.image.colour import icc

_D65 = (0.3127, 0.3290)
_SRGB_GAMUT = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3_GAMUT = (*_D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_2020_GAMUT = (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046)
_SRGB_CURVE = icc.power_curve(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)

SRGB = icc.build("sRGB", _SRGB_GAMUT, _SRGB_CURVE)
DISPLAY_P3 = icc.build("Display P3", _P3_GAMUT, _SRGB_CURVE)
ADOBE_RGB = icc.build("Adobe RGB compatible", (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), icc.power_curve(563 / 256))
_REC_2020 = icc.build("Rec. 2020 gamut", _2020_GAMUT, _SRGB_CURVE)
_PROPHOTO = icc.build(
    "ProPhoto RGB", (0.3457, 0.3585, 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), icc.power_curve(1.8)
)
_STANDARD = (SRGB, DISPLAY_P3, ADOBE_RGB, _REC_2020, _PROPHOTO)

# Code points of ITU-T H.273, which HEIC, AVIF and PNG use in place of a profile.
CODED_GAMUTS = {9: _REC_2020, 12: DISPLAY_P3}

_MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}
_SAME_COLOUR = 1.5  # The largest difference in 8-bit Lab between two makers' profiles of one space.


def mode_of(profile: bytes) -> str | None:
    return _MODES.get(profile[16:20])


def _opened(profile: bytes) -> ImageCms.ImageCmsProfile:
    return ImageCms.ImageCmsProfile(io.BytesIO(profile))


@lru_cache(maxsize=16)
def _swatches(profile: bytes) -> np.ndarray | None:
    """The Lab colours that a profile gives to a grid of values; None if it cannot be used."""
    if not (mode := mode_of(profile)):
        return None
    grid = bytes(itertools.chain(*itertools.product((0, 40, 100, 180, 255), repeat=len(mode))))
    image = Image.frombytes(mode, (len(grid) // len(mode), 1), grid)
    try:
        lab = ImageCms.createProfile("LAB")
        transform = ImageCms.buildTransform(_opened(profile), lab, mode, "LAB", flags=ImageCms.Flags.NOOPTIMIZE)
    except (OSError, ImageCms.PyCMSError):
        return None
    return np.stack([np.asarray(band, float) for band in transform.apply(image).split()])


def _differences(profile: bytes, other: bytes) -> np.ndarray:
    return np.abs(np.subtract(_swatches(profile), _swatches(other)))  # type: ignore[arg-type]


@lru_cache(maxsize=4)
def nearest_standard(profile: bytes) -> bytes:
    if mode_of(profile) != "RGB":
        return SRGB
    return min(_STANDARD, key=lambda standard: _differences(profile, standard).mean())


@lru_cache(maxsize=4)  # It is called for each frame of an animation.
def anonymous(profile: bytes) -> bytes | None:
    """Our own profile for a standard space, the bare numbers of any other, or None for a damaged one."""
    try:
        bare = icc.strip(profile)
    except (struct.error, IndexError):
        return None
    if _swatches(bare) is None:
        return None
    standard = nearest_standard(bare)
    return standard if mode_of(bare) == "RGB" and _differences(bare, standard).max() <= _SAME_COLOUR else bare


def from_png_gamma(gamma: bytes, chromaticities: bytes) -> bytes | None:
    """The profile that a PNG's gAMA and cHRM chunks describe; None if that is sRGB, or nonsense."""
    exponent = 100000 / (int.from_bytes(gamma) or 45455)
    gamut = tuple(np.frombuffer(chromaticities, ">u4") / 100000) or _SRGB_GAMUT
    usual_curve = abs(exponent - 2.2) < 0.05
    if (usual_curve and np.allclose(gamut, _SRGB_GAMUT, atol=0.01)) or not 0.1 < exponent < 10 or not gamut[1]:
        return None
    try:
        return anonymous(icc.build("PNG", gamut, _SRGB_CURVE if usual_curve else icc.power_curve(exponent)))
    except np.linalg.LinAlgError:
        return None


@lru_cache(maxsize=4)
def converter(source: bytes | None, target: bytes | None) -> Callable[[Image.Image], Image.Image]:
    """A function from an image in one space to RGB in another. None is sRGB."""
    source, target = source or SRGB, target or SRGB
    if source == target:
        return lambda image: image if image.mode == "RGB" else image.convert("RGB")
    mode = mode_of(source) or "RGB"
    transform = ImageCms.buildTransform(_opened(source), _opened(target), mode, "RGB")
    return lambda image: transform.apply(image.convert(mode))
