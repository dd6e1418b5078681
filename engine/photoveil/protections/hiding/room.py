"""The room that a photo has for a change: how far each pixel may move, at the models' scale, without its showing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from photoveil.find import align
from photoveil.protections.hiding.parameters import UNSEEN, Limits
from photoveil.report.retrieval import Cause
from photoveil_models.hash_models import resized
from photoveil_models.opencv import cv2

SIDE = 224
"""What most retrieval models look at. A change carries over best to the scale that it was made for."""
SHORTEST, LONGEST = 16, 448
LOOSER = 1.3
"""How much more a texture may hide each time that the bounds are loosened."""
HEAD, LONG_HAIR = 105, 130
"""In aligned pixels from a face's middle: the radius that holds a head of hair, and how far down that circle slides."""
MASK_MARGIN, MASK_FADE = 0.75, 3
"""Pixels of the mask beyond a head that are still fully masked, and pixels over which it then fades."""
STRETCH_WINDOW = 5
"""Pixels that the bicubic stretch of a change mixes."""
SMOOTH, SMOOTH_SKIN = 1.0, 3.0
"""Up to this contrast a surface hides nothing, and from three times as much it counts in full."""
FINEST, WIDEST_REACH = 2, 3
"""Texture is measured at up to twice the models' scale, and its least value within up to three pixels counts."""
FINE_DETAIL_GAIN, GAIN_A_PIXEL_OF_REACH = 2.5, 0.6
"""They make up for the contrast that is lost by leaving out shading, and by taking the least value nearby."""
TEXTURE_BLUR, COARSE_GAIN = 0.7, 1.3
STRETCHED = 1.2
"""From this stretch on, a change is coarser than the photo's own pixels."""
CLUTTER_GAIN, NARROWEST_CLUTTER = 2.2, 13
"""The second is in pixels at the models' scale. A number plate or a lamp is narrower."""
FLAT_SPREAD, FLAT_SHARE = 1, 0.25
"""A pixel is flat if its neighbours are within so many grey levels, and a place if that share of its pixels is."""
SKIN_RED, SKIN_MOST_BLUE, SKIN_YELLOW_SLOPE, SKIN_FADE = (3, 48), 2, 1.6, 4
"""The wedge of JPEG's two colour differences that holds skin, and the width of its soft edge."""
SKY_BLUE = 10
"""A pixel starts to count as sky when its blue exceeds its red by this much, and counts in full at twice that."""
USEFUL_BOUND, MOST_OF_THE_PHOTO = 3, 0.5
"""A photo lacks room when half of its pixels may move by less than three grey levels."""
_SSIM_STABILISER = (0.03 * 255) ** 2
_COLOUR_DIFFERENCES = np.array([[-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)


@dataclass(frozen=True)
class Room:
    image: np.ndarray  # h x w x 3 grey levels
    free: np.ndarray  # h x w, 0 on people
    bounds: tuple[np.ndarray, ...]  # h x w grey levels: at first, and after each loosening

    def equal_cost_moves(self) -> np.ndarray:
        """For each pixel, the grey levels that cost the same SSIM: the root of SSIM's own denominator."""
        return np.sqrt(2 * _contrast(self.image.mean(2), 2.0) ** 2 + _SSIM_STABILISER)


def _blurred(plane: np.ndarray, sigma: float) -> np.ndarray:
    """What lies beyond the edge does not count."""
    window = (2 * math.ceil(4 * sigma) - 1,) * 2
    sums, weights = (
        cv2.GaussianBlur(each, window, sigma, borderType=cv2.BORDER_CONSTANT) for each in (plane, np.ones_like(plane))
    )
    return sums / weights


def _contrast(plane: np.ndarray, sigma: float) -> np.ndarray:
    return np.sqrt((_blurred(plane * plane, sigma) - _blurred(plane, sigma) ** 2).clip(min=0))


def _texture(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """The contrast that can hide a change of this size once it is stretched over the photo.

    A stretched change spills over an edge and shows as a halo on the smooth side. So the contrast is taken at a finer
    scale, and the least of it nearby counts: a lone edge then hides nothing, while grass and brickwork still do. Nor
    does grain hide blotches that are far coarser than it is, so the contrast at the change's own scale counts too.
    """
    stretch = min(pixels.shape[0] / height, pixels.shape[1] / width)
    scale, reach = min(max(stretch, 1), FINEST), min(int(stretch), WIDEST_REACH)
    fine = resized(pixels, round(height * scale), round(width * scale)).mean(2)
    unshaded = FINE_DETAIL_GAIN * _contrast(fine - _blurred(fine, 1.0), 1.0)  # The shading of an arm is no texture.
    least = cv2.erode(np.minimum(_contrast(fine, 1.0), unshaded), np.ones((2 * reach + 1,) * 2, np.uint8))
    small = resized(least[..., None], height, width)[..., 0]
    texture = (1 + GAIN_A_PIXEL_OF_REACH * reach) * _blurred(small, TEXTURE_BLUR)
    if reach < FINEST:
        return texture
    coarse = resized(fine[..., None], height, width)[..., 0]
    return np.minimum(texture, COARSE_GAIN * _contrast(coarse - _blurred(coarse, 1.5), 1.0))


def _clutter(image: np.ndarray) -> np.ndarray:
    """The contrast of what is wide and has no direction, as leaves and gravel.

    That is the slope in the direction where it is least: the root of the structure tensor's smaller eigenvalue.
    """
    down, across = np.gradient(image.mean(2))
    first, mixed, second = (_blurred(each, 1.0) for each in (across * across, across * down, down * down))
    least = np.sqrt(((first + second) / 2 - np.hypot((first - second) / 2, mixed)).clip(min=0))
    wide = cv2.morphologyEx(_blurred(least, 1.5), cv2.MORPH_OPEN, np.ones((NARROWEST_CLUTTER,) * 2, np.uint8))
    return CLUTTER_GAIN * np.minimum(wide, _blurred(cv2.erode(least, np.ones((3, 3), np.uint8)), 1.0))


def _flat(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """From 0 to 1: whether there is a plain ground between the edges, as paper between letters, which hides nothing."""
    spread = cv2.morphologyEx(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    shares = cv2.resize((spread <= FLAT_SPREAD).astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return (_blurred(shares, 1.0) / FLAT_SHARE).clip(max=1)


def _skin(image: np.ndarray) -> np.ndarray:
    """From 0 to 1, by the hue that all skin shares. Sand and wood have it too."""
    blue, red = np.einsum("dc,hwc->dhw", _COLOUR_DIFFERENCES, image)
    margins = red - SKIN_RED[0], SKIN_RED[1] - red, SKIN_MOST_BLUE - blue, blue + SKIN_YELLOW_SLOPE * red + SKIN_FADE
    return (np.min(margins, 0) / SKIN_FADE).clip(0, 1)


def head_mask(faces: Sequence[align.Face], shape: tuple[int, ...]) -> np.ndarray:
    """A small mask, 1 on each head with its hair and its neck. A change would show there, and could undo a cloak."""
    scale = SIDE / max(shape)
    height, width = (max(1, round(side * scale)) for side in shape[:2])
    places = (np.arange(width) + 0.5) * shape[1] / width + 1j * (np.arange(height)[:, None] + 0.5) * shape[0] / height
    mask = np.zeros(places.shape)
    for face in faces:
        aligned = (places - face.centre) / face.step
        beyond = abs(aligned - 1j * aligned.imag.clip(0, LONG_HAIR)) - HEAD
        mask = np.maximum(mask, (1 - (beyond * abs(face.step) * scale - MASK_MARGIN) / MASK_FADE).clip(0, 1))
    return mask


def _size_of_change(pixels: np.ndarray) -> tuple[int, int]:
    scale = min(1, SIDE / math.sqrt(pixels.shape[0] * pixels.shape[1]))
    height, width = (min(max(round(side * scale), SHORTEST), LONGEST) for side in pixels.shape[:2])
    return height, width


def is_stretched_over(pixels: np.ndarray) -> bool:
    return len(pixels) >= STRETCHED * _size_of_change(pixels)[0]


def room_in(pixels: np.ndarray, spare: Sequence[np.ndarray], limits: Limits, *, spares_skin: bool = False) -> Room:
    """For H x W x 3 bytes. Nothing may move where one of `spare`, masks of any size, is 1."""
    height, width = _size_of_change(pixels)
    image, texture = (
        resized(pixels, height, width),
        _texture(pixels, height, width) * (1 - _flat(pixels, height, width)),
    )
    if not limits.along_edges:
        texture = np.minimum(texture, _clutter(image))
    skin = _skin(image)
    smooth = SMOOTH + (SMOOTH_SKIN - SMOOTH) * _blurred(skin, 1.0)
    by_texture = (limits.gain * texture * ((texture / smooth - 1) / 2).clip(0, 1)).clip(max=limits.most)
    masks = (
        cv2.resize(each.astype(np.float32), (width, height), interpolation=cv2.INTER_NEAREST_EXACT) for each in spare
    )
    spared = np.max([*masks, skin * spares_skin], 0)
    free = 1 - cv2.dilate(spared, np.ones((STRETCH_WINDOW,) * 2, np.uint8))
    sky = ((image[..., 2] - image[..., 0]) / SKY_BLUE - 1).clip(0, 1)
    bounds = (
        np.maximum(by_texture * LOOSER**looseness, floor + (limits.floors[0] - floor) * sky) * free
        for looseness, floor in enumerate(limits.floors)
    )
    return Room(image, free, tuple(bounds))


def usable_share(pixels: np.ndarray, spare: np.ndarray, *, along_edges: bool, spares_skin: bool = False) -> float:
    """Of the photo, in which a change could be large enough to matter."""
    (bound,) = room_in(pixels, [spare], Limits(1, 255, UNSEEN[:1], along_edges), spares_skin=spares_skin).bounds
    return float((bound >= USEFUL_BOUND).mean())


def lack_of_room(pixels: np.ndarray, faces: Sequence[align.Face]) -> Cause | None:
    """What keeps a change out of most of the photo, if anything does."""
    heads = head_mask(faces, pixels.shape)
    if (closed := 1 - usable_share(pixels, heads, along_edges=True)) < MOST_OF_THE_PHOTO:
        return None
    return "mostly_face" if heads.mean() > closed / 2 else "too_plain"
