"""Starting this installation's daemon at login."""

import os
import sys

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home
from photoveil_installer.autostart import AutostartError, login_item


def start_at_login(home: Home, port: int) -> None:
    if "SUDO_USER" in os.environ and hasattr(os, "geteuid") and os.geteuid() == 0:
        raise DaemonError("forbidden", "Photoveil runs as you, not as root. Run this again without sudo.")
    # -P keeps whatever folder the system starts it in off the import path.
    command = [sys.executable, "-P", "-m", "photoveil_daemon", "serve", "--no-open", "--port", str(port)]
    try:
        login_item().turn_on(command, {"PHOTOVEIL_HOME": str(home.root)})
    except AutostartError as error:
        raise DaemonError("conflict", str(error)) from None
