"""Where a run's photos are protected on this machine: by a running daemon's warm models, or by a worker of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from photoveil.options import Options
from photoveil.report import Report
from photoveil_daemon import engine_calls
from photoveil_daemon.client import Client
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.reports import report_from
from photoveil_daemon.settings import Overrides
from photoveil_daemon.worker import Worker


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


@dataclass
class ThisMachine:
    worker: Worker
    options: Options
    background: bool
    daemon: Client | None
    asked: Overrides
    """What makes the daemon arrive at `options`."""

    def width(self) -> int:
        return 1

    def submit(self, data: bytes, name: str) -> Callable[[], Made]:
        return lambda: self._protect(data, name)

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
