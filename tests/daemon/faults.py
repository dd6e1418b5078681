"""Functions for the worker to run, each standing in for something that a photo can make it do."""

import os
import signal
import time
from pathlib import Path

from photoveil.runtime.gpu_fault import gpu
from photoveil_daemon.worker.worker_process import progress

IMPORT_PATH = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))


class OutOfMemoryError(RuntimeError):
    """Named as torch names it."""


def fill_the_gpu():
    raise OutOfMemoryError


def fill_the_memory():
    raise RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 4000000000 bytes.")


def be_ended_by_the_system():
    os.kill(os.getpid(), signal.SIGKILL)


def hang():
    progress.get()("hanging", 0)
    time.sleep(3600)


def work_for_ever():
    while True:
        progress.get()("cloak", 0.5)
        time.sleep(0.01)


def chatter():
    print("a library's banner", flush=True)
    return "the result"


def warm_on_a_gpu(options):
    gpu.on_use("cuda")
    return "cuda", ()
