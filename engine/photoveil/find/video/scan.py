"""Find every face of a film: look at some frames, and follow each find forwards and backwards through the others."""

from array import array
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import av
import numpy as np
import torch
from torch.nn import functional as F

from photoveil.find.align import Face, crop
from photoveil.find.detect import find_faces, find_near, overlap
from photoveil.find.embed import embed_with_clarity
from photoveil.find.people import STRANGER
from photoveil.find.video.motion import Grey, follow, is_cut, pan
from photoveil.find.video.tracks import CENTRE, SIZE, SLACK, Place, Portrait, Track, face_at, lead, place_of
from photoveil.media.video.ahead import ahead
from photoveil.media.video.reading import VideoFile, Viewer, as_jpeg
from photoveil.runtime.model_set import ModelSet

GREY_SIDE, COARSE_SIDE, FINE_SIDE = 640, 960, 1920
"""The longer side at which faces are followed, looked for, and now and then looked for when small or sideways."""
EVERY, FINE_EVERY, NAME_EVERY = 0.25, 1.0, 1.0
"""Seconds from one search to the next, one fine search to the next, and one look at who a face is to the next."""
BACK, BACK_FRAMES = 2.5, 160
"""How far a new face is followed into the past."""
HOLD, LONG_HOLD, SHORT_HOLD = 2.0, 5.0, 1.0
"""How long a face is followed without a sighting: at first, once it is well known, and after it was lost."""
CARRY, CARRY_AT_A_CUT = 0.4, 0.04
"""How long a cover goes on where there is nothing to follow."""
CLEAR = 1.7
"""The clarity from which recognisers can tell one person from another."""
_ALIKE, _UNMISTAKABLE = 0.5, 0.85
"""The likeness from which a face is still followed: within a shot, and through what seems a cut, such as a flash."""
_KNOWN = 3


@dataclass(frozen=True)
class _Moment:
    index: int
    time: float
    grey: Grey
    pan: complex
    cut: bool
    """Both from the frame before."""


@dataclass
class _Walk:
    """One face, followed in one direction of time."""

    place: Place
    left: float
    """Seconds until it is given up."""
    own: complex = 0j
    """Its last shift against the background, in grey pixels."""
    lost: float = 0
    cut: bool = False
    doubted: bool = False

    def step(self, start: _Moment, end: _Moment, scale: float, frame: complex) -> bool:
        """Says whether it goes on."""
        seconds, place = abs(end.time - start.time), self.place.copy()
        side = max(place[SIZE].real, place[SIZE].imag)
        shift, cut = (end.pan, end.cut) if end.index > start.index else (-start.pan, start.cut)
        if not self.cut:
            moved, alike = follow(start.grey, end.grey, place[CENTRE] * scale, 1.3 * side * scale, shift + self.own)
            if cut and alike < _UNMISTAKABLE:
                self.cut, self.left = True, max(CARRY_AT_A_CUT, seconds)
            elif cut:
                self.doubted, self.left = True, min(self.left, SHORT_HOLD)
        if not self.cut:
            if alike < _ALIKE:
                moved, self.lost, self.doubted = shift + self.own, self.lost + seconds, True
                self.left = min(self.left, SHORT_HOLD)
            else:
                self.own, self.lost = 0.8 * (moved - shift), 0
            place[CENTRE] += moved / scale
            slack = place[SLACK].real + side * seconds * (1 if self.lost else 0.05)
            place[SLACK] = min(max(slack, abs(moved) / scale / 2), side / 2)  # Motion smears a face too.
        beyond = place[CENTRE] - frame / 2
        outside = max(abs(beyond.real) - frame.real / 2, abs(beyond.imag) - frame.imag / 2) / side
        if self.cut or self.doubted or outside < -0.3:  # No detector sees half a face, however long it stays.
            self.left -= seconds
        self.place = place
        return self.left >= 0 and self.lost <= CARRY and outside < 1


@dataclass(eq=False)
class _Live:
    track: Track
    walk: _Walk
    named: float = -np.inf
    since: list[Place] = field(default_factory=list)
    """Its places after the last sighting."""


@dataclass
class Survey:
    tracks: list[Track] = field(default_factory=list)
    times: array = field(default_factory=lambda: array("d"))
    """Of each frame, in seconds from the first."""
    searched: bytearray = field(default_factory=bytearray)
    """For each frame, whether it was."""
    cuts: list[int] = field(default_factory=list)


class Eyes:
    """Finds faces in a frame, in its own upright pixels."""

    def __init__(self, film: VideoFile, models: ModelSet, eager: bool) -> None:
        self._detector, self._eager = models.detector, eager
        self.coarse, self.fine = Viewer(film, COARSE_SIDE), Viewer(film, FINE_SIDE)

    def find(self, frame: av.VideoFrame, fine: bool = False) -> list[Face]:
        view = self.fine if fine else self.coarse
        faces = find_faces(self._detector, view(frame), eager=self._eager, doubtful=True, quick=not fine)
        return [face.scaled(1 / view.scale) for face in faces]


class _Search:
    def __init__(
        self, film: VideoFile, models: ModelSet, eager: bool, seeds: Mapping[int, Sequence[Face]] | None
    ) -> None:
        self._film, self._models, self._eager, self._seeds = film, models, eager, seeds
        self._eyes, self._grey = Eyes(film, models, eager), Viewer(film, GREY_SIDE, "gray")
        self._past: deque[_Moment] = deque(maxlen=BACK_FRAMES)
        self._live: list[_Live] = []
        self._last = self._last_fine = -np.inf
        self.survey = Survey()

    def _moments(self) -> Generator[tuple[av.VideoFrame, _Moment, bool], None, None]:
        """Each frame, and whether it is the last of its shot."""
        held: tuple[av.VideoFrame, _Moment] | None = None
        start, before = 0.0, 0.0
        for index, frame in enumerate(self._film.decode(torch.get_num_threads())):
            grey, start = Grey.of(self._grey(frame)), start if held else frame.time
            shift, alike = pan(held[1].grey, grey) if held else (0j, 0.0)
            moment, before = _Moment(index, frame.time - start, grey, shift, is_cut(alike, before)), alike
            if held:
                yield *held, moment.cut
            held = frame, moment
        if held:
            yield *held, True

    def _step(self, walk: _Walk, start: _Moment, end: _Moment) -> bool:
        return walk.step(start, end, self._grey.scale, complex(*self._film.upright_size))

    def _end(self, live: _Live) -> None:
        self._live.remove(live)
        live.track.extend(live.since)
        if live.track.portrait:
            self.survey.tracks.append(live.track)

    def _begin(self, face: Face, now: _Moment) -> _Live:
        walk, earlier = _Walk(place_of(face), BACK), []
        for start, end in pairwise(reversed(self._past)):
            if not self._step(walk, start, end):
                break
            earlier.append(walk.place)
        track = Track(now.index - len(earlier), range(now.index, now.index + 1))
        track.extend(reversed(earlier))
        self._live.append(live := _Live(track, _Walk(place_of(face), HOLD), since=[place_of(face)]))
        return live

    def _anchor(self, live: _Live, face: Face, now: _Moment) -> None:
        """What the following was off by is shared out over the frames since the last sighting."""
        track, place, places = live.track, place_of(face), np.array(live.since)
        error = place - places[-1]
        error[SLACK] = 0
        places += error * np.linspace(0, 1, len(places) + 1)[1:, None]
        places[:, SLACK] += abs(error[CENTRE]) / 3
        track.extend(places)
        track.seen, track.sightings = range(track.seen.start, now.index + 1), track.sightings + 1
        live.walk, live.since = _Walk(place, LONG_HOLD if track.sightings >= _KNOWN else HOLD, live.walk.own), []

    def _sight(self, live: _Live | None, face: Face, now: _Moment, pixels: np.ndarray, sure: bool) -> None:
        """Someone else in a face's place gets a track of their own, which then reaches back over the swap."""
        worthy = sure or self._eager or (live is not None and live.track.sightings + 1 >= _KNOWN)
        if worthy and (live is None or live.walk.doubted or now.time - live.named >= NAME_EVERY):
            seen = face.scaled(self._eyes.fine.scale)
            embeddings, (clarity,) = embed_with_clarity(self._models, pixels, [seen])
            if live and live.track.portrait and min(clarity, live.track.portrait.clarity) > CLEAR:
                known = {name: F.normalize(rows) for name, rows in live.track.embeddings.items()}
                if lead(self._models, known, embeddings) < -STRANGER:
                    live.walk.cut, live.walk.left, live = True, CARRY, None
            live = live or self._begin(face, now)
            track, live.named = live.track, now.time
            track.embeddings = {
                n: rows * max(clarity, 0.1) + track.embeddings.get(n, 0) for n, rows in embeddings.items()
            }
            if track.portrait is None or Portrait(clarity, 0, face.box, b"").worth > track.portrait.worth:
                track.portrait = Portrait(clarity, now.index, face.box, as_jpeg(crop(pixels, seen, 160, 0.62)))
        live = live or self._begin(face, now)
        live.track.sure |= sure
        self._anchor(live, face, now)

    def _pairs(self, faces: Sequence[Face]) -> dict[int, _Live]:
        costs = []
        for index, place in enumerate(map(place_of, faces)):
            for live in self._live:
                sides = abs(place[SIZE]), abs(live.walk.place[SIZE])
                apart = abs(place[CENTRE] - live.walk.place[CENTRE]) / max(sides)
                if not live.walk.cut and apart < 0.4 and max(sides) < 1.6 * min(sides):
                    costs.append((apart, index, live))
        pairs: dict[int, _Live] = {}
        for _, index, live in sorted(costs, key=lambda cost: cost[0]):
            if index not in pairs and live not in pairs.values():
                pairs[index] = live
        return pairs

    def _look(self, frame: av.VideoFrame, now: _Moment, fine: bool) -> None:
        faces = self._eyes.find(frame, fine) if self._seeds is None else self._seeds.get(now.index, ())
        pairs, scale = self._pairs(faces), self._eyes.fine.scale
        unseen = [live for live in self._live if not live.walk.cut and live not in pairs.values()]
        if not faces and not unseen:
            return
        pixels, boxes = self._eyes.fine(frame), [face.box for face in faces]
        for index, face in enumerate(faces):
            self._sight(pairs.get(index), face, now, pixels, not face.doubtful)
        guesses = [face_at(live.walk.place).scaled(scale) for live in unseen]
        for live, found in zip(unseen, find_near(self._models.detector, pixels, guesses), strict=True):
            if found and all(overlap(found.scaled(1 / scale).box, box)[1] < 0.5 for box in boxes):
                boxes.append(found.scaled(1 / scale).box)
                self._sight(live, found.scaled(1 / scale), now, pixels, sure=False)

    def run(self, tick: Callable[[float], None]) -> Survey:
        for frame, now, closing in ahead(self._moments()):
            tick(now.index / max(self._film.frames, now.index + 1))
            for live in list(self._live):
                if self._step(live.walk, self._past[-1], now):
                    live.since.append(live.walk.place)
                else:
                    self._end(live)
            self._past.append(now)
            opening, waited = now.cut, now.time - self._last
            slipping = any(live.walk.lost and live.track.sure and not live.walk.cut for live in self._live)
            due = opening or closing or waited >= EVERY or (slipping and waited >= EVERY / 3)
            if due := due or now.index in (self._seeds or ()):
                fine = now.time - self._last_fine >= (FINE_EVERY / 2 if opening else FINE_EVERY)
                self._last, self._last_fine = now.time, now.time if fine else self._last_fine
                self._look(frame, now, fine)
            self.survey.times.append(now.time)
            self.survey.searched.append(due)
            self.survey.cuts += [now.index] if opening and now.index else []
            if self._seeds is not None and not self._live and now.index >= max(self._seeds):
                break
        for live in list(self._live):
            self._end(live)
        self.survey.tracks.sort(key=lambda track: (track.seen.start, track.at(track.seen.start)[CENTRE].real))
        return self.survey


def search(
    film: VideoFile,
    models: ModelSet,
    tick: Callable[[float], None],
    *,
    eager: bool,
    seeds: Mapping[int, Sequence[Face]] | None = None,
) -> Survey:
    """With `seeds`, which are finds by frame, it follows only those."""
    return _Search(film, models, eager, seeds).run(tick)
