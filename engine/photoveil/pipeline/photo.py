"""The way of a photo: decode, plan, and then apply, encode and verify until nothing is left to try."""

import hashlib
import secrets
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from photoveil.errors import PhotoveilError
from photoveil.find.follow import Follower
from photoveil.find.plan import check_places, plan
from photoveil.judge.copies import measure_copy
from photoveil.judge.faces import Original
from photoveil.judge.verdict import conclude
from photoveil.media.image import Encoded, Frames, Photo, clean, decode, encode
from photoveil.options import Choice, Options
from photoveil.pipeline.draft import Draft, Progress, Run
from photoveil.protections.hiding import Hider, HidingUnavailable, load_hider
from photoveil.report import ModelReport, Note, Report, Result
from photoveil.runtime.model_set import ModelSet, load_models
from photoveil.runtime.parallel import both

_KEPT_AS_CREDIT = {"author", "copyright", "caption"}


def _seeds_of(frames: Frames, options: Options) -> tuple[int, int]:
    """A `Scene`'s two. The pixels count, so that a user's seed does not send two photos one way."""
    sample = next(iter(frames)).pixels[::8, ::8].tobytes()
    photos = int.from_bytes(hashlib.blake2b(sample + str(options.seed).encode(), digest_size=7).digest())
    if options.seed is None:
        return secrets.randbits(63), photos
    return (options.seed * 0x9E3779B1 + zlib.crc32(sample)) % 2**63, photos


def _load(options: Options) -> tuple[ModelSet, Hider | None, list[str]]:
    """The models, and warnings of those that are missing."""
    models = load_models(options)
    hider, warnings = None, list(models.warnings)
    if options.retrieval == "hide":
        try:
            hider = load_hider(None if options.index is None else Path(options.index), models.device)
        except HidingUnavailable as error:
            warnings.append(str(error))
    return models, hider, warnings


def warm(options: Options) -> tuple[ModelReport, ...]:
    models, hider, _ = _load(options)
    if hider:
        hider.turns(options.strength)
    return models.report()


def _paint(run: Run, frames: Frames, drafts: list[Draft], choices: Sequence[Choice], progress: Progress) -> bool:
    """Protect each frame in place, planning it if it has no draft yet, and say whether any pixel was touched."""
    touched, follower = False, Follower(choices)
    for frame in frames:

        def within_frame(stage: str, share: float, index: int = frame.index) -> None:
            progress(stage, (index + share) / len(frames))

        if frame.index == len(drafts):
            within_frame("finding faces", 0.05)
            if not frame.index:
                check_places(choices, frame.pixels)
            planned = plan(run.models, frame.pixels, run.options, follower.choices_in(frame.pixels), frame.index > 0)
            if len(frames) > 1:
                follower.settle(frame.pixels, planned)
            drafts.append(Draft(run, frame, planned))
        touched |= drafts[frame.index].paint(frame, within_frame)
    return touched


def _save(data: bytes, photo: Photo | None, options: Options) -> tuple[Encoded, Photo]:
    """The file, and what is read from it. Without a `photo` the pixels stay as they are in `data`."""
    if photo is None:
        file = clean(data, options.format, keep_credit=options.keep_credit)
    else:
        file = encode(photo, options.format, keep_credit=options.keep_credit)
    return file, decode(file.data)


def _attempt(
    run: Run, data: bytes, photo: Photo, drafts: list[Draft], choices: Sequence[Choice], progress: Progress
) -> tuple[Encoded, Report]:
    touched = _paint(run, photo, drafts, choices, lambda stage, share: progress(stage, 0.85 * share))
    progress("saving", 0.85)
    save = partial(_save, data, photo if touched else None, run.options)
    file, copy = both(save, lambda: list(map(Draft.measure_original, drafts)))[0]
    measured = []
    for draft, saved in zip(drafts, copy, strict=True):
        progress("checking", 0.9 + 0.1 * saved.index / len(copy))
        measured.append(draft.verify(saved))
    return file, conclude(measured)


@torch.no_grad()
def protect(data: bytes, options: Options, choices: Sequence[Choice], progress: Progress) -> Result:
    progress("reading", 0)
    photo, choices = decode(data), options.choices(choices)
    models, hider, warnings = _load(options)
    seed, photo_seed = _seeds_of(photo, options)
    run, left = Run(options, models, hider, seed, warnings.append, photo_seed), 1.0
    drafts: list[Draft] = []
    while True:

        def within_attempt(stage: str, share: float, left: float = left) -> None:
            progress(stage, 1 - left + 0.9 * left * share)

        file, report = _attempt(run, data, photo, drafts, choices, within_attempt)
        if all(draft.settled for draft in drafts):
            break
        del photo
        photo, left = decode(data), left / 10  # Decoding again spares every other photo the memory of a copy.

    if any(face.action == "anonymize" for face in report.faces):
        from photoveil.protections.replace.replace import attribute_privacy

        report = replace(report, attribute_privacy=attribute_privacy(options))
    if any(face.under_cover for face in report.faces):
        warnings.append("A cover hides part of a face that was to stay visible, as the two overlap.")
    report = replace(report, details_searched=options.details != "keep")
    report = replace(
        report,
        models=models.report(),
        notes=tuple(Note("other", w) for w in dict.fromkeys([*file.warnings, *warnings])),
    )
    return Result(file.data, replace(report, format=file.format, removed_metadata=file.removed_metadata))


@torch.no_grad()
def check(original: bytes, protected: bytes, options: Options) -> Report:
    before, after = decode(original), decode(protected)
    if len(before) != len(after):
        raise PhotoveilError("bad_option", f"The original has {len(before)} frames, but the copy has {len(after)}.")
    models, hider, warnings = _load(options)
    measured = []
    for frame, saved in zip(before, after, strict=True):
        # Whatever was done to a face, the question is the same: can it still be found?
        targets = plan(models, frame.pixels, replace(options, faces="cloak", people=()), ()).targets
        measured.append(measure_copy(Original.of(models, frame.pixels, targets), saved, hider, options))
    left = [kind for kind in after.removed_metadata if not (options.keep_credit and kind in _KEPT_AS_CREDIT)]
    if left:
        warnings.insert(0, f"The copy still holds metadata: {', '.join(left)}.")
    return replace(
        conclude(measured, metadata_left=bool(left)),
        models=models.report(),
        notes=tuple(Note("other", w) for w in warnings),
        format=after.format,
        removed_metadata=tuple(kind for kind in before.removed_metadata if kind not in after.removed_metadata),
    )
