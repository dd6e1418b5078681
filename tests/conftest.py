import gc
import os
from contextlib import ExitStack

import pytest
from hypothesis.internal.conjecture import providers

from tests.daemon_process import DaemonProcess

# The tests start hundreds of Pythons, which should not each compile the project anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PHOTOVEIL_NOTIFY"] = "0"  # the desktop is the real user's
if "PYTEST_XDIST_WORKER" in os.environ:  # a thread that waits for a core holds up all of torch's others
    os.environ.setdefault("OMP_NUM_THREADS", "1")
# Hypothesis also draws the constants of whichever modules are loaded, so a seed alone would not repeat its examples.
providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the imports make lives to the end, so the garbage collector need never go through it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    """A module's tests may leave its daemon changed, or killed, for those below them.

    With `--dist worksteal` an earlier test of that module can come next. It then gets the module's fixtures anew.
    """
    if nextitem and nextitem.path == item.path and item.session.items.index(nextitem) < item.session.items.index(item):
        item.session._setupstate.teardown_exact(item.getparent(pytest.Module).parent)


@pytest.fixture(autouse=True, scope="session")
def _never_the_users_own_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHOTOVEIL_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def start_daemon(tmp_path_factory):
    """Starts a daemon with the given settings."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(DaemonProcess(tmp_path_factory.mktemp("daemon"), **settings))


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()
