"""A worker for a whole library: it protects several photos in one call, so that they fill the cores or a GPU."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from photoveil.options import Options
from photoveil.report import Result
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.shared import SharedWorker

_SECONDS_TO_GATHER = 0.1
"""Enough for the other photos of a group to be read, and little beside a photo's protection."""


@dataclass(eq=False)
class _Waiting:
    data: bytes
    result: Result | None = None


class SideBySide(SharedWorker):
    width = min(4 * (os.cpu_count() or 1), 16)
    """An interrupted run loses the work on so many photos."""

    def __init__(self, home: Home, options: Options) -> None:
        """Only photos with just these options go together."""
        super().__init__(home)
        self._options = options
        self._waiting: list[_Waiting] = []

    def protect(self, data: bytes, options: Options, choices: Any, **how: Any) -> Result:
        photo = _Waiting(data)
        if options == self._options and not choices:
            self._waiting.append(photo)
            time.sleep(_SECONDS_TO_GATHER)
            with self._lock:
                if photo in self._waiting:
                    self._protect_waiting(**how)
        return photo.result or self.call_here(engine_calls.protect, data, options, choices, **how)

    def _protect_waiting(self, **how: Any) -> None:
        photos = self._waiting[:]
        del self._waiting[: len(photos)]  # others may be added meanwhile
        if len(photos) > 1:
            with suppress(DaemonError):  # Each is then tried alone, so a crash still costs one photo.
                results = self.call_here(
                    engine_calls.protect_several, [each.data for each in photos], self._options, **how
                )
                for photo, result in zip(photos, results, strict=True):
                    photo.result = result
