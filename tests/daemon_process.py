"""A real daemon in its own process, on a free port, with a home of its own."""

import io
import json
import os
import subprocess
import sys
import time
from unittest.mock import patch

import requests

from photoveil_daemon.access.client import connect
from photoveil_daemon.cli import main
from photoveil_daemon.store.home import Home

EXTENSION = "chrome-extension://" + "a" * 32
METADATA_ONLY = {"faces": "keep", "retrieval": "keep"}
PHOTOVEIL = [sys.executable, "-m", "photoveil_daemon"]


def wait_for(condition, seconds=90):
    """The condition's first true value."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still not true after {seconds} s"
        time.sleep(min(0.03 + waited / 10, 0.5))  # asking takes a core from what is awaited
    return value


class DaemonProcess:
    """Unless `defaults` says otherwise it only removes metadata, which loads no model."""

    def __init__(self, folder, **settings):
        self.home = Home(folder / "home")
        self.home.root.mkdir(parents=True)
        self.home.settings.write_text(
            json.dumps(
                {"version": 2, "defaults": METADATA_ONLY, "accepted_reasons": [], "pack": False} | settings, default=str
            )
        )
        self.port = 0
        self.process = None
        self.command = PHOTOVEIL
        self.output = folder / "output.txt"
        self._opened = folder / "opened.txt"
        self._opened.touch()
        browser = folder / "browser.py"
        browser.write_text(f"import sys\nwith open({str(self._opened)!r}, 'a') as f: print(sys.argv[1], file=f)")
        self.env = os.environ | {"PHOTOVEIL_HOME": str(self.home.root), "BROWSER": f'"{sys.executable}" "{browser}" %s'}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def pid(self):
        return self.process.pid

    def start(self):
        """A restart takes the same port again."""
        with self.output.open("ab") as output:
            command = [*self.command, "serve", "--no-open", "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.env, stdout=output, stderr=output)
        wait_for(lambda: self.process.poll() is not None or connect(self.home))
        assert self.process.poll() is None, self.output.read_text()
        self.port, self.token = int(self.home.port.read_text()), self.home.token.read_text()
        return self

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def api(self, method, path, *, json=None, data=None, token=None, headers=None, stream=False, **query):
        """`path` follows /api/v1. `token=""` sends none."""
        token = self.token if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            url = f"{self.url}/api/v1{path}"
            return session.request(
                method, url, params=query, json=json, data=data, headers=headers, stream=stream, timeout=240
            )

    def configure(self, **settings):
        answer = self.api("PUT", "/settings", json=settings)
        assert answer.ok, answer.text

    def sign_in_url(self):
        return self.api("POST", "/sign-in/link").json()["url"]

    def pair(self, origin=EXTENSION):
        """A confirmed pairing's token."""
        asked = self.api("POST", "/pairings", json={"name": "Test"}, token="", headers={"Origin": origin}).json()
        assert self.api("POST", f"/pairings/{asked['id']}/confirm").ok
        return asked["token"]

    def opened(self):
        """What it has opened in the browser."""
        return self._opened.read_text().split()

    def cli(self, *args, input=""):
        command = [*PHOTOVEIL, *map(str, args)]
        return subprocess.run(command, env=self.env, input=input, capture_output=True, encoding="utf-8", timeout=240)

    def cli_here(self, *args, input=""):
        """The same without starting a Python, which costs more than most commands. The worker is still a process.

        Only that gets the faults of `env` and its settings for the hub, and two cannot run at once.
        """
        command, code = ["photoveil", *map(str, args)], 0
        streams = [io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", write_through=True) for text in (input, "", "")]
        stdin, stdout, stderr = streams
        with (
            patch.dict(os.environ, self.env),
            patch.multiple(sys, argv=command, stdin=stdin, stdout=stdout, stderr=stderr),
        ):
            try:
                main()
            except SystemExit as exit:
                code = exit.code
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())
