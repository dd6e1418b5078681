"""Plain covers that fit a head."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from photoveil.actions.contract import Evidence, Finding, Paint, Scene
from photoveil.imaging import Frame
from photoveil.options import Coarseness, CoverStyle, Options
from photoveil.regions.align import Face
from photoveil.regions.plan import Target
from photoveil.regions.region import Oval, Window

REVERSIBLE: frozenset[CoverStyle] = frozenset({"mosaic", "blur"})
"""These keep coarse colours of the face, from which it can be guessed or matched."""

_CELLS: dict[Coarseness, int] = {"fine": 7, "medium": 4, "coarse": 3}
"""Across the head."""
_DRAWN_SIDE = 1024
_SLATE, _YELLOW, _BROWN = (52, 58, 70), (255, 204, 77), (102, 69, 0)
_SPARED = 1.15
"""How far beyond its features a face that is to stay visible is kept clear."""
_NOTICED = 0.15
"""The share of such a face that a cover may take unremarked."""


def _emoji(*, smiling: bool) -> Image.Image:
    def place(*fractions: float) -> list[float]:
        return [fraction * _DRAWN_SIDE for fraction in fractions]

    face = Image.new("RGB", (_DRAWN_SIDE, _DRAWN_SIDE), _YELLOW)
    draw = ImageDraw.Draw(face)
    for x in (0.34, 0.66):
        draw.ellipse(place(x - 0.06, 0.36, x + 0.06, 0.47), _BROWN)
    if smiling:
        draw.arc(place(0.22, 0.4, 0.78, 0.78), 25, 155, _BROWN, width=_DRAWN_SIDE // 24)
    else:
        draw.rounded_rectangle(place(0.32, 0.68, 0.68, 0.715), _DRAWN_SIDE / 50, _BROWN)
    return face


def _picture(style: CoverStyle, cells: int, under: Image.Image, shape: Oval, window: Window) -> Image.Image:
    if style == "solid":
        return Image.new("RGB", under.size, _SLATE)
    if style in REVERSIBLE:  # Made from the part of the head that is in the photo.
        counts = [max(1, round(cells * side / (2 * abs(shape.across)))) for side in under.size]
        mosaic = under.resize((counts[0], counts[1]), Image.Resampling.BOX)
        if style == "mosaic":
            return mosaic.resize(under.size, Image.Resampling.NEAREST)
        # Blurring the mosaic, not the face, leaves no fine detail for deconvolution to bring back.
        blocks = mosaic.resize((16 * counts[0], 16 * counts[1]), Image.Resampling.NEAREST)
        return blocks.filter(ImageFilter.GaussianBlur(10)).resize(under.size, Image.Resampling.BILINEAR)
    side = min(_DRAWN_SIDE, round(2 * abs(shape.across)) + 1)
    tile = _emoji(smiling=style == "emoji").resize((side, side), Image.Resampling.LANCZOS)
    corner = complex(window[1].start, window[0].start) - shape.centre
    steps = np.array([1, 1j, corner]) / shape.across * side / 2
    matrix = [*(steps.real + np.array([0, 0, side / 2])), *(steps.imag / shape.height + np.array([0, 0, side / 2]))]
    return tile.transform(under.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=_YELLOW)


def _within(shape: Oval, window: Window, rim: float = 1) -> np.ndarray:
    """From 0 to 1. The rim is smoothed over a pixel outside it, so that inside it nothing shows through."""
    return (abs(shape.across) * min(1, shape.height) * (rim - shape.distances(window)) + 1).clip(0, 1)


def cover(frame: Frame, face: Face, options: Options, spare: Sequence[Face] = ()) -> None:
    """Paints over the head, in place. It goes around the faces to `spare`, but never leaves this one's features."""
    pixels, alpha, shape = frame.pixels, frame.alpha, face.shape
    window = shape.window(pixels.shape, 1)
    if not pixels[window].size:
        return
    inside = _within(shape, window)
    for other in spare:
        inside *= np.maximum(1 - _within(other.features, window, _SPARED), _within(face.features, window))
    under, opacity = Image.fromarray(pixels[window]), (inside * 255).astype(np.uint8)
    paint = _picture(options.cover, _CELLS[options.coarseness], under, shape, window)
    under.paste(paint.convert("L") if frame.grey else paint, mask=Image.fromarray(opacity))
    pixels[window] = np.asarray(under)
    if alpha is not None:  # Transparency could draw the face as well as colour can.
        np.maximum(alpha[window], opacity, out=alpha[window])


def _near(face: Face, other: Face) -> bool:
    return abs(face.shape.centre - other.shape.centre) < face.shape.reach + other.shape.reach


def _hides_part_of(face: Face, other: Face, frame_shape: tuple[int, ...]) -> bool:
    window = other.features.window(frame_shape)
    theirs = _within(other.features, window)
    return bool((theirs * _within(face.features, window)).sum() > _NOTICED * theirs.sum())


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint]:
    if scene.options.cover in REVERSIBLE:
        scene.warn(f"A {scene.options.cover} can be reversed. A solid cover cannot.")
    visible = [other.face for other in scene.everyone if other.action != "cover"]

    def paint_of(target: Target) -> Paint:
        near = [other for other in visible if _near(target.face, other)]
        face = Face.from_box(target.face.box) if target.drawn else target.face  # Tilted, it would bare a corner.
        if any(_hides_part_of(target.face, other, scene.pixels.shape) for other in near):
            scene.warn("A cover hides part of a face that was to stay visible, as the two overlap.")
        spare = [] if target.drawn else near  # All that is in a box of the user's has to go.
        return lambda frame, _: cover(frame, face, scene.options, spare)

    return list(map(paint_of, targets))


def verify(evidence: Evidence) -> Finding:
    """The face under an opaque cover that reached the file is gone, whatever a recogniser makes of a blank."""
    if evidence.as_painted and evidence.options.cover not in REVERSIBLE:
        return Finding("hidden", chance=0)
    return Finding("still_matches" if evidence.matches else "hidden")
