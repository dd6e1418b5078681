"""The inside of the worker: runs the calls that arrive on standard input, and ends when that closes."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, Any

from photoveil.media.image.limits import refusing_when_memory_ends
from photoveil.runtime.gpu_fault import gpu
from photoveil_daemon.errors import explain
from photoveil_daemon.files.scratch import sweep_scratch
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker.supervisor import Progress, cancellation
from photoveil_models import downloads

_SECONDS_FOR_THE_PARENT_TO_DIE = 0.5

progress: ContextVar[Progress] = ContextVar("progress")
"""How the running call reports. Calling it raises once the call is cancelled."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    downloads.on_demand = False
    # Move the pipes out of reach of libraries that print or read.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threads = {False: ThreadPoolExecutor(1), True: ThreadPoolExecutor(1, initializer=_give_way)}
    cancel = threading.Event()
    try:
        while True:
            match pickle.load(calls):
                case "cancel":
                    cancel.set()
                case function, args, background, fault:
                    gpu.fault = fault
                    cancel = threading.Event()
                    threads[background].submit(_run, function, args, cancel, replies)
                    del args  # an original stays in memory no longer than its job
    except EOFError:  # the parent was killed, and may have left an uploaded video behind
        sweep_scratch(Home(Path(os.environ["PHOTOVEIL_HOME"])).scratch, _SECONDS_FOR_THE_PARENT_TO_DIE)
    except MemoryError as error:  # the file itself did not fit
        replies.write(pickle.dumps(("error", explain(error))))
        replies.flush()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # at once, even in mid-photo: nobody is left to take the result


def _run(function: Callable[..., Any], args: tuple[Any, ...], cancel: threading.Event, replies: IO[bytes]) -> None:
    def reply(kind: str, value: object) -> None:
        replies.write(pickle.dumps((kind, value)))
        replies.flush()

    def report(stage: str, fraction: float) -> None:
        if cancel.is_set():
            raise cancellation()
        reply("progress", (stage, float(fraction)))

    progress.set(report)
    gpu.on_use, gpu.on_fault = partial(reply, "gpu"), partial(reply, "gpu_fault")
    try:
        with refusing_when_memory_ends():
            reply("result", function(*args))
    except BaseException as error:
        explained = explain(error)
        if explained["code"] == "internal":
            traceback.print_exc()
        reply("error", explained)


def _give_way() -> None:
    """A process cannot take back its priority, so background work gets a thread, whose own threads inherit this."""
    if sys.platform == "linux":
        os.nice(10)  # on Linux it applies to the calling thread
