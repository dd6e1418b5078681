"""Draws an emoji: a shaded ball whose dark rim sets it off from the next one, and on that its eyes and mouth.

Places are complex numbers, with 0 in the middle of the ball and its rim at a distance of 1.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw

from photoveil.find.region import Oval, Window
from photoveil.render.edits import Sticker

_BALL_SIDE, _FEATURES_SIDE = 512, 1024
_LIGHT = -0.25 - 0.45j
_SHADES = {0: (255, 240, 150), 0.55: (255, 214, 72), 1.05: (250, 180, 40), 1.5: (228, 134, 20)}
"""By the distance from where the light falls."""
_RIM, _RIM_FROM = (178, 104, 14), (0.955, 0.975)
"""Its colour, and the distances from the middle over which it sets in."""
_CHEEK, _CHEEK_PLACE, _CHEEK_RADIUS, _CHEEK_OPACITY = (255, 128, 84), 0.53 + 0.1j, 0.15, 0.45
_BROWN, _GLINT = (92, 54, 12), (255, 246, 220)


def _places(side: int) -> np.ndarray:
    steps = np.linspace(-1, 1, side, dtype=np.float32)
    return steps + 1j * steps[:, None]


def _shade(from_light: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(from_light, [*_SHADES], each) for each in zip(*_SHADES.values(), strict=True)], -1)


def shades() -> np.ndarray:
    """The ball's colours, as N x 3 levels, about one level apart."""
    return _shade(np.linspace(0, max(_SHADES), 150))


@cache
def _ball() -> Image.Image:
    places = _places(_BALL_SIDE)
    colours = _shade(np.abs(places - _LIGHT))
    colours += (_RIM - colours) * np.interp(np.abs(places), _RIM_FROM, (0, 1))[..., None]
    return Image.fromarray(colours.round().astype(np.uint8))


def _eyes_and_mouth(curve: float) -> Image.Image:
    """The middle of the mouth hangs lower than its corners by `curve`."""
    picture = Image.new("RGBA", (_FEATURES_SIDE, _FEATURES_SIDE))
    draw = ImageDraw.Draw(picture)

    def dot(centre: complex, radii: complex, colour: tuple[int, int, int]) -> None:
        corners = ((centre + side * radii + 1 + 1j) * _FEATURES_SIDE / 2 for side in (-1, 1))
        draw.ellipse([(corner.real, corner.imag) for corner in corners], colour)

    for eye in (-0.29 - 0.2j, 0.29 - 0.2j):
        dot(eye, 0.095 + 0.145j, _BROWN)
        dot(eye - 0.025 - 0.06j, 0.03 + 0.038j, _GLINT)
    for along in np.linspace(-1, 1, 200):
        dot(complex((0.3 + curve / 2) * along, 0.32 + curve * (0.5 - along**2)), 0.042 + 0.042j, _BROWN)
    return picture


@cache
def _neutral() -> Image.Image:
    return _eyes_and_mouth(0)


@cache
def _smiling() -> Image.Image:
    places, cheeks = _places(_FEATURES_SIDE), Image.new("RGB", (_FEATURES_SIDE, _FEATURES_SIDE), _CHEEK)
    distances = np.abs(np.abs(places.real) + 1j * places.imag - _CHEEK_PLACE) / _CHEEK_RADIUS
    cheeks.putalpha(Image.fromarray((255 * _CHEEK_OPACITY * np.exp(-(distances**2))).astype(np.uint8)))
    return Image.alpha_composite(cheeks, _eyes_and_mouth(0.2))


@lru_cache(64)  # A video asks for the same sizes in frame after frame.
def _shrunk(drawing: Callable[[], Image.Image], side: int) -> Image.Image:
    side = min(side, drawing().width)
    return drawing().resize((side, side), Image.Resampling.LANCZOS, reducing_gap=2)


def _placed(drawing: Callable[[], Image.Image], circle: Oval, window: Window, around: tuple[int, ...]) -> Image.Image:
    tile, (rows, columns) = _shrunk(drawing, round(2 * circle.reach) + 1), window
    middle = np.array([0, 0, tile.width / 2])
    steps = np.array([1, 1j, complex(columns.start, rows.start) - circle.centre]) / circle.across * tile.width / 2
    size, matrix = (
        (columns.stop - columns.start, rows.stop - rows.start),
        [*(steps.real + middle), *(steps.imag + middle)],
    )
    return tile.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=around)


def emoji_in(window: Window, edit: Sticker) -> np.ndarray:
    """Its colours there. Outside the ball they are the rim's."""
    ball = _placed(_ball, edit.area.outline, window, _RIM)
    features = _placed(_smiling if edit.smiling else _neutral, edit.features, window, (0, 0, 0, 0))
    ball.paste(features, mask=features)
    return np.asarray(ball)
