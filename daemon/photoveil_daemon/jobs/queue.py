"""The one queue for uploads, folders and the API: a photo's way from its bytes to the history."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from photoveil.options import FaceChoice, Options
from photoveil.report import Report, Result
from photoveil_daemon.config.home import Home
from photoveil_daemon.config.settings import Hold, Overrides, engine_options
from photoveil_daemon.config.settings_file import load_settings
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.events import Events
from photoveil_daemon.jobs.history import Entry, History, Job
from photoveil_daemon.jobs.outputs import digest
from photoveil_daemon.jobs.reports import describe, failure
from photoveil_daemon.jobs.turns import Priority, Ticket, Turns
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Worker, cancellation

T = TypeVar("T")
log = logging.getLogger(__name__)

_PRIORITY = {"upload": Priority.USER, "page": Priority.USER, "folder": Priority.FOLDER}


class Withdrawn(Exception):
    """Raised by an order's `read` or `deliver` to take the job back, leaving nothing in the history."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    id: str
    data: bytes = field(default=b"", repr=False)
    report: Report
    hold: Hold | None = None
    skipped: bool = False


@dataclass(frozen=True, kw_only=True)
class Order:
    entry: Entry
    size: int
    """At most how many bytes `read` returns."""
    read: Callable[[], Awaitable[bytes]]
    overrides: Overrides | None = None
    choices: Sequence[FaceChoice] = ()
    deliver: Callable[[Outcome], Awaitable[str | None]] | None = None
    """Saves a result and returns where. Once begun, it is not interrupted."""


@dataclass(eq=False)
class _Live:
    order: Order
    ticket: Ticket
    options: Options | None = None
    stage: str = "waiting"
    progress: float = 0.0
    work: "asyncio.Task[Outcome] | None" = None

    def to_dict(self) -> Job:
        return self.order.entry.to_dict() | {
            "state": "running" if self.ticket.called.is_set() else "queued",
            "stage": self.stage,
            "progress": self.progress,
            "options": self.options and describe(self.options),
            "status": None,
        }


class Queue:
    def __init__(self, home: Home, history: History, events: Events) -> None:
        self._home, self._history, self._events = home, history, events
        self._live: dict[str, _Live] = {}
        self.worker = Worker(home)
        self.turns = Turns(paused=home.paused.exists())
        self.retry: Callable[[str], object] | None = None
        """Set by whoever can queue a file again, given its path."""

    def jobs(self, owner: str | None = None) -> list[Job]:
        """The unfinished jobs, in the order that they will end."""
        visible = [job for job in self._live.values() if owner in (None, job.order.entry.owner)]
        visible.sort(key=lambda job: (not job.ticket.called.is_set(), job.ticket.priority))
        return [job.to_dict() for job in visible]

    def get(self, id: str, owner: str | None = None) -> Job | None:
        job = self._live.get(id)
        return job.to_dict() if job and owner in (None, job.order.entry.owner) else None

    def cancel(self, id: str) -> bool:
        """False when it is too late."""
        job = self._live.get(id)
        return bool(job and job.work and job.work.cancel())

    def pause(self, paused: bool) -> None:
        if paused:
            self._home.paused.touch()
        else:
            self._home.paused.unlink(missing_ok=True)
        self.turns.pause(paused)
        self._events.publish("queue", "status")

    async def run(self, order: Order) -> Outcome:
        """Protect one photo. A failure is an outcome too, and cancelling the caller cancels the job."""
        id = order.entry.id
        if id in self._live:
            raise DaemonError("conflict", "Another job has this id.")
        with self.turns.ticket(_PRIORITY.get(order.entry.source, Priority.SCRIPT), order.size) as ticket:
            job = self._live[id] = _Live(order, ticket)
            self._events.publish("queue")
            try:
                return await _uninterrupted(self._finish(job, await self._attempt(job)))
            except asyncio.CancelledError:
                # A client that hung up has cancelled. A folder's file is only put off until the next start.
                if job.stage != "saving" and order.entry.source != "folder":
                    await _uninterrupted(self._finish(job, Outcome(id=id, report=failure(cancellation()))))
                raise
            finally:
                del self._live[id]
                self._events.publish("queue", "jobs")

    async def call(self, function: Callable[..., T], *args: Any, ticket: Ticket | None = None) -> T:
        """Run a module-level function in the worker, ahead of scripts and folders, and without a record."""
        with nullcontext(ticket) if ticket else self.turns.ticket(Priority.USER) as place:
            async with self.turns.turn(place):
                return await self._in_worker(function, *args)

    async def _attempt(self, job: _Live) -> Outcome:
        job.work = asyncio.create_task(self._protect(job))
        try:
            return await job.work
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if caller and caller.cancelling():
                raise
            return Outcome(id=job.order.entry.id, report=failure(cancellation()))
        except Withdrawn:
            raise
        except Exception as error:
            return _failed(job, error)

    async def _protect(self, job: _Live) -> Outcome:
        order, outputs, loop = job.order, self._history.outputs, asyncio.get_running_loop()

        def note(stage: str, progress: float) -> None:
            job.stage, job.progress = stage, progress
            loop.call_soon_threadsafe(self._events.publish, "queue")

        await job.ticket.admitted.wait()
        data = await order.read()
        job.ticket.size = len(data)
        known_as = await asyncio.to_thread(digest, data)
        async with self.turns.turn(job.ticket):
            note("starting", 0.0)
            settings = await asyncio.to_thread(load_settings, self._home)
            options = job.options = await asyncio.to_thread(engine_options, self._home, settings, order.overrides)
            earlier = None
            if not order.choices:
                earlier = await asyncio.to_thread(outputs.recall, known_as, options, settings.accepted_reasons)
            if earlier:
                result = Result(data, earlier)
            else:
                background = order.entry.source in ("folder", "cli")
                result = await self._in_worker(
                    engine_calls.protect, data, options, order.choices, progress=note, background=background
                )
        if not earlier:
            await asyncio.to_thread(
                lambda: outputs.remember(digest(result.data), options, result.report, order.choices)
            )
        hold = settings.hold(result.report, order.overrides)
        return Outcome(id=order.entry.id, data=result.data, report=result.report, hold=hold, skipped=bool(earlier))

    async def _finish(self, job: _Live, outcome: Outcome) -> Outcome:
        job.stage, job.progress = "saving", 1.0
        entry, output = replace(job.order.entry, hold=outcome.hold, skipped=outcome.skipped), None
        if job.order.deliver and outcome.report.status != "failed":
            try:
                result = await asyncio.to_thread(digest, outcome.data)
                await asyncio.to_thread(self._history.announce, result, entry, job.options, outcome.report)
                output = await job.order.deliver(outcome)
            except Withdrawn:
                raise
            except Exception as error:
                outcome = _failed(job, error)
        entry = replace(job.order.entry, output=output, hold=outcome.hold, skipped=outcome.skipped)
        try:
            await asyncio.to_thread(self._history.record, entry, job.options, outcome.report)
        except DaemonError as error:  # the photo is done, and may be saved already
            log.error("A job was not recorded: %s", error)
        return outcome

    async def _in_worker(self, function: Callable[..., T], *args: Any, **how: Any) -> T:
        cancel = threading.Event()
        call = asyncio.to_thread(lambda: self.worker.call(function, *args, cancel=cancel, **how))
        return await _uninterrupted(call, on_cancel=cancel.set)


def _failed(job: _Live, error: Exception) -> Outcome:
    report = failure(error)
    if report.error and report.error["code"] == "internal":
        log.error("A job failed", exc_info=error)
    return Outcome(id=job.order.entry.id, report=report)


async def _uninterrupted(work: Coroutine[Any, Any, T], on_cancel: Callable[[], None] = lambda: None) -> T:
    """Let `work` end before a cancellation takes effect, however often one comes."""
    task = asyncio.create_task(work)
    cancelled = False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
            on_cancel()
    if cancelled:
        raise asyncio.CancelledError from task.exception()
    return task.result()
