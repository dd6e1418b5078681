"""A worker for a whole library: it protects several photos in one call, so that they fill the cores or a GPU."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from photoveil.options import Options
from photoveil.report import Result
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.shared import SharedWorker

T = TypeVar("T")

_SECONDS_TO_GATHER = 0.1
"""A group starts when it is full, or the worker has been idle so long: enough to save one photo and read the next."""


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
        self._last_used = 0.0

    def protect(self, data: bytes, options: Options, choices: Any, *signatures: bytes, **how: Any) -> Result:
        photo = _Waiting(data)
        if options == self._options and not choices and not signatures:
            self._waiting.append(photo)
            self._last_used = time.monotonic()
            while not self._protected_in_a_group(photo, **how):
                time.sleep(_SECONDS_TO_GATHER / 2)
        return photo.result or self.call_here(engine_calls.protect, data, options, choices, *signatures, **how)

    def call_here(self, function: Callable[..., T], *args: Any, **how: Any) -> T:
        with self._lock:
            try:
                return super().call_here(function, *args, **how)
            finally:
                self._last_used = time.monotonic()

    def _protected_in_a_group(self, photo: _Waiting, **how: Any) -> bool:
        with self._lock:
            gathered = len(self._waiting) >= self.width or time.monotonic() - self._last_used > _SECONDS_TO_GATHER
            if gathered and photo in self._waiting:
                self._protect_waiting(**how)
            return photo not in self._waiting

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
