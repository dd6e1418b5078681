"""`photoveil protect` hands its own worker several photos at once."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
import torch

from photoveil import Options, PhotoveilError, Protector
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.side_by_side import SideBySide
from photoveil_daemon.worker.supervisor import Worker
from photoveil_daemon.worker.worker_process import progress
from tests import photos
from tests.daemon_process import wait_for

OPTIONS = Options(retrieval="keep", strength="light", seed=1, device="cpu")


@pytest.fixture
def submitted(monkeypatch):
    """Hands in photos at once, each from its thread. The worker runs here, and notes how many each call had."""
    calls = []

    def call(_, function, given, options, *choices):
        files = given if isinstance(given, list) else [given]
        calls.append(len(files))
        if b"crash" in files:
            raise DaemonError("worker_crashed", "")
        progress.set(lambda *_: None)
        return function(given, options)

    def submit(*files):
        worker = SideBySide(Home.find(), OPTIONS)
        assert worker.width >= len(files)
        with ThreadPoolExecutor(len(files)) as pool, worker._lock:  # busy until all have come
            results = [pool.submit(worker.call, engine_calls.protect, data, OPTIONS, ()).result for data in files]
            wait_for(lambda: len(worker._waiting) == len(files))
        return calls, *results

    monkeypatch.setattr(Worker, "call", call)
    return submit


def view(scale):
    return photos.saved(photos.landscape().reduce(scale))


@pytest.fixture
def threads():
    count = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(count)


def test_each_photo_gets_the_file_or_the_refusal_that_it_would_get_alone(threads, submitted):
    """On as many threads: torch picks its kernels and splits its sums by their number, which moves the last bits."""
    threads(2)
    head = photos.saved(photos.astronaut().crop((130, 20, 320, 220)))
    calls, first, text, last = submitted(head, b"Dear diary", view(4))
    among_others = first().data
    threads(1)
    assert among_others == Protector(OPTIONS).protect(head).data
    with pytest.raises(PhotoveilError) as refusal:
        text()
    assert (refusal.value.code, len(last().report.faces), calls) == ("not_an_image", 0, [3, 1])


def test_a_crash_among_several_costs_one_photo(submitted):
    calls, crash, other = submitted(b"crash", view(8))
    with pytest.raises(DaemonError):
        crash()
    assert (other().report.status, calls) == ("protected", [2, 1, 1])


def test_a_photo_that_needs_more_than_its_share_of_the_memory_is_left_to_go_alone(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1_000_000))
    progress.set(lambda *_: None)
    large, small = engine_calls.protect_several([view(2), view(8)], OPTIONS)
    assert large is None and small.report.status == "protected"
