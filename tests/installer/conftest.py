import sys

import pytest

from tests.daemon_process import DaemonProcess


@pytest.fixture
def idle(tmp_path):
    """An installation whose daemon has not been started, for a user of its own."""
    if sys.platform != "linux":
        pytest.skip("Elsewhere, start at login would be the real user's.")
    daemon = DaemonProcess(tmp_path / "it's 100% $MINE")
    daemon.env |= {"XDG_CONFIG_HOME": str(tmp_path / "config"), "HF_HUB_CACHE": str(tmp_path / "hub")}
    daemon.env.pop("SUDO_USER", None)
    daemon.unit = tmp_path / "config/systemd/user/photoveil.service"
    return daemon
