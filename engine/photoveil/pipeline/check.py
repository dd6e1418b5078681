"""Measure any copy of a photo against its original."""

from collections.abc import Iterable

from photoveil.errors import PhotoveilError
from photoveil.judge.copies import faces_in, judge_copy
from photoveil.judge.verdict import conclude
from photoveil.media.image import decode
from photoveil.options import Options
from photoveil.pipeline.loading import hider_for
from photoveil.report import Note, Report
from photoveil.runtime.model_set import load_models


def check(original: bytes, protected: bytes, against: Iterable[bytes], options: Options) -> Report:
    before, after = decode(original), decode(protected)
    if len(before) != len(after):
        raise PhotoveilError("bad_option", f"The original has {len(before)} frames, but the copy has {len(after)}.")
    left = [kind for kind in after.removed_metadata if not (options.keep_credit and kind in after.credit)]
    notes = [Note("metadata_left", f"The copy still holds metadata: {', '.join(left)}.")] if left else []
    models, hider = load_models(options, cloaks=True), hider_for(options, notes, to_hide=False)
    others = [faces_in(models, decode(data).frames[0]) for data in against]
    judged = [
        judge_copy(models, hider, options, *pair, others, notes.append) for pair in zip(before, after, strict=True)
    ]
    of_the_file = Report(
        reasons=("metadata_left",) if left else (),
        models=models.report(),
        notes=tuple(dict.fromkeys((*notes, *models.notes))),
        format=after.format,
        removed_metadata=tuple(kind for kind in before.removed_metadata if kind not in after.removed_metadata),
    )
    return conclude(of_the_file, [face for faces, _ in judged for face in faces], [scores for _, scores in judged])
