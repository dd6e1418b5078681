"""Functions for the worker to run, each standing in for something that a photo can make it do."""

import os
import time
from pathlib import Path

from photoveil_daemon.worker.worker_process import progress

IMPORT_PATH = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))


class OutOfMemoryError(RuntimeError):
    """Named as torch names it."""


def fill_the_gpu():
    raise OutOfMemoryError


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
    return "cuda", ()
