"""The one queue for uploads, folders and the API: a file's way from its bytes to the history."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from photoveil.options import Choice, Options
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.events import Events
from photoveil_daemon.files.replace import Changed, Content, OnDisk, digest
from photoveil_daemon.files.scratch import Scratch
from photoveil_daemon.jobs.asked import Output
from photoveil_daemon.jobs.film import film_for
from photoveil_daemon.jobs.history import Entry, History, Job
from photoveil_daemon.jobs.once import Made, Once, Withdrawn, Work, failed, save
from photoveil_daemon.jobs.reports import describe
from photoveil_daemon.jobs.track_pictures import TrackPictures
from photoveil_daemon.jobs.turns import Priority, Ticket, Turns
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Overrides, engine_options
from photoveil_daemon.store.settings_file import load_settings
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Progress, Worker, cancellation

T = TypeVar("T")

_PRIORITY = {"upload": Priority.USER, "page": Priority.USER, "folder": Priority.FOLDER}
_SECONDS_FOR_THE_NEXT_VIDEO = 30


@dataclass(frozen=True, kw_only=True)
class Order:
    entry: Entry
    size: int
    """At most how many bytes `read` holds in memory."""
    read: Callable[[], Awaitable[Content]]
    scratch: Scratch | None = None
    """Where a video's result is made."""
    live: bool = False
    """It is the photo of a Live Photo."""
    overrides: Overrides | None = None
    choices: Sequence[Choice] = ()
    at_least: Sequence[Output] = ()
    """Outputs whose place the result takes, and which it must be no weaker than."""
    saved_over: Output | None = None
    """The output that had the file's name until now."""
    deliver: Callable[[Made], Made] | None = None
    """Saves a result, in a thread. Once begun, it is not interrupted."""


@dataclass(eq=False)
class _Live:
    order: Order
    ticket: Ticket
    options: Options | None = None
    stage: str = "waiting"
    progress: float = 0.0
    work: "asyncio.Task[Made] | None" = None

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
        self.video_workers = {priority: Worker(home) for priority in Priority}
        self._resting: dict[Priority, asyncio.TimerHandle] = {}
        self.pictures = TrackPictures()
        self.before_job: Callable[[Order, Progress], Awaitable[None]] | None = None
        """What a job waits for before it asks for its turn, such as a model's download."""
        self.turns = Turns(paused=home.paused.exists())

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

    def note(self, id: str, stage: str, progress: float) -> None:
        """How far a job is. For the event loop only."""
        if (job := self._live.get(id)) and (stage, round(progress, 3)) != (job.stage, round(job.progress, 3)):
            job.stage, job.progress = stage, progress
            self._events.publish("queue")

    def stop_workers(self) -> None:
        for worker in self.worker, *self.video_workers.values():
            worker.stop()

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Scratch]:
        """Deleting a large file takes a while, so a thread does it."""
        scratch = Scratch(self._home.scratch)
        try:
            yield scratch
        finally:
            if scratch.used:
                await _uninterrupted(asyncio.to_thread(scratch.close))

    def pause(self, paused: bool) -> None:
        if paused:
            self._home.paused.touch()
        else:
            self._home.paused.unlink(missing_ok=True)
        self.turns.pause(paused)
        self._events.publish("queue", "status", "folders")

    async def run(self, order: Order) -> Made:
        """Protect one photo or video. A failure is an answer too, and cancelling the caller cancels the job."""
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
                    await _uninterrupted(self._finish(job, failed(cancellation())))
                raise
            finally:
                del self._live[id]
                self._events.publish("queue", "jobs")

    async def call(self, function: Callable[..., T], *args: Any, ticket: Ticket | None = None) -> T:
        """Run a module-level function in the worker, ahead of scripts and folders, and without a record."""
        with nullcontext(ticket) if ticket else self.turns.ticket(Priority.USER) as place:
            async with self.turns.turn(place):
                return await _cancellable(lambda cancel: self.worker.call(function, *args, cancel=cancel))

    async def _attempt(self, job: _Live) -> Made:
        job.work = asyncio.create_task(self._protect(job))
        try:
            return await job.work
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if caller and caller.cancelling():
                raise
            return failed(cancellation())
        except Withdrawn:
            raise
        except Exception as error:
            if isinstance(error, Changed) and job.order.entry.source == "folder":
                raise Withdrawn from None
            return failed(error)

    async def _protect(self, job: _Live) -> Made:
        loop = asyncio.get_running_loop()

        def note(stage: str, progress: float) -> None:
            job.stage, job.progress = stage, progress
            loop.call_soon_threadsafe(self._events.publish, "queue")

        await job.ticket.admitted.wait()
        data = await job.order.read()
        if isinstance(data, OnDisk):
            job.ticket.size, job.ticket.video = 0, True
            note("waiting", 0.0)
            async with self._video_turn(job.ticket):
                note("starting", 0.0)
                made = await _cancellable(partial(self._make, job, data, note))
            self.pictures.keep(job.order.entry.id, made.pictures)
            return made
        job.ticket.size = len(data)
        if self.before_job:
            await self.before_job(job.order, note)
        async with self.turns.turn(job.ticket):
            note("starting", 0.0)
            return await _cancellable(partial(self._make, job, data, note))

    @asynccontextmanager
    async def _video_turn(self, ticket: Ticket) -> AsyncIterator[None]:
        """Its worker ends, and gives back its memory, unless another video follows soon."""
        lane = ticket.priority
        async with self.turns.turn(ticket):
            if resting := self._resting.pop(lane, None):
                resting.cancel()
            try:
                yield
            finally:
                stop = self.video_workers[lane].stop
                self._resting[lane] = asyncio.get_running_loop().call_later(_SECONDS_FOR_THE_NEXT_VIDEO, stop)

    def _make(self, job: _Live, data: Content, progress: Progress, cancel: threading.Event) -> Made:
        order, settings = job.order, load_settings(self._home)
        options = engine_options(self._home, settings, order.overrides)
        for output in order.at_least:
            options = output.at_least(options, digest(data))
        job.options, source = options, order.entry.source
        worker = self.video_workers[job.ticket.priority] if job.ticket.video else self.worker

        def follow(stage: str, share: float) -> None:
            if isinstance(data, OnDisk) and not data.unchanged:
                cancel.set()  # or hours might go into a video that was edited or deleted
            progress(stage, share)

        call = partial(worker.call, progress=follow, cancel=cancel, background=source in ("folder", "cli"))
        made = Once(self._history.outputs, call, settings.accepted(order.overrides), order.scratch).start(
            Work(data, options, order.choices),
            lambda work: partial(call, engine_calls.protect, work.data, work.options, work.choices),
            always_recognise=source == "folder",  # or the vault would take our own picture for an original
            saved_over=order.saved_over,
        )()
        if order.live and not made.report.video:
            made = made.with_film(film_for(options, made.report))
        return replace(made, hold=settings.hold(made.report, order.overrides))

    async def _finish(self, job: _Live, made: Made) -> Made:
        job.stage, job.progress = "saving", 1.0
        return await asyncio.to_thread(save, self._history, job.order.entry, job.options, made, job.order.deliver)


async def _cancellable(work: Callable[[threading.Event], T]) -> T:
    cancel = threading.Event()
    return await _uninterrupted(asyncio.to_thread(work, cancel), on_cancel=cancel.set)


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
