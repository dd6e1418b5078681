"""Paint on a frame's own planes. Going through RGB would be slow, and would cost an HDR film its ten bits."""

from collections.abc import Sequence
from functools import cached_property

import av
import numpy as np
from PIL import Image, ImageFilter

from photoveil.find.align import Face
from photoveil.find.detect import overlap
from photoveil.find.region import Oval, Window
from photoveil.find.video.tracks import SLACK, Track, face_at, widened
from photoveil.media.video.reading import VideoFile
from photoveil.options import Box, Options
from photoveil.pipeline.subjects import Subject
from photoveil.protections.cover import _CELLS, REVERSIBLE, SLATE, _picture
from photoveil.protections.soften import BLURS

_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
"""Of red and blue in luma, by FFmpeg's number for the matrix."""
_WHITE = {16: 0.58, 18: 0.75}
"""The level of paper white in PQ and HLG. A full one would glare."""
_FULL_RANGE = 2
_FADE = 0.45
"""Softening comes back into focus over this share of the head's width."""


def _distances(oval: Oval, window: Window) -> np.ndarray:
    """As `Oval.distances`, in a third of the time."""
    rows, columns = (np.arange(part.start, part.stop, dtype=np.float32) + 0.5 for part in window)
    x, y, turn = columns - oval.centre.real, rows[:, None] - oval.centre.imag, 1 / oval.across
    across = x * turn.real - y * turn.imag
    down = x * (turn.imag / oval.height) + y * (turn.real / oval.height)
    return np.sqrt(across * across + down * down)


def _within(oval: Oval, window: Window, fade: float = 0) -> np.ndarray:
    """1 inside, and down to 0 outside the rim: over `fade` of its size, or over a pixel."""
    return (1 + (1 - _distances(oval, window)) / max(fade, 1 / abs(oval.across))).clip(0, 1)


def _inside(oval: Oval, window: Window) -> np.ndarray:
    """Yes or no for each pixel, from where each row meets the rim."""
    rows, columns = (np.arange(part.start, part.stop, dtype=np.float32) + 0.5 for part in window)
    y, turn, squeeze = rows[:, None] - oval.centre.imag, 1 / oval.across, oval.height**-2
    square = turn.real**2 + squeeze * turn.imag**2
    middle = oval.centre.real + y * (turn.real * turn.imag * (1 - squeeze) / square)
    half = np.sqrt((square - y * y * (squeeze * abs(turn) ** 4)).clip(0)) / square
    return (columns > middle - half) & (columns < middle + half)


class Planes:
    """A writable 4:2:0 frame, upright. Colours come and go as three bytes of Y, U and V."""

    def __init__(self, film: VideoFile, frame: av.VideoFrame) -> None:
        frame.make_writable()
        self._frame, self._extra = frame, frame.format.components[0].bits - 8
        kind = np.uint16 if self._extra else np.uint8
        rows = [np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]  # type: ignore[call-overload]
        self._planes = [film.upright(plane) for plane in rows]
        self.shape = self._planes[0].shape

    def window(self, left: float, top: float, right: float, bottom: float) -> Window:
        """Widened to whole samples of colour. It may be empty."""
        rows, columns = (
            slice(*np.clip([low // 2 * 2, -(-high // 2) * 2], 0, side).astype(int).tolist())
            for low, high, side in ((top, bottom, self.shape[0]), (left, right, self.shape[1]))
        )
        return rows, columns

    def around(self, oval: Oval, fade: float = 0) -> Window:
        across, down = oval.across * (1 + fade), oval.across * 1j * oval.height * (1 + fade)
        wide, high = np.hypot(across.real, down.real) + 2, np.hypot(across.imag, down.imag) + 2
        x, y = oval.centre.real, oval.centre.imag
        return self.window(x - wide, y - high, x + wide, y + high)

    def _parts(self, window: Window) -> list[np.ndarray]:
        half = tuple(slice(part.start // 2, part.stop // 2) for part in window)
        return [self._planes[0][window], self._planes[1][half], self._planes[2][half]]

    def luma(self, window: Window) -> np.ndarray:
        return (self._planes[0][window] >> self._extra).astype(np.uint8)

    def read(self, window: Window) -> Image.Image:
        luma, *colours = (Image.fromarray((part >> self._extra).astype(np.uint8)) for part in self._parts(window))
        return Image.merge("RGB", [luma, *(colour.resize(luma.size, Image.Resampling.NEAREST) for colour in colours)])

    def from_rgb(self, image: Image.Image) -> Image.Image:
        frame = self._frame
        red, blue = _WEIGHTS.get(frame.colorspace, (0.299, 0.114))
        luma = np.array([red, 1 - red - blue, blue])
        rows = np.stack([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
        spans, zeros = (
            ([255] * 3, [0, 128, 128]) if frame.color_range == _FULL_RANGE else ([219, 224, 224], [16, 128, 128])
        )
        rows *= np.array(spans)[:, None] / 255 * _WHITE.get(frame.color_trc, 1)
        return image.convert("RGB", tuple(np.column_stack([rows, zeros]).ravel().tolist()))

    def write(self, window: Window, paint: Image.Image, opacity: np.ndarray) -> None:
        """`paint` is of the window's size."""
        for part, band, step in zip(self._parts(window), paint.split(), (1, 2, 2), strict=True):
            levels, share = np.asarray(band)[::step, ::step] * np.float32(1 << self._extra), opacity[::step, ::step]
            part[:] = part + (levels - part) * share + 0.5

    def fill(self, window: Window, where: np.ndarray) -> None:
        """With the solid cover's colour. It is several times faster than `write`."""
        for part, level, step in zip(self._parts(window), self._slate, (1, 2, 2), strict=True):
            np.copyto(part, level << self._extra, where=where[::step, ::step])

    @cached_property
    def _slate(self) -> bytes:
        return self.from_rgb(Image.new("RGB", (1, 1), SLATE)).tobytes()

    def of_box(self, box: Box) -> Window:
        return self.window(box[0], box[1], box[0] + box[2], box[1] + box[3])


def _softened(under: Image.Image, sigma: float) -> Image.Image:
    """So few samples leave nothing that sharpening could recover."""
    factor = max(1, 0.6 * sigma)
    small = under.resize([max(1, round(side / factor)) for side in under.size], Image.Resampling.BILINEAR)
    return small.filter(ImageFilter.GaussianBlur(sigma / factor)).resize(under.size, Image.Resampling.BILINEAR)


def _paint_face(
    planes: Planes, subject: Subject, face: Face, slack: float, spare: Sequence[Face], options: Options
) -> None:
    soft = subject.action == "soften"
    head, fade = widened(face.shape, slack), _FADE if soft else 0
    if soft and not subject.added:
        head = widened(face.features, slack + 0.08 * face.box[2])
    window = planes.around(head, fade)
    if not all(part.stop > part.start for part in window):
        return
    own = widened(face.features, slack)
    near = [
        widened(other.features, 0.07 * other.box[2])
        for other in spare
        if abs(other.centre - face.centre) < head.reach * (1 + fade) + other.shape.reach
    ]
    if not soft and options.cover == "solid":
        where = _inside(head, window)
        for other in near:
            where &= ~_inside(other, window) | _inside(own, window)
        planes.fill(window, where)
        return
    opacity = _within(head, window, fade)
    for other in near:
        opacity *= np.maximum(1 - _within(other, window, fade / 2), _within(own, window))
    if soft:
        sigma = BLURS[-1] * subject.dose * max(abs(face.step), face.box[2] / 80)
        paint, opacity = _softened(planes.read(window), sigma), opacity * opacity * (3 - 2 * opacity)
    else:
        paint = _picture(options.cover, _CELLS[options.coarseness], planes.read(window), head, window)
        paint = paint if options.cover in REVERSIBLE else planes.from_rgb(paint)
    planes.write(window, paint, opacity)


def paint(
    planes: Planes, index: int, present: Sequence[tuple[Subject, Track]], boxes: Sequence[Box], options: Options
) -> None:
    """A face that is to stay visible is spared only between its sightings: beyond them it may be anyone's."""
    visible = [
        (subject, face_at(track.at(index)))
        for subject, track in present
        if subject.action == "keep" and subject.asked != "ignore" and not subject.doubtful and index in track.seen
    ]
    covered = list(boxes)
    for action in ("soften", "cover"):
        for subject, track in present:
            if subject.action == action:
                face, slack = face_at(place := track.at(index)), float(place[SLACK].real)
                spare = [] if subject.added else [face for _, face in visible]
                _paint_face(planes, subject, face, slack, spare, options)
                covered.append(face.box)
    for box in boxes:
        planes.fill(planes.of_box(box), np.ones((1, 1), bool))
    for subject, face in visible:
        subject.under_cover |= any(overlap(face.box, box)[0] > 0.15 for box in covered)
