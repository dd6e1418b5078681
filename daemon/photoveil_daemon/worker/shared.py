"""A worker that several jobs use at once. Each kind has its own way to protect more than one photo."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar, cast

from photoveil.options import Options
from photoveil.report import Result
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Worker, cancellation

T = TypeVar("T")


class SharedWorker(Worker, ABC):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._lock = threading.RLock()

    def call(self, function: Callable[..., T], *args: Any, **how: Any) -> T:
        if function is engine_calls.protect:
            return cast(T, self.protect(*args, **how))
        return self.call_here(function, *args, **how)

    def call_here(self, function: Callable[..., T], *args: Any, **how: Any) -> T:
        """In this machine's process, when it is free."""
        with self._lock:
            if (cancel := how.get("cancel")) and cancel.is_set():
                raise cancellation()
            return super().call(function, *args, **how)

    @abstractmethod
    def protect(self, data: bytes, options: Options, choices: Any, *signatures: bytes, **how: Any) -> Result:
        """As `engine_calls.protect`. `how` holds the keywords of `Worker.call`."""
