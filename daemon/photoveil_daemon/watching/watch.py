"""One watched folder: finds its new files, waits until they rest, and feeds them to the queue one at a time."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from photoveil_daemon.api.context import Daemon
from photoveil_daemon.config.settings import Folder
from photoveil_daemon.config.settings_file import load_settings
from photoveil_daemon.errors import explain
from photoveil_daemon.files.replace import Changed, stamp_at
from photoveil_daemon.jobs.history import Entry
from photoveil_daemon.jobs.queue import Order, Outcome, Withdrawn
from photoveil_daemon.vault.in_place import Unprotected
from photoveil_daemon.watching.arrivals import Arrival, Arrivals
from photoveil_daemon.watching.file_events import FileEvents
from photoveil_daemon.watching.scan import Scan, scan
from photoveil_daemon.watching.store import Store
from photoveil_daemon.watching.watchlist import check_folder, photos_in

T = TypeVar("T")
log = logging.getLogger(__name__)

# The pause after a scan, as a multiple of its cost: 300 keeps an idle watch at a third of a percent of a core.
_PAUSE_WITH_EVENTS, _PAUSE_WITHOUT, _LEAST_PAUSE = 300, 30, 10
_SECONDS_OF_DISTRUST = 600
"""For how long a folder is polled after its events have missed something."""
_PASSING = ("file_error", "bad_store", "broken_settings", "bad_model", "out_of_memory", "unreachable")
"""Failures that may end with no change to the file: a full disk, a lock, a missing drive."""
_LONGEST_RETRY_SECONDS = 3600
_FAILED = "folder = ? AND state = 'failed'"

_Line = OrderedDict[Path, tuple[str | None, float]]
"""Files with their last stamp, and when to look again. All wait equally long, so the first is due first."""


class Watch:
    def __init__(self, daemon: Daemon, store: Store, folder: Folder) -> None:
        self._daemon, self._store, self._folder = daemon, store, folder
        self._arrivals = Arrivals(daemon.home, store, daemon.history, folder)
        self._loop = asyncio.get_running_loop()
        self._events = FileEvents(folder, lambda path: self._loop.call_soon_threadsafe(self._heard, path))
        self._fresh: _Line = OrderedDict()
        self._backlog: _Line = OrderedDict()  # what scans found; a photo saved just now goes ahead of it
        self._current: Path | None = None
        self._retry_after: dict[Path, float] = {}
        self._work, self._rescan = asyncio.Event(), asyncio.Event()
        self._missing: set[Path] = set()
        self._listening_to: tuple[int, int] | None = None
        self._deaf, self._distrust_until = False, 0.0
        self._scan_problem: dict[str, str] | None = None
        self._put_off: dict[str, str] | None = None

    @property
    def problem(self) -> dict[str, str] | None:
        return self._scan_problem or self._put_off

    @property
    def waiting(self) -> int:
        return len(self._fresh) + len(self._backlog) + bool(self._current)

    @property
    def _polling(self) -> bool:
        return self._deaf or time.monotonic() < self._distrust_until

    def rescan(self) -> None:
        self._rescan.set()

    async def run(self) -> None:
        try:
            await asyncio.gather(self._keep_scanning(), self._keep_working())
        finally:
            self._events.close()

    def _heard(self, path: Path | None) -> None:
        if path is None:
            self.rescan()
        elif path not in self._fresh:
            self._backlog.pop(path, None)
            self._fresh[path] = (None, 0.0)
            self._work.set()

    async def _keep_scanning(self) -> None:
        first, asked = True, False
        while True:
            self._rescan.clear()
            cost, problem = 0.0, None
            try:
                found = await asyncio.to_thread(self._scan)
                if first:
                    for file in await asyncio.to_thread(self._store.where, _FAILED, self._folder.path):
                        if file.code in _PASSING:
                            self._heard(file.path)
                cost, problem = found.cost, explain(found.unreadable[0]) if found.unreadable else None
                await self._take_in(found, expected=first or asked)
                first = False
            except Exception as error:
                problem, self._listening_to = explain(error), None
            if problem != self._scan_problem:
                self._scan_problem = problem
                self._daemon.events.publish("folders")
            pause = max(5 * self._folder.settle, cost * (_PAUSE_WITHOUT if self._polling else _PAUSE_WITH_EVENTS))
            least = min(pause, max(self._folder.settle, cost * _LEAST_PAUSE))
            await asyncio.sleep(least)
            asked = await _wait(self._rescan, pause - least)

    def _scan(self) -> Scan:
        home, folder, store = self._daemon.home, self._folder, self._store
        check_folder(home, load_settings(home), folder)
        if not store.knows(folder.path):  # added by hand, so nobody has said yes to its photos
            store.begin(folder.path, photos_in(folder.path, folder.out))
        status = folder.path.stat()
        if self._listening_to != (status.st_dev, status.st_ino):
            self._listening_to = (status.st_dev, status.st_ino)
            self._deaf = not self._events.start()
        return scan(store, folder)

    async def _take_in(self, found: Scan, expected: bool) -> None:
        due = time.monotonic() + self._folder.settle
        if not found.changed:
            self._put_off = None
        unheard = {
            path: (stamp, due)
            for path, stamp in found.changed.items()
            if path not in self._fresh and path not in self._backlog and path != self._current
        }
        if unheard:
            self._backlog.update(unheard)
            self._work.set()
            self._daemon.events.publish("folders")
            if not expected:
                if not self._polling:
                    self._listening_to = None  # a new observer may hear what this one missed
                self._distrust_until = time.monotonic() + _SECONDS_OF_DISTRUST
        # Gone means missing twice: a file that moves while a scan runs can escape it.
        gone, self._missing = found.gone & self._missing, found.gone
        if found.gone - gone:
            self.rescan()
        forgot = await asyncio.to_thread(self._forget, gone, found.files == 0)
        if forgot:
            self._daemon.events.publish("folders")

    def _forget(self, paths: set[Path], maybe_unmounted: bool) -> bool:
        files = [file for path in paths if (file := self._store.at(path))]
        # A result that waits may be all that is left of its photo. A drive that comes back must be left alone again.
        kept = ("existing", "restored", "dismissed") if maybe_unmounted else ()
        files = [file for file in files if not file.held and file.state not in kept]
        for file in files:
            self._arrivals.forget(file.path)
            self._retry_after.pop(file.path, None)
        return bool(files)

    async def _keep_working(self) -> None:
        while True:
            self._work.clear()
            lines = [(next(iter(line.values()))[1], line) for line in (self._fresh, self._backlog) if line]
            line = next((line for due, line in lines if due <= time.monotonic()), None)
            if line is None:
                await _wait(self._work, min(due for due, _ in lines) - time.monotonic() if lines else None)
                continue
            path, (stamp, _) = line.popitem(last=False)
            self._current = path
            try:
                await self._attend(path, stamp, line)
            except FileNotFoundError:
                pass
            except Exception as error:  # not even its failure could be noted; the next scan brings the file back
                self._put_off = explain(error)
                log.error("A watched file was put off: %s", self._put_off["message"], exc_info=error)
                self._daemon.events.publish("folders")
            finally:
                self._current = None

    async def _attend(self, path: Path, last_stamp: str | None, line: _Line) -> None:
        stamp, known = await asyncio.to_thread(lambda: (stamp_at(path), self._store.at(path)))
        if stamp is None or (known and known.stamp == stamp and known.code not in _PASSING):
            if self.waiting == 1:
                self._daemon.events.publish("folders")
            return
        try:
            if stamp != last_stamp:
                raise Changed(path)
            if arrival := await asyncio.to_thread(self._arrivals.examine, path, stamp):
                await self._protect(arrival)
        except (Changed, Withdrawn):
            if path not in self._fresh:
                line[path] = (stamp, time.monotonic() + self._folder.settle)
            return
        self._put_off = None
        self._daemon.events.publish("folders")
        known = await asyncio.to_thread(self._store.at, path)
        pause = self._retry_after.pop(path, 5 * self._folder.settle)
        if known and known.state == "failed" and known.code in _PASSING:
            self._retry_after[path] = min(2 * pause, _LONGEST_RETRY_SECONDS)
            self._loop.call_later(pause, self._heard, path)

    async def _protect(self, arrival: Arrival) -> None:
        path, photo = arrival.file.path, Unprotected(b"")

        async def read() -> bytes:
            nonlocal photo
            photo = await _unless_changed(lambda: self._arrivals.read(arrival))
            return photo.data

        async def deliver(outcome: Outcome) -> str | None:
            output = await _unless_changed(lambda: self._arrivals.deliver(arrival, photo, outcome))
            return str(output) if output else None

        entry = Entry(source="folder", name=path.name, input=str(path))
        outcome = await self._daemon.queue.run(
            Order(entry=entry, size=arrival.file.size or 0, read=read, overrides=self._folder.options, deliver=deliver)
        )
        if outcome.report.error:
            await asyncio.to_thread(self._arrivals.fail, arrival, outcome.report.error, outcome.id)
        elif not self._folder.out:
            self._daemon.events.publish("vault")


async def _unless_changed(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except Changed:
        raise Withdrawn from None


async def _wait(event: asyncio.Event, seconds: float | None) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
