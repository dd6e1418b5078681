"""A worker for a command: it takes the calls of several photos at once, so that they fill the cores or a GPU."""

import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar, cast

from photoveil.options import Options
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.gpu_record import gpu_fault
from photoveil_daemon.worker.supervisor import Worker, cancellation

T = TypeVar("T")

MOST_AT_ONCE = min(4 * (os.cpu_count() or 1), 16)
"""Results are saved in order, so this leaves the other cores work while one photo takes long."""
_NEED_NO_MODEL = (engine_calls.look_up, engine_calls.compare, engine_calls.fingerprint, engine_calls.signatures_for)
_SECONDS_TO_NOTICE_A_CANCEL = 0.1


class SideBySide(Worker):
    """Its calls are the parts of one `work_side_by_side`. One that fails or crashes there is made again alone."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._options: Options | None = None
        self._background = False
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._answers: dict[int, Future[list[Any]]] = {}
        self._follower = ThreadPoolExecutor(1)
        self._shared: Future[Any] | None = None

    def expect(self, photos: int, options: Options, *, background: bool = False) -> None:
        """A process that has started loads their models now. Photos with other options go alone."""
        self.width, self._options, self._background = max(1, min(photos, MOST_AT_ONCE)), options, background
        if photos and self.running:
            self._shared_call()

    def call(self, function: Callable[..., T], *args: Any, **how: Any) -> T:
        cancel = how.get("cancel") or threading.Event()
        shares = function in _NEED_NO_MODEL or (function is engine_calls.protect and args[1] == self._options)
        if shares and self.width > 1 and (answer := self._beside_others(function, args, cancel)):
            return cast(T, answer[0])
        with self._lock:
            if self._shared and not self._shared.done():
                self._send(("part", None))
                _wait_for_any([self._shared], cancel)
            if cancel.is_set():
                raise cancellation()
            return super().call(function, *args, **how)

    def _beside_others(self, function: Callable[..., Any], args: tuple[Any, ...], cancel: threading.Event) -> list[Any]:
        answer = Future[list[Any]]()
        with self._lock:
            if cancel.is_set():
                raise cancellation()
            shared, number = self._shared_call(), next(self._numbers)
            self._answers[number] = answer
            self._send(("part", (number, function, args)))
        try:
            _wait_for_any([answer, shared], cancel)
        finally:
            del self._answers[number]
        return answer.result() if answer.done() else []

    def _shared_call(self) -> Future[Any]:
        if not self._shared or self._shared.done():
            call = (engine_calls.work_side_by_side, (self._options, self.width), self._background)
            self._begin(call, gpu_fault(self._home))
            self._shared = self._follower.submit(self._follow, on_part=self._hand_over)
        return self._shared

    def _hand_over(self, part: tuple[int, list[Any]]) -> None:
        number, answer = part
        if waiting := self._answers.get(number):
            waiting.set_result(answer)


def _wait_for_any(futures: list[Future[Any]], cancel: threading.Event) -> None:
    while not wait(futures, _SECONDS_TO_NOTICE_A_CANCEL, FIRST_COMPLETED).done:
        if cancel.is_set():
            raise cancellation()
