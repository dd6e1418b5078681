"""One run over a library: a few photos in memory at a time, each saved as it ends, and none done again."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from photoveil.media.image import FORMATS
from photoveil.media.video import VIDEO_FORMATS
from photoveil.options import Options
from photoveil.report import Note, Report
from photoveil_daemon.access.client import Client
from photoveil_daemon.batch.engines import Engine
from photoveil_daemon.batch.library import Library, Photo
from photoveil_daemon.batch.replaced import warnings_on_replacing
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import OnDisk, digest, stamp_of
from photoveil_daemon.files.scratch import Scratch, check_room
from photoveil_daemon.files.walk import check_readable, located, read_content, real
from photoveil_daemon.jobs.copies import Copies, Copy, Source, name_as
from photoveil_daemon.jobs.film import Fate, film_for
from photoveil_daemon.jobs.history import Entry, History
from photoveil_daemon.jobs.once import Made, Once, Work, failed, save
from photoveil_daemon.jobs.reports import report_from
from photoveil_daemon.store.settings import Overrides
from photoveil_daemon.worker import engine_calls
from photoveil_models.downloads import can_hide

_MOST_BYTES = 1_000_000_000
"""Of photos on their way through a cluster."""
_ALONE = _MOST_BYTES + 1
"""What a video counts as, so that it has ended before the next is read."""


@dataclass(frozen=True)
class Finished:
    input: Path
    output: Path | None
    report: Report
    resumed: bool = False
    """An earlier run made this copy."""
    skipped: bool = False
    """The input is Photoveil's own output, and was copied as it is."""
    film: Fate | None = None
    film_result: "Finished | None" = None
    """Of a Live Photo: what became of its film, and the film's own result unless it was left out."""

    @property
    def parts(self) -> "list[Finished]":
        return [self, self.film_result] if self.film_result else [self]


@dataclass(frozen=True)
class _Started:
    photo: Photo
    finish: Callable[[], Finished]
    size: int = 0


@dataclass(kw_only=True)
class Batch:
    library: Library
    options: Options
    once: Once
    engine: Engine
    history: History
    copies: Copies
    daemon: Client | None
    """While it answers, its warm models do the work."""
    asked: Overrides
    """What makes the daemon arrive at `options`."""
    scratch: Scratch
    keep_dates: bool = False
    progress: Callable[[Path, str, float], None] = field(default=lambda video, stage, share: None)

    def __iter__(self) -> Iterator[Finished]:
        """In the library's order, so that a clash of names ends the same way each time."""
        started: deque[_Started] = deque()
        for photo in self.library:
            started.append(self._start(photo))
            while started and (
                self.daemon or len(started) >= self.engine.width() or sum(each.size for each in started) > _MOST_BYTES
            ):
                yield self._finish(started.popleft())
        while started:
            yield self._finish(started.popleft())

    def _start(self, photo: Photo) -> _Started:
        try:
            return self._submit(photo)
        except Exception as error:
            return _Started(photo, partial(self._failed, photo, error))

    def _finish(self, started: _Started) -> Finished:
        try:
            with self.scratch:  # videos end one at a time, and each one's files go with it
                finished = started.finish()
            if self.keep_dates and finished.output:
                os.utime(finished.output, ns=(time.time_ns(), finished.input.stat().st_mtime_ns))
        except Exception as error:
            finished = self._failed(started.photo, error)
        if not started.photo.film:
            return finished
        film = film_for(self.options, finished.report)
        result = self._finish(self._start(started.photo.film)) if film.fate == "same" else None
        report = finished.report if film.words in finished.report.warnings else film.told_in(finished.report)
        if film.fate == "left_out" and finished.output:
            report = report.with_notes(Note("other", w) for w in self._withdraw(started.photo.film))
        return replace(finished, report=report, film=film.fate, film_result=result)

    def _withdraw(self, film: Photo) -> Iterator[str]:
        """Its copy from a run with other options would lie beside the photo's, and might show what that hides."""
        for copy in self.copies.of_source(located(film.given)):
            if copy.stands_for(located(film.place)):
                try:
                    self.copies.withdraw(copy)
                    yield f"Its earlier copy, {copy.target.name}, was removed."
                except OSError as error:
                    yield f"Its earlier copy, {copy.target.name}, is still there: {error.strerror}."

    def _submit(self, photo: Photo) -> _Started:
        if photo.problem:
            raise photo.problem
        stamp, path, name = stamp_of(photo.given.stat()), real(photo.given), located(photo.given)
        if not path.is_file():
            raise DaemonError("file_error", "This is not an ordinary file.")
        earlier = [copy for copy in self.copies.of_source(name) if copy.stands_for(located(photo.place))]
        if resumed := self._resume(photo, [copy for copy in earlier if copy.source.stamp == stamp]):
            return resumed
        was = check_readable(path)
        if was in VIDEO_FORMATS:
            self.progress(photo.given, "reading", 0.0)
            self.once.call(engine_calls.admit_video, path)
        data = read_content(path, stamp)
        source = Source(name, digest(data), stamp)
        if resumed := self._resume(photo, [copy for copy in earlier if copy.source.digest == source.digest]):
            return resumed

        format = "same" if isinstance(data, OnDisk) else self.options.format
        self.library.refuse_input(photo.place if format == "same" else name_as(photo.place, format), path)
        once, by_daemon = self.once, None
        if isinstance(data, OnDisk):  # always here, from file to file: sending it would only copy the original
            check_room(len(data), self.scratch.root, located(photo.place).parent)  # before hours go into it
            call = partial(
                once.call, progress=partial(self.progress, photo.given), background=bool(self.library.folders)
            )
            once = replace(once, call=call, scratch=self.scratch)
        else:
            by_daemon = self._by_daemon(photo, data)
        entry, wait = by_daemon or (_entry(photo), once.start(Work(data, self.options), self.engine.submit))

        def finish() -> Finished:
            made = wait()
            if not made.report.error:  # the daemon has recorded what it refused
                made = made.with_film(film_for(self.options, made.report)) if photo.film else made
                made = save(self.history, entry, self.options, made, partial(self._write, photo, source, was))
            output = made.output and photo.place.with_name(made.output.name)
            return Finished(photo.given, output, made.report, skipped=made.skipped)

        return _Started(photo, finish, _ALONE if isinstance(data, OnDisk) else len(data))

    def _resume(self, photo: Photo, copies: list[Copy]) -> _Started | None:
        for copy in copies:
            output = self.history.outputs.find(copy.digest)
            if output and "retrieval_unavailable" in output.report.reasons and can_hide():
                continue  # the model has arrived since
            if output and output.answers(self.options, copy.source.digest):
                self.history.confirm(copy.digest, copy.target, copy.source.path)
                shown = photo.place.with_name(copy.target.name)
                return _Started(photo, partial(Finished, photo.given, shown, output.report, resumed=True))
        return None

    def _by_daemon(self, photo: Photo, data: bytes) -> tuple[Entry, Callable[[], Made]] | None:
        if not self.daemon:
            return None
        entry = _entry(photo)
        try:
            protected, job = self.daemon.protect(data, self.asked, photo.given.name)
            made = Made(data=protected, report=report_from(job), skipped=job["skipped"])
            entry = replace(entry, id=job["id"])
        except DaemonError as error:
            if error.code in ("unreachable", "busy"):
                self.daemon = None
                return None
            made = failed(error)
        return entry, lambda: made

    def _write(self, photo: Photo, source: Source, was: str, made: Made) -> Made:
        if made.report.video:
            self.progress(photo.given, "saving", 1.0)
        format = made.report.format or was
        keeps_name = made.report.video or (self.options.format, format) == ("same", was)
        wanted = photo.place if keeps_name else name_as(photo.place, format)
        earlier = {copy.target: copy.digest for copy in self.copies.of_source(source.path)}
        target = self.copies.write(
            source, located(wanted), made.data, lambda target: self.library.refuse_input(target, source.path)
        )
        notes = [f"{wanted.name} was taken, so this copy is {target.name}."] if target.name != wanted.name else []
        notes += warnings_on_replacing(self.history.outputs.find(earlier.get(target)), self.options, made.report)
        if not made.report.video and target.suffix.lower() not in FORMATS[format].suffixes:
            notes.append(f"This is a {FORMATS[format].title} file, though its name does not say so.")
        return replace(made, output=target, report=made.report.with_notes(Note("other", w) for w in notes))

    def _failed(self, photo: Photo, error: Exception) -> Finished:
        return Finished(photo.given, None, save(self.history, _entry(photo), self.options, failed(error)).report)


def _entry(photo: Photo) -> Entry:
    return Entry(source="cli", name=photo.given.name, input=str(located(photo.given)))
