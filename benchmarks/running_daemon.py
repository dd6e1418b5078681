"""A daemon to measure, with a temporary home."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from photoveil_daemon.access.client import Client, connect
from photoveil_daemon.store.home import Home

PHOTOVEIL = [sys.executable, "-m", "photoveil_daemon"]


@contextmanager
def temporary_home(**settings: object) -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.settings.write_text(json.dumps({"pack": False} | settings))
        yield home


@contextmanager
def running_daemon(home: Home) -> Iterator[Client]:
    command = [*PHOTOVEIL, "serve", "--no-open", "--port", "0"]
    environment = os.environ | {"PHOTOVEIL_HOME": str(home.root)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not (client := connect(home)):
                if process.poll() is not None:
                    raise SystemExit("The daemon did not start.")
                time.sleep(0.01)
            yield client
        finally:
            process.terminate()


def wait_until_warm(client: Client) -> None:
    while not (status := client.request("GET", "/status"))["device"]:
        if status["problem"]:
            raise SystemExit(status["problem"]["message"])
        time.sleep(0.2)
