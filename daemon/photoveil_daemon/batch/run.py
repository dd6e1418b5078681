"""One run over a library: a few photos in memory at a time, each saved as it ends, and none done again."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from photoveil.imaging import FORMATS
from photoveil.options import Options
from photoveil.report import Reason, Report
from photoveil_daemon.batch.engines import Engine, Made, RefusedByDaemon
from photoveil_daemon.batch.library import Library, Photo
from photoveil_daemon.config.settings import Settings
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import read_file, stamp_of
from photoveil_daemon.files.walk import check_readable, located, real
from photoveil_daemon.jobs.copies import Copies, Copy, Source, name_as, recipe_of
from photoveil_daemon.jobs.history import Entry, History
from photoveil_daemon.jobs.outputs import digest
from photoveil_daemon.jobs.reports import failure

_MOST_BYTES = 1_000_000_000
"""Of photos on their way through a cluster."""


@dataclass(frozen=True)
class Finished:
    input: Path
    output: Path | None
    report: Report
    resumed: bool = False
    """An earlier run made this copy."""
    skipped: bool = False
    """The input is Photoveil's own output, and was copied as it is."""


@dataclass(frozen=True)
class _Started:
    photo: Photo
    finish: Callable[[], Finished]
    size: int = 0


class Batch:
    def __init__(
        self, library: Library, settings: Settings, options: Options, engine: Engine, history: History, copies: Copies
    ) -> None:
        self._library, self._settings, self._options = library, settings, options
        self._engine, self._history, self._copies = engine, history, copies
        self._recipe = recipe_of(options, Path())

    def __iter__(self) -> Iterator[Finished]:
        """In the library's order, so that a clash of names ends the same way each time."""
        started: deque[_Started] = deque()
        for photo in self._library:
            started.append(self._start(photo))
            while len(started) >= self._engine.width() or sum(each.size for each in started) > _MOST_BYTES:
                yield self._finish(started.popleft())
        while started:
            yield self._finish(started.popleft())

    def _start(self, photo: Photo) -> _Started:
        try:
            return self._submit(photo)
        except Exception as error:
            report = failure(error)
            return _Started(photo, lambda: self._failed(photo, report))

    def _finish(self, started: _Started) -> Finished:
        try:
            return started.finish()
        except Exception as error:
            return self._failed(started.photo, failure(error), recorded=isinstance(error, RefusedByDaemon))

    def _submit(self, photo: Photo) -> _Started:
        if photo.problem:
            raise photo.problem
        stamp, path = stamp_of(photo.given.stat()), real(photo.given)
        if not path.is_file():
            raise DaemonError("file_error", "This is not an ordinary file.")
        recipe = digest(self._recipe.encode() + bytes(located(photo.place)))
        earlier = self._copies.of_path(located(photo.given), recipe)
        if earlier and earlier.source.stamp == stamp and (resumed := self._resume(photo, earlier)):
            return resumed
        was = check_readable(path)
        data = read_file(path, stamp)
        source = Source(located(photo.given), digest(data), stamp, recipe)
        if earlier and earlier.source.digest == source.digest and (resumed := self._resume(photo, earlier)):
            return resumed

        asked = self._options.format
        self._library.refuse_input(photo.place if asked == "same" else name_as(photo.place, asked), path)
        own = self._history.outputs.recall(source.digest, self._options, self._settings.accepted_reasons)
        made = (lambda: Made(data, own, skipped=True)) if own else self._engine.submit(data, photo.given.name)
        return _Started(photo, lambda: self._save(photo, source, was, made()), len(data))

    def _resume(self, photo: Photo, copy: Copy) -> _Started | None:
        report = self._history.outputs.recall(copy.digest, self._options, get_args(Reason))
        if report is None:
            return None
        self._history.confirm(copy.digest, copy.target, copy.source.path)
        return _Started(photo, lambda: Finished(photo.given, photo.place.with_name(copy.target.name), report, True))

    def _save(self, photo: Photo, source: Source, was: str, made: Made) -> Finished:
        report, format = made.report, made.report.format or was
        entry, result = replace(_entry(photo), skipped=made.skipped), digest(made.data)
        if not made.job:
            if not made.skipped:
                self._history.outputs.remember(result, self._options, report)
            self._history.announce(result, entry, self._options, report)
        wanted = photo.place if (self._options.format, format) == ("same", was) else name_as(photo.place, format)
        target = self._copies.write(
            source, located(wanted), made.data, lambda target: self._library.refuse_input(target, source.path)
        )
        notes = [f"{wanted.name} was taken, so this copy is {target.name}."] if target.name != wanted.name else []
        if target.suffix.lower() not in FORMATS[format].suffixes:
            notes.append(f"This is a {FORMATS[format].title} file, though its name does not say so.")
        report = replace(report, warnings=(*report.warnings, *notes))
        if made.job:
            self._history.amend(made.job, input=str(source.path), output=str(target))
        else:
            self._history.record(replace(entry, output=str(target)), self._options, report)
        return Finished(photo.given, wanted.with_name(target.name), report, skipped=made.skipped)

    def _failed(self, photo: Photo, report: Report, recorded: bool = False) -> Finished:
        if not recorded:
            self._history.record(_entry(photo), self._options, report)
        return Finished(photo.given, None, report)


def _entry(photo: Photo) -> Entry:
    return Entry(source="cli", name=photo.given.name, input=str(located(photo.given)))
