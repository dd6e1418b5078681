"""What the queue does with one file: protect it without undoing earlier work, save it and record it. Calls block."""

import logging
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from photoveil.action_table import outranks
from photoveil.options import Options, is_numbered
from photoveil.report import Note, Report, Result
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Content, OnDisk, digest
from photoveil_daemon.files.scratch import Scratch
from photoveil_daemon.jobs.already_done import (
    ANY_REASON,
    Request,
    has_outdated_verdict,
    part_of,
    subtle_action,
    work_left,
)
from photoveil_daemon.jobs.film import FilmDecision
from photoveil_daemon.store.history import Entry, FilmFate, History
from photoveil_daemon.store.history.outputs import Output, Outputs
from photoveil_daemon.store.reports import comparable, failure
from photoveil_daemon.store.settings import Hold
from photoveil_daemon.worker import engine_calls

log = logging.getLogger(__name__)


_LEFT_AS_IT_WAS = Note(
    "left_as_it_was", "Photoveil had protected this picture before. That was left as it is, and not measured again."
)
_OLDER_METHOD = Note(
    "older_method",
    "An older Photoveil made it, which let faces pass that a face search can find. Protect the original again.",
)


class Withdrawn(Exception):
    """Raised while a job's file is read or saved, to take the job back and leave nothing in the history."""


@dataclass(frozen=True, kw_only=True)
class JobResult:
    data: Content = field(default=b"", repr=False)
    report: Report
    source: str = ""
    """The digest of the file that was protected."""
    pictures: Sequence[bytes] = field(default=(), repr=False)
    """Of a video's original faces."""
    film: FilmFate | None = None
    skipped: bool = False
    """The file was our own output, and is passed on as it is."""
    earlier: str | None = None
    """The digest of our own output whose picture the file had."""
    hold: Hold | None = None
    output: Path | None = None
    """Where it was saved."""

    def with_film(self, film: FilmDecision) -> "JobResult":
        return replace(self, film=film.fate, report=film.added_to(self.report))


@dataclass(frozen=True)
class FileProtector:
    outputs: Outputs
    call: Callable[..., Any]
    """Runs a function in a worker."""
    scratch: Scratch | None = None
    """Where a video's result is made."""
    defer: Callable[[Callable[[], None]], object] = operator.call
    """Is handed the work that the result need not wait for. That has to be done before another photo is looked up."""

    def protect(
        self, data: Content, request: Request, always_recognise: bool = False, saved_over: Output | None = None
    ) -> JobResult:
        """Work that only cleans can undo nothing, so its picture is looked up only with `always_recognise`."""
        if (same := self.outputs.find(request.source)) and not work_left(same, request):
            return JobResult(data=data, report=same.report, source=request.source, skipped=True)
        if isinstance(data, OnDisk):
            return self._video(data, request)
        recognises = always_recognise or not request.options.only_cleans(request.choices)
        earlier, whole = self.recognise(data, saved_over) if recognises else (None, False)
        return self._photo(data, request, earlier, whole)

    def _video(self, video: OnDisk, request: Request) -> JobResult:
        """Nothing that is done to a video can be undone by doing it again, so it needs no fingerprint."""
        assert self.scratch
        target = self.scratch.new(len(video))
        try:
            saved, result = self.call(engine_calls.protect_video, video.path, target, request.options, request.choices)
        finally:
            video.check_unchanged()  # or neither a result nor an error would be about this content
        self.outputs.remember(_output(saved.digest, request, result.report))
        return JobResult(data=saved, report=result.report, source=request.source, pictures=result.pictures)

    def _photo(self, data: bytes, request: Request, earlier: Output | None, whole: bool) -> JobResult:
        base = earlier if whole else None
        if base:
            reduced, falls_short = _without_undoing(base, request)
        else:  # a part of an edited output may be bare, so all is done again but the faces that are known as ours
            reduced, falls_short = request, bool(earlier and _may_undo(earlier, request.options))
        result = self._sparing_our_faces(data, reduced)
        saved, report = digest(result.data), result.report
        if base:
            report = _with_earlier_findings(base, report, reduced.options, same_file=saved == base.digest)
        if falls_short:
            report = report.with_reasons(["protected_before"])
        if reduced.options.only_cleans(reduced.choices):
            self.outputs.remember(_output(saved, replace(reduced, choices=()), result.report, base))
        else:
            # Over earlier work the real face is not at hand, so a signature could not be kept from matching it.
            signature = None if falls_short else result.signature
            self.outputs.remember(_output(saved, request, report, base), signature)
            self.defer(partial(self._remember_picture, saved, data, result))
        return JobResult(data=result.data, report=report, source=request.source, earlier=base.digest if base else None)

    def _remember_picture(self, saved: str, original: bytes, result: Result) -> None:
        if picture := self.call(engine_calls.fingerprint, original, result):
            self.outputs.remember_picture(saved, *picture)

    def _sparing_our_faces(self, data: bytes, request: Request) -> Result:
        """Few photos show a face that we have changed, so each is first protected as new, and its faces looked up then.

        That way a photo's faces are found once, and a worker or a cluster is sent no signature but that photo's own.
        """
        work = partial(self.call, engine_calls.protect, data, request.options, request.choices)
        result: Result = work()
        may_be_ours = result.embeddings and self.outputs.any_faces()
        faces = result.embeddings, result.patches
        known = self.call(engine_calls.signatures_for, self.outputs.home, *faces) if may_be_ours else ()
        # In a crowd some face comes near a signature by chance, and asking costs less than cloaking them all again.
        heeded = known and self.call(engine_calls.heeds, data, request.options, request.choices, known)
        return work(*known) if heeded else result

    def recognise(self, data: bytes, saved_over: Output | None = None) -> tuple[Output | None, bool]:
        """The output whose picture this is, and whether all of its change is still there.

        Only its faces tell a crop. So an unknown picture that was `saved_over` an output counts as an edit of it.
        """
        if not self.outputs.any_changed():
            return None, False
        if same := self.outputs.find(digest(data), changed=True):
            return same, True
        cleaned, keys = self.call(engine_calls.look_up, data)
        if tagged := self.outputs.find(cleaned, changed=True):
            return tagged, True
        candidates = self.outputs.pictures(keys)
        kinships = self.call(engine_calls.compare, data, list(candidates.values())) if candidates else []
        kin = {kinship: name for name, kinship in reversed(list(zip(candidates, kinships, strict=True)))}
        if name := kin.get("output") or kin.get("edited"):
            return self.outputs.find(name), "output" in kin
        if output := self.outputs.find(kin.get("original")):  # a doubt about it then is a doubt now
            return (output if "protected_before" in output.report.reasons else None), False
        return saved_over, False


def save(
    history: History,
    entry: Entry,
    options: Options | None,
    result: JobResult,
    deliver: Callable[[JobResult], JobResult] | None = None,
) -> JobResult:
    """Have `deliver` write the result, and record the job. If that cannot be written, the job has failed."""

    def entry_of(result: JobResult) -> Entry:
        output = str(result.output) if result.output else None
        return replace(entry, output=output, hold=result.hold, skipped=result.skipped, film=result.film)

    if deliver and result.report.status != "failed":
        try:
            history.announce(digest(result.data), entry_of(result), options, result.report)
            result = deliver(result)
        except Withdrawn:
            raise
        except Exception as error:
            result = failed(error)
    try:
        history.record(entry_of(result), options, result.report)
    except DaemonError as error:  # the photo is done, and may be saved already
        log.error("A job was not recorded: %s", error)
    return result


def failed(error: Exception) -> JobResult:
    report = failure(error)
    if report.error and report.error["code"] == "internal":
        log.error("A job failed", exc_info=error)
    return JobResult(report=report)


def _output(saved: str, request: Request, report: Report, base: Output | None = None) -> Output:
    """`base` is the earlier output whose picture it was made from."""
    output = Output(
        saved, comparable(request.options), report, request.source, bool(request.choices) or request.keeps_choices
    )
    if base is None:
        return output
    return replace(output, made_over=True, inherited_action=subtle_action(base), inherited_hiding=base.hidden)


def _without_undoing(earlier: Output, request: Request) -> tuple[Request, bool]:
    """What can be done over our own picture without undoing it, and whether that is less than was asked."""
    subtle, left = subtle_action(earlier), work_left(earlier, replace(request, choices=(), accepted=ANY_REASON))
    numbered, chosen = request.options.numbered_faces(), request.options.choices(request.choices)
    options = replace(request.options, face=tuple(filter(is_numbered, request.options.face)), box=(), detail=())
    if not request.choices and "faces" not in left | {part_of(reason) for reason in earlier.report.reasons}:
        options = replace(options, faces="keep", children="keep", people=())
    refused = {each for each in options.actions(chosen) - {"keep", "ignore"} if not outranks(each, subtle)}
    options = replace(
        options,
        faces="keep" if options.faces in refused else options.faces,
        children="keep" if options.children in refused else options.children,
        people=tuple(person for person in options.people if person.action not in refused),
        face=tuple(written for written, each in zip(options.face, numbered, strict=True) if each.action not in refused),
    )
    choices = [choice for choice in chosen if choice.action not in refused]
    falls_short = bool(refused) and ("faces" in left or len(choices) + len(options.face) < len(chosen) + len(numbered))
    if earlier.hidden or (subtle != "keep" and not outranks(options.faces, subtle)):
        falls_short |= "retrieval" in left and options.retrieval == "hide"
        options = replace(options, retrieval="keep")
    return replace(request, options=options, choices=choices), falls_short


def _may_undo(earlier: Output, options: Options) -> bool:
    subtle, hides = subtle_action(earlier), options.retrieval != "keep"
    touched = subtle != "keep" and not outranks(options.faces, subtle) and not options.only_cleans()
    return touched or (earlier.hidden and hides)


def _with_earlier_findings(earlier: Output, report: Report, options: Options, same_file: bool) -> Report:
    """The earlier figures hold only for the very same file. What failed then, and was not done again, still fails."""
    outdated = has_outdated_verdict(earlier.report)
    if same_file and not outdated:
        return replace(earlier.report, removed_metadata=report.removed_metadata, seconds=report.seconds)
    redone = {part for part in ("faces", "retrieval", "details") if getattr(options, part) != "keep"}
    notes = (_LEFT_AS_IT_WAS, *[_OLDER_METHOD] * (outdated and "faces" not in redone), *report.notes)
    return replace(report, notes=notes).with_reasons(
        each for each in earlier.report.reasons if part_of(each) not in redone
    )
