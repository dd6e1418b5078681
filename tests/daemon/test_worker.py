import os
import sys
import threading
from types import SimpleNamespace

import psutil
import pytest

from photoveil.errors import PhotoveilError
from photoveil.options import Options
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker import supervisor as supervision
from tests.daemon import faults
from tests.daemon.conftest import photo


@pytest.fixture
def worker(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", faults.IMPORT_PATH)
    with supervision.Worker(Home(tmp_path)) as worker:
        yield worker


def code_of(worker, *call, **how):
    with pytest.raises(DaemonError) as raised:
        worker.call(*call, **how)
    return raised.value.code


def test_running_out_of_memory_costs_one_job_and_frees_it_all(worker):
    for way in [faults.fill_the_gpu, faults.fill_the_memory, *[faults.be_ended_by_the_system] * (os.name == "posix")]:
        before = worker.call(os.getpid)
        assert code_of(worker, way) == "out_of_memory"
        assert worker.call(os.getpid) != before


def test_a_photo_that_cannot_fit_is_refused_from_its_header(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=0))
    with pytest.raises(PhotoveilError, match="GB of memory"):
        engine_calls.protect(photo(), Options())


def test_a_hang_costs_one_job(worker, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(supervision, "_SECONDS_OF_SILENCE", 0.3)
        assert code_of(worker, faults.hang) == "worker_crashed"
    assert worker.call(faults.chatter) == "the result"


def test_cancelling_keeps_the_models_warm_unless_the_engine_does_not_react(worker, monkeypatch):
    def cancelled(function):
        cancel = threading.Event()
        return code_of(worker, function, progress=lambda *_: cancel.set(), cancel=cancel) == "cancelled"

    before = worker.call(os.getpid)
    assert cancelled(faults.work_for_ever) and worker.call(os.getpid) == before
    monkeypatch.setattr(supervision, "_SECONDS_TO_CANCEL", 0.1)
    assert cancelled(faults.hang) and worker.call(os.getpid) != before


@pytest.mark.skipif(sys.platform != "linux" or os.nice(0) > 9, reason="needs Linux, and room below our own priority")
def test_folder_work_gives_way_and_uploads_after_it_do_not(worker):
    assert worker.call(os.nice, 0, background=True) == os.nice(0) + 10
    assert worker.call(os.nice, 0) == os.nice(0)
