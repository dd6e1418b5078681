"""The one way to protect a file once, for the daemon's queue and for runs over libraries. Every call blocks."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from photoveil.options import Choice, Options
from photoveil.report import Note, Reason, Report, Result
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Content, OnDisk, digest
from photoveil_daemon.files.scratch import Scratch
from photoveil_daemon.jobs.asked import ANY_REASON, Output, outranks, part_of, record_of
from photoveil_daemon.jobs.film import Fate, Film
from photoveil_daemon.jobs.history import Entry, History
from photoveil_daemon.jobs.outputs import Outputs
from photoveil_daemon.jobs.reports import failure
from photoveil_daemon.store.settings import Hold
from photoveil_daemon.worker import engine_calls

log = logging.getLogger(__name__)

Data = TypeVar("Data", bound=Content, covariant=True)

_LEFT_AS_IT_WAS = "Photoveil had protected this picture before. That was left as it is, and not measured again."


class Withdrawn(Exception):
    """Raised while a job's file is read or saved, to take the job back and leave nothing in the history."""


@dataclass(frozen=True, kw_only=True)
class Made:
    data: Content = field(default=b"", repr=False)
    report: Report
    pictures: Sequence[bytes] = field(default=(), repr=False)
    """Of a video's original faces."""
    film: Fate | None = None
    skipped: bool = False
    """The file was our own output, and is passed on as it is."""
    earlier: str | None = None
    """The digest of our own output whose picture the file had."""
    hold: Hold | None = None
    output: Path | None = None
    """Where it was saved."""

    def with_film(self, film: Film) -> "Made":
        return replace(self, film=film.fate, report=film.told_in(self.report))


@dataclass(frozen=True)
class Work(Generic[Data]):
    """What the engine is to do."""

    data: Data = field(repr=False)
    options: Options
    choices: Sequence[Choice] = ()


Engine = Callable[[Work[bytes]], Callable[[], Result]]
"""Takes a photo on. Its answer waits for the result."""


@dataclass(frozen=True)
class Once:
    outputs: Outputs
    call: Callable[..., Any]
    """Runs a function in this machine's worker."""
    accepted: Collection[Reason] = ()
    scratch: Scratch | None = None
    """Where a video's result is made."""

    def start(
        self, asked: Work[Content], engine: Engine, always_recognise: bool = False, saved_over: Output | None = None
    ) -> Callable[[], Made]:
        """The answer waits for the result. Work that only cleans can undo nothing, so its picture is not looked up."""
        content = digest(asked.data)
        same = self.outputs.find(content)
        if same and not asked.choices and not same.unmet(asked.options, self.accepted):
            return lambda: Made(data=asked.data, report=same.report, skipped=True)
        if isinstance(asked.data, OnDisk):
            return partial(self._video, Work(asked.data, asked.options, asked.choices))
        return self._photo(
            Work(asked.data, asked.options, asked.choices), content, engine, always_recognise, saved_over
        )

    def _video(self, work: Work[OnDisk]) -> Made:
        """Nothing that is done to a video can be undone by doing it again, so it needs no fingerprint."""
        assert self.scratch
        target = self.scratch.new(len(work.data))
        try:
            made, result = self.call(engine_calls.protect_video, work.data.path, target, work.options, work.choices)
        finally:
            work.data.check_unchanged()  # or neither a result nor an error would be about this content
        record = record_of(work.options, work.choices)
        self.outputs.remember(Output(made.digest, record, result.report, work.data.digest))
        return Made(data=made, report=result.report, pictures=result.pictures)

    def _photo(
        self, asked: Work[bytes], content: str, engine: Engine, always_recognise: bool, saved_over: Output | None
    ) -> Callable[[], Made]:
        earlier, whole = None, False
        if always_recognise or not asked.options.only_cleans(asked.choices):
            earlier, whole = self.recognise(asked.data, saved_over)
        work, falls_short = asked, False
        if earlier and whole:
            work, falls_short = _sparing(earlier, asked)
        elif earlier:  # a part of it may be bare, so all is done again
            falls_short = _may_undo(earlier, asked.options)
        wait = engine(work)

        def finish() -> Made:
            result = wait()
            made, report, spared = digest(result.data), result.report, earlier if whole else None
            if spared:
                report = _told_of(spared, report, work, same_file=made == spared.digest)
            if falls_short:
                report = _with_reasons(report, ["protected_before"])
            if work.options.only_cleans(work.choices):
                self.outputs.remember(Output(made, record_of(work.options), result.report, content))
            else:
                picture = self.call(engine_calls.fingerprint, work.data, result)
                record = record_of(asked.options, asked.choices, spared)
                self.outputs.remember(Output(made, record, report, content), picture)
            return Made(data=result.data, report=report, earlier=spared.digest if spared else None)

        return finish

    def recognise(self, data: bytes, saved_over: Output | None = None) -> tuple[Output | None, bool]:
        """The output whose picture this is, and whether all of its change is still there.

        No fingerprint outlasts a crop. So an unknown picture that was `saved_over` an output counts as an edit of it.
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
        if made := self.outputs.find(kin.get("original")):  # a doubt about it then is a doubt now
            return (made if "protected_before" in made.report.reasons else None), False
        return saved_over, False


def save(
    history: History, entry: Entry, options: Options | None, made: Made, deliver: Callable[[Made], Made] | None = None
) -> Made:
    """Have `deliver` write the result, and record the job. If that cannot be written, the job has failed."""

    def entry_of(made: Made) -> Entry:
        output = str(made.output) if made.output else None
        return replace(entry, output=output, hold=made.hold, skipped=made.skipped, film=made.film)

    if deliver and made.report.status != "failed":
        try:
            history.announce(digest(made.data), entry_of(made), options, made.report)
            made = deliver(made)
        except Withdrawn:
            raise
        except Exception as error:
            made = failed(error)
    try:
        history.record(entry_of(made), options, made.report)
    except DaemonError as error:  # the photo is done, and may be saved already
        log.error("A job was not recorded: %s", error)
    return made


def failed(error: Exception) -> Made:
    report = failure(error)
    if report.error and report.error["code"] == "internal":
        log.error("A job failed", exc_info=error)
    return Made(report=report)


def _sparing(earlier: Output, asked: Work[bytes]) -> tuple[Work[bytes], bool]:
    """What can be done over our own picture without undoing it, and whether that is less than was asked."""
    subtle, unmet = earlier.subtle_action, earlier.unmet(asked.options, ANY_REASON)
    options, chosen = replace(asked.options, face=(), box=(), detail=()), asked.options.choices(asked.choices)
    if not asked.choices and "faces" not in unmet | {part_of(reason) for reason in earlier.report.reasons}:
        options = replace(options, faces="keep", people=())
    wanted = [options.faces, *(person.action for person in options.people), *(face.action for face in chosen)]
    refused = {action for action in wanted if action not in ("keep", "ignore") and not outranks(action, subtle)}
    options = replace(
        options,
        faces="keep" if options.faces in refused else options.faces,
        people=tuple(person for person in options.people if person.action not in refused),
    )
    choices = [choice for choice in chosen if choice.action not in refused]
    falls_short = bool(refused) and ("faces" in unmet or len(choices) < len(chosen))
    if earlier.hidden or (subtle != "keep" and not outranks(options.faces, subtle)):  # hiding touches the faces too
        options, falls_short = replace(options, retrieval="keep"), falls_short or "retrieval" in unmet
    return Work(asked.data, options, choices), falls_short


def _may_undo(earlier: Output, options: Options) -> bool:
    subtle, hides = earlier.subtle_action, options.retrieval == "hide"
    touched = subtle != "keep" and not outranks(options.faces, subtle) and not options.only_cleans()
    return touched or (earlier.hidden and hides)


def _told_of(earlier: Output, report: Report, work: Work[bytes], same_file: bool) -> Report:
    """The earlier figures hold only for the very same file. What failed then, and was not done again, still fails."""
    if same_file:
        return replace(earlier.report, removed_metadata=report.removed_metadata, seconds=report.seconds)
    redone = {part: getattr(work.options, part) != "keep" for part in ("faces", "retrieval", "details")}
    reasons = [reason for reason in earlier.report.reasons if not redone[part_of(reason)]]
    return _with_reasons(replace(report, notes=(Note("left_as_it_was", _LEFT_AS_IT_WAS), *report.notes)), reasons)


def _with_reasons(report: Report, reasons: Sequence[Reason]) -> Report:
    if not reasons:
        return report
    return replace(report, reasons=tuple(dict.fromkeys([*report.reasons, *reasons])))
