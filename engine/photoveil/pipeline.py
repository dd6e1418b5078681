"""The way of a photo: decode, find faces, protect, encode, decode again, verify."""

import secrets
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from photoveil.actions.anonymize.replace import attribute_privacy, replace_faces
from photoveil.actions.cloak.batches import cloak_all
from photoveil.actions.cloak.wear import wear
from photoveil.actions.cover import REVERSIBLE, cover
from photoveil.errors import PhotoveilError
from photoveil.hiding import HidingUnavailable, load_hider
from photoveil.hiding.canvas import face_mask
from photoveil.imaging import Encoded, Photo, as_posted, clean, decode, encode, shrink
from photoveil.optimize.stretch import add_stretched
from photoveil.options import FaceChoice, Options
from photoveil.regions.embed import Embeddings
from photoveil.regions.plan import plan
from photoveil.report import FaceReport, ModelReport, Report, Result, RetrievalReport
from photoveil.runtime.lanes import both
from photoveil.runtime.model_set import load_models
from photoveil.verify.faces import Original, verify_faces
from photoveil.verify.verdict import Measured, conclude, quality


@contextmanager
def _refusing_when_memory_ends() -> Iterator[None]:
    try:
        with torch.no_grad():
            yield
    except (MemoryError, torch.OutOfMemoryError) as error:
        message = "There is not enough memory for this photo. Close other programs, or choose the device cpu."
        raise PhotoveilError("out_of_memory", message) from error


def _seed_of(photo: Photo, options: Options) -> int:
    """One for all of a photo's frames. The pixels count, so that a user's seed does not send two photos one way."""
    if options.seed is None:
        return secrets.randbits(63)
    return (options.seed * 0x9E3779B1 + zlib.crc32(photo.frames[0][::8, ::8].tobytes())) % 2**63


class _Run:
    """One photo's models and warnings."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.models = load_models(options)
        self.warnings = list(self.models.warnings)
        self.hider = None
        if options.retrieval == "hide":
            try:
                self.hider = load_hider(None if options.index is None else Path(options.index), self.models.device)
            except HidingUnavailable as error:
                self.warnings.append(str(error))

    def edit(
        self, photo: Photo, frame: int, original: Original, seed: int, progress: Callable[[str, float], None]
    ) -> bool:
        """Protect one frame in place, and say whether any pixel was touched."""
        options, pixels, targets = self.options, photo.frames[frame], original.targets
        replaced = [target for target in targets if target.action == "anonymize" and not target.negligible]
        cloaked = [target for target in targets if target.action == "cloak" and not target.negligible]
        between = 0.15 + 0.55 * len(replaced) / max(1, len(replaced) + len(cloaked))

        def drawn(share: float) -> None:
            progress("replacing faces", 0.15 + (between - 0.15) * share)

        def tick(share: float) -> None:
            progress("cloaking faces", between + (0.7 - between) * share)

        replace_faces(pixels, replaced, self.models, options, seed, drawn)

        cloaks = cloak_all(pixels, cloaked, self.models, options, seed, tick, self.warnings.append)
        for target, cloak in zip(cloaked, cloaks, strict=True):
            wear(pixels, target.face, cloak)

        if cloaked and options.strength == "light":
            self.warnings.append("A light cloak can pass this check and still be matched by other recognisers.")

        covered = [target for target in targets if target.action == "cover"]
        for target in covered:
            cover(photo, frame, target.face.box, options.cover)
        if covered and options.cover in REVERSIBLE:
            self.warnings.append(f"A {options.cover} can be reversed. A solid cover cannot.")

        if self.hider:
            progress("hiding from image search", 0.7)
            spare = face_mask([target.face for target in targets], pixels.shape)
            small = shrink(pixels) if targets else original.small
            change = self.hider.change(
                small, spare, strength=options.strength, seed=options.seed, original=original.small
            )
            add_stretched(pixels, change)
        return bool(replaced or cloaked or covered or self.hider)

    def measure(
        self, original: Original, unprotected: Embeddings, saved: np.ndarray, frame: int, edited: np.ndarray | None
    ) -> Measured:
        """`edited` is the frame as we gave it to the encoder, or None for a copy from elsewhere."""
        small = shrink(saved)
        posted = as_posted(small)
        painted = None if self.options.cover in REVERSIBLE else edited

        def faces() -> list[FaceReport]:
            return verify_faces(
                self.models, original, unprotected, saved, posted, frame=frame, painted=painted, search=edited is None
            )

        def retrieval() -> RetrievalReport:
            if self.hider:
                return self.hider.verify(original.small, posted)
            return RetrievalReport(verdict="kept" if self.options.retrieval == "keep" else "unavailable")

        def look() -> tuple[float | None, float | None]:
            return quality(original.small, small) if original.same_framing(saved) else (None, None)

        found, seen = both(retrieval, lambda: (faces(), look()))
        return Measured(seen[0], found, *seen[1])

    def report(self, frames: Sequence[Measured], warnings: Sequence[str] = ()) -> Report:
        warnings = tuple(dict.fromkeys([*warnings, *self.warnings]))
        return replace(conclude(frames), models=self.models.report(), warnings=warnings)


def warm(options: Options) -> tuple[ModelReport, ...]:
    return _Run(options).models.report()


@_refusing_when_memory_ends()
def protect(
    data: bytes, options: Options, choices: Sequence[FaceChoice], progress: Callable[[str, float], None]
) -> Result:
    progress("reading", 0)
    photo = decode(data)
    run = _Run(options)
    originals, touched, seed = [], False, _seed_of(photo, options)
    for frame, pixels in enumerate(photo.frames):

        def within_frame(stage: str, share: float, frame: int = frame) -> None:
            progress(stage, 0.85 * (frame + share) / len(photo.frames))

        within_frame("finding faces", 0.05)
        originals.append(Original.of(pixels, plan(run.models, pixels, options, choices)))
        touched |= run.edit(photo, frame, originals[-1], seed, within_frame)

    def save() -> tuple[Encoded, Photo]:
        if touched:
            file = encode(photo, options.format, keep_credit=options.keep_credit)
        else:
            file = clean(data, options.format, keep_credit=options.keep_credit)
        return file, decode(file.data)

    progress("saving", 0.85)
    written, unprotected = both(save, lambda: [original.unprotected(run.models) for original in originals])
    (file, copy), measured = written, []
    for frame, (original, saved) in enumerate(zip(originals, copy.frames, strict=True)):
        progress("checking", 0.9 + 0.1 * frame / len(photo.frames))
        measured.append(run.measure(original, unprotected[frame], saved, frame, photo.frames[frame]))
    report = run.report(measured, file.warnings)
    if any(face.action == "anonymize" for face in report.faces):
        report = replace(report, attribute_privacy=attribute_privacy(options))
    return Result(file.data, replace(report, format=file.format, removed_metadata=file.removed_metadata))


@_refusing_when_memory_ends()
def check(original: bytes, protected: bytes, options: Options) -> Report:
    before, after = decode(original), decode(protected)
    if len(before.frames) != len(after.frames):
        message = f"The original has {len(before.frames)} frames, but the copy has {len(after.frames)}."
        raise PhotoveilError("bad_option", message)
    run = _Run(options)
    measured = []
    for frame, (pixels, saved) in enumerate(zip(before.frames, after.frames, strict=True)):
        # Whatever was done to a face, the question is the same: does it still match?
        was = Original.of(pixels, plan(run.models, pixels, replace(options, faces="cloak", people=()), ()))
        measured.append(run.measure(was, was.unprotected(run.models), saved, frame, None))
    left = f"The copy still holds metadata: {', '.join(after.removed_metadata)}."
    return replace(
        run.report(measured, [left] if after.removed_metadata else []),
        format=after.format,
        removed_metadata=tuple(kind for kind in before.removed_metadata if kind not in after.removed_metadata),
    )
