"""Where a run's photos are protected on this machine: by a running daemon's warm models, or by a worker of its own."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from photoveil.options import Options
from photoveil.report import Report, Result
from photoveil_daemon.access.client import Client
from photoveil_daemon.config.settings import Overrides
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.jobs.reports import report_from
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Worker

_TOGETHER = min(4 * (os.cpu_count() or 1), 16)
"""Photos in one call of the worker. An interrupted run loses their work."""


@dataclass(frozen=True)
class Made:
    data: bytes = field(repr=False)
    report: Report
    skipped: bool = False
    job: str | None = None
    """Set if the daemon has put it in the history."""


class RefusedByDaemon(DaemonError):
    """A failure that the history has already."""


class Engine(Protocol):
    def width(self) -> int:
        """How many photos to keep under way."""

    def submit(self, data: bytes, name: str) -> Callable[[], Made]:
        """The answer waits for the result."""


@dataclass(eq=False)
class _Submitted:
    data: bytes
    result: Result | None = None


@dataclass
class ThisMachine:
    worker: Worker
    options: Options
    background: bool
    daemon: Client | None
    asked: Overrides
    """What makes the daemon arrive at `options`."""
    _waiting: list[_Submitted] = field(default_factory=list)

    def width(self) -> int:
        only_cleans = self.options.faces == self.options.retrieval == "keep"  # which needs no torch
        return 1 if self.daemon or only_cleans else _TOGETHER

    def submit(self, data: bytes, name: str) -> Callable[[], Made]:
        self._waiting.append(photo := _Submitted(data))

        def finish() -> Made:
            if photo in self._waiting:
                self._protect_waiting()
            return Made(photo.result.data, photo.result.report) if photo.result else self._protect(data, name)

        return finish

    def _protect_waiting(self) -> None:
        photos, self._waiting = self._waiting, []
        if len(photos) > 1:
            with suppress(DaemonError):  # Each is then tried alone, so a crash still costs one photo.
                files = [photo.data for photo in photos]
                results = self.worker.call(
                    engine_calls.protect_several, files, self.options, background=self.background
                )
                for photo, result in zip(photos, results, strict=True):
                    photo.result = result

    def _protect(self, data: bytes, name: str) -> Made:
        if self.daemon:
            try:
                protected, job = self.daemon.protect(data, self.asked, name)
                return Made(protected, report_from(job), job["skipped"], job["id"])
            except DaemonError as error:
                if error.code not in ("unreachable", "busy"):
                    raise RefusedByDaemon(error.code, error.message) from None
                self.daemon = None
        result = self.worker.call(engine_calls.protect, data, self.options, background=self.background)
        return Made(result.data, result.report)
