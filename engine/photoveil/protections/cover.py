"""Plain covers that fit a head, or a detail."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from photoveil.find.align import Face
from photoveil.find.detect import overlap
from photoveil.find.plan import Target
from photoveil.find.region import Detail, Oval, Window, window_of
from photoveil.media.image import Frame
from photoveil.options import Box, Coarseness, CoverStyle, Options
from photoveil.protections.contract import Evidence, Finding, Paint, Scene

REVERSIBLE: frozenset[CoverStyle] = frozenset({"mosaic", "blur"})
"""These keep coarse colours of the face, from which it can be guessed or matched."""

_CELLS: dict[Coarseness, int] = {"fine": 7, "medium": 4, "coarse": 3}
"""Across the head."""
_DRAWN_SIDE = 1024
SLATE, GREY = (52, 58, 70), (58, 58, 58)
_YELLOW, _BROWN = (255, 204, 77), (102, 69, 0)
_SPARED = 1.15
"""How far beyond its features a face that is to stay visible is kept clear."""
_NOTICED = 0.15
"""The share of such a face that a cover may take unremarked."""


@cache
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
        return Image.new("RGB", under.size, SLATE)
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


def _opacity(face: Face, spare: Sequence[Face], window: Window) -> np.ndarray:
    inside = _within(face.shape, window)
    for other in spare:
        inside *= np.maximum(1 - _within(other.features, window, _SPARED), _within(face.features, window))
    return inside


def cover(frame: Frame, face: Face, options: Options, spare: Sequence[Face] = ()) -> None:
    """Paints over the head, in place. It goes around the faces to `spare`, but never leaves this one's features."""
    pixels, alpha, shape = frame.pixels, frame.alpha, face.shape
    window = shape.window(pixels.shape, 1)
    if not pixels[window].size:
        return
    under, opacity = Image.fromarray(pixels[window]), (_opacity(face, spare, window) * 255).astype(np.uint8)
    paint = _picture(options.cover, _CELLS[options.coarseness], under, shape, window)
    under.paste(paint.convert("L") if frame.grey else paint, mask=Image.fromarray(opacity))
    pixels[window] = np.asarray(under)
    if alpha is not None:  # Transparency could draw the face as well as colour can.
        np.maximum(alpha[window], opacity, out=alpha[window])


def cover_detail(frame: Frame, detail: Detail) -> None:
    """Always solid: a mosaic of a text can be read by trying every text."""
    window = window_of(detail.box, frame.pixels.shape)
    mask = detail.mask(window)
    frame.pixels[window][mask] = GREY if frame.grey else SLATE
    if frame.alpha is not None:
        frame.alpha[window][mask] = 255


def cover_box(frame: Frame, box: Box) -> None:
    cover_detail(frame, Detail("box", box))


def _near(face: Face, other: Face) -> bool:
    return abs(face.shape.centre - other.shape.centre) < face.shape.reach + other.shape.reach


def _stays_visible(target: Target) -> bool:
    return target.action != "cover" and not (target.face.doubtful and target.action == "keep")


def _outline(target: Target, everyone: Sequence[Target]) -> tuple[Face, list[Face]]:
    """What to paint for a face, and whom to spare. All that is in a box of the user's own has to go."""
    face = target.face
    if target.drawn or target.chosen not in (None, face.box):
        boxes = np.array([face.box, target.chosen or face.box])
        (x, y), (right, bottom) = boxes[:, :2].min(0).tolist(), (boxes[:, :2] + boxes[:, 2:]).max(0).tolist()
        return Face.from_box((x, y, right - x, bottom - y)), []  # Tilted, it would bare a corner.
    return face, [other.face for other in everyone if _stays_visible(other) and _near(face, other.face)]


def under_cover(target: Target, everyone: Sequence[Target], details: Iterable[Detail], shape: tuple[int, ...]) -> bool:
    """Whether it is to stay visible, and yet the covers of other faces and of `details` hide a part of it."""
    if not _stays_visible(target):
        return False
    window = target.face.features.window(shape)
    own = _within(target.face.features, window)
    hidden = np.zeros_like(own)
    for other in everyone:
        if other.action == "cover" and _near(other.face, target.face):
            hidden = np.maximum(hidden, _opacity(*_outline(other, everyone), window))
    for detail in details:
        if overlap(detail.box, target.face.box)[0]:
            hidden = np.maximum(hidden, detail.mask(window))
    return bool((own * hidden).sum() > _NOTICED * own.sum())


def apply(scene: Scene, targets: Sequence[Target]) -> list[Paint]:
    if scene.options.cover in REVERSIBLE:
        scene.warn(f"A {scene.options.cover} can be reversed. A solid cover cannot.")

    def paint_of(target: Target) -> Paint:
        face, spare = _outline(target, scene.everyone)
        return lambda frame, _: cover(frame, face, scene.options, spare)

    return list(map(paint_of, targets))


def verify(evidence: Evidence) -> Finding:
    """The face under an opaque cover that reached the file is gone, whatever a recogniser makes of a blank."""
    if evidence.as_painted and evidence.options.cover not in REVERSIBLE:
        return Finding("hidden", chance=0)
    return Finding("still_matches" if evidence.matches else "hidden")
