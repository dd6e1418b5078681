"""Where a run's photos are protected on this machine: by a worker of its own, several at a time."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from photoveil.options import Options
from photoveil.report import Result
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.jobs.once import Work
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Worker

_TOGETHER = min(4 * (os.cpu_count() or 1), 16)
"""Photos in one call of the worker. An interrupted run loses their work."""


class Engine(Protocol):
    def width(self) -> int:
        """How many photos to keep under way."""

    def submit(self, work: Work[bytes]) -> Callable[[], Result]:
        """The answer waits for the result."""


@dataclass(eq=False)
class _Submitted:
    data: bytes
    result: Result | None = None


@dataclass
class ThisMachine:
    worker: Worker
    options: Options
    """Photos with just these are protected side by side."""
    background: bool
    _waiting: list[_Submitted] = field(default_factory=list)

    def width(self) -> int:
        return 1 if self.options.only_cleans() else _TOGETHER

    def submit(self, work: Work[bytes]) -> Callable[[], Result]:
        photo = _Submitted(work.data)
        if work.options == self.options and not work.choices:
            self._waiting.append(photo)

        def finish() -> Result:
            if photo in self._waiting:
                self._protect_waiting()
            return photo.result or self.worker.call(
                engine_calls.protect, work.data, work.options, work.choices, background=self.background
            )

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
