"""HDR for an ordinary screen. Its curves are so steep that rounding to 8 bits first leaves coloured bands."""

import io
from functools import cache

import numpy as np
import pillow_heif
from PIL import Image

from photoveil.media.image.decoders import png_samples
from photoveil.media.image.source import OpenedImage

_PQ, _HLG = 16, 18  # Code points of ITU-T H.273.
CURVES = (_PQ, _HLG)
_BAND_WIDTH = 24  # Pixels over which an 8-bit step is evened out.


@cache
def _levels(curve: int) -> np.ndarray:
    """The sRGB level of each 16-bit signal, by ITU-R BT.2100 with diffuse white at 203 nits."""
    signal = np.linspace(0, 1, 2**16)
    if curve == _PQ:
        power = signal ** (32 / 2523)
        nits = 10000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    light = nits / 203
    light = np.where(light <= 0.5, light, 1 - 0.25 / np.maximum(light, 0.5))
    return np.round(255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)).astype("u1")


def _debanded(channel: Image.Image) -> np.ndarray:
    """16 bits from 8: where the picture is smooth, each sample moves towards its neighbours within its own rounding."""
    levels = channel.convert("F")
    small = levels.resize([-(-side // _BAND_WIDTH) for side in levels.size], Image.Resampling.BILINEAR)
    samples = np.asarray(levels)
    pull = np.asarray(small.resize(levels.size, Image.Resampling.BILINEAR)) - samples
    return (257 * (samples + pull.clip(-0.5, 0.5) * (2 - np.abs(pull)).clip(0, 1))).astype(np.uint16)


def _signal(source: OpenedImage, frame: Image.Image) -> np.ndarray:
    """H x W x 3 samples of 16 bits. Pillow keeps 8, and is the only reader of AVIF and of animated PNG that we have."""
    deep = None
    if source.header.format == "heic":
        file = pillow_heif.open_heif(io.BytesIO(source.parts.picture), convert_hdr_to_8bit=False)
        deep = np.atleast_3d(np.asarray(file[source.image.tell()]))
    elif source.is_still_png and source.parts.bits == 16:
        deep = png_samples.samples(source.parts.picture)
    if deep is None or deep.itemsize == 1:
        return np.stack([_debanded(channel) for channel in frame.convert("RGB").split()], axis=2)
    return deep[..., :3] if deep.shape[2] >= 3 else deep[..., :1].repeat(3, axis=2)


def tone_mapped(source: OpenedImage, frame: Image.Image, curve: int) -> Image.Image:
    """The current frame, which Pillow read as `frame`, with sRGB's curve and its own gamut."""
    image = Image.fromarray(_levels(curve)[_signal(source, frame)])
    if frame.has_transparency_data:
        image.putalpha(frame.convert("RGBA").getchannel("A"))
    return image
