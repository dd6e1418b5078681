"""On PYTHONPATH, this gives a Photoveil process the faults named by files in the folder $FAULTS."""

import errno
import os
import signal
import sys
import traceback
from pathlib import Path

FAULTS = Path(os.environ["FAULTS"])


def armed(name):
    try:
        return (FAULTS / name).read_text()
    except FileNotFoundError:
        return None


def kill():
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


def with_faults(function, writer):
    """Each sync and rename of a user's file is a step. The fault `kill` or `full` holds the number of one."""

    def step(*args):
        if sys._getframe(1).f_globals["__name__"] == writer or ".photoveil-" in str(args):
            for fault in ("kill", "full"):
                if (left := armed(fault)) is not None:
                    (FAULTS / fault).write_text(str(int(left) - 1))
                    if left == "0" and fault == "kill":
                        kill()
                    if left == "0":
                        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if function.__name__ == "replace" and Path(args[1]).name == armed("locked"):
                raise PermissionError(errno.EACCES, "The file is in use by another process")
        return function(*args)

    return step


def break_writes():
    from photoveil_daemon.files.replace import write_file

    os.fsync, os.replace = (with_faults(step, write_file.__module__) for step in (os.fsync, os.replace))


def break_daemon():
    from watchdog.observers.api import BaseObserver

    start, dispatch = BaseObserver.start, BaseObserver.dispatch_events

    def start_unless_out_of_watches(observer):
        if armed("no-watches") is not None:
            raise OSError(errno.ENOSPC, "inotify watch limit reached")
        start(observer)

    def drop_events(observer, queue):
        queue.get() if armed("no-events") is not None else dispatch(observer, queue)

    BaseObserver.start, BaseObserver.dispatch_events = start_unless_out_of_watches, drop_events

    from photoveil_daemon.store.history import History

    record = History.record
    History.record = lambda *args: record(*args) if armed("kill-before-record") is None else kill()


def break_worker():
    from dataclasses import replace

    from photoveil_daemon.worker import engine_calls

    protect = engine_calls.protect

    def protect_with_faults(data, *args):
        if data.endswith(b"crash"):
            os._exit(139)
        if (edited := armed("edit")) is not None:
            (FAULTS / "edit").unlink()
            Path(edited).write_bytes((FAULTS / "edited").read_bytes())
        result = protect(data, *args)
        if data.endswith(b"partial"):
            return replace(result, report=replace(result.report, reasons=("face_still_matches",)))
        return result

    engine_calls.protect = protect_with_faults


try:
    from photoveil_daemon.worker import worker_process

    break_writes()
    if "serve" in sys.orig_argv:
        break_daemon()
    if worker_process.__name__ in sys.orig_argv[-1]:
        break_worker()
except Exception:  # Python would go on without the faults, and the tests would pass for nothing
    traceback.print_exc()
    os._exit(70)
