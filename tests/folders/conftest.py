import itertools
import os
import shutil
from contextlib import closing

import pytest

from tests.daemon_process import DaemonProcess
from tests.folders.stepped import Stepped
from tests.folders.watched import FAULTS, Watched


@pytest.fixture(scope="package")
def fault_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture
def faults(fault_folder):
    """See faults/sitecustomize.py."""
    yield fault_folder
    shutil.rmtree(fault_folder)
    fault_folder.mkdir()


@pytest.fixture(scope="package")
def make_daemon(tmp_path_factory, fault_folder):
    def make():
        daemon = DaemonProcess(tmp_path_factory.mktemp("daemon"))
        daemon.env |= {"PYTHONPATH": FAULTS, "FAULTS": str(fault_folder)}
        return daemon

    return make


@pytest.fixture(scope="package")
def shared_daemon(make_daemon):
    with make_daemon() as daemon:
        yield daemon


@pytest.fixture
def folder(shared_daemon, tmp_path):
    """Not watched until the test calls `watch`."""
    watched = Watched(shared_daemon, tmp_path)
    yield watched
    watched.unwatch()


@pytest.fixture
def own_folder(make_daemon, tmp_path):
    """With a daemon that the test may kill, and a vault of its own."""
    with make_daemon() as daemon:
        yield Watched(daemon, tmp_path)


@pytest.fixture
def cli(make_daemon):
    """The command line, with no daemon running."""
    return make_daemon().cli_here


@pytest.fixture
def bound_by_modes(tmp_path):
    (tmp_path / "probe").touch(mode=0)
    if os.access(tmp_path / "probe", os.R_OK):
        pytest.skip("needs a user whom file modes bind")


@pytest.fixture
def stepped(tmp_path, monkeypatch):
    """Cloaks, and is not watched until the test calls `watch`."""
    monkeypatch.setattr("tests.folders.drawn._numbers", itertools.count())  # the same photos, whatever ran before
    with closing(Stepped(tmp_path)) as folder:
        yield folder
