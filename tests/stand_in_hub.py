"""A model hub on this machine, and a cache of the test's own."""

import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

PATIENCE = 300
"""In seconds. A test may hold an answer back for as long as a slow machine needs for its other steps."""


def skip_unless_in_ci(why):
    """For a test that needs the real hub's models. CI must not pass without having run it."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, wanted = self.server, self.headers["Range"]
        repo = self.path.strip("/").partition("/resolve/")[0]
        hub.headers.append({name.lower(): value for name, value in self.headers.items()})
        hub.asked.append((repo, wanted))
        hub.open.wait(PATIENCE)
        if repo not in hub.files:
            return self.send_error(403)
        start = int(wanted.removeprefix("bytes=").rstrip("-")) if wanted and hub.ranges else 0
        content = hub.files[repo][start:]
        self.send_response(416 if not content else 206 if start else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content[: hub.breaks_after])

    def log_message(self, *_):
        pass


@contextmanager
def stand_in_hub(monkeypatch, cache):
    """Serves `files` by repository, and refuses the rest. Processes that start meanwhile use it too."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.files, hub.asked, hub.open, hub.ranges, hub.breaks_after = {}, [], threading.Event(), True, None
        hub.headers = []
        hub.open.set()
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        for variable, name, value in ("HF_ENDPOINT", "ENDPOINT", hub.url), ("HF_HUB_CACHE", "HF_HUB_CACHE", str(cache)):
            monkeypatch.setenv(variable, value)
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", str(PATIENCE))
        monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", PATIENCE)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        try:
            yield hub
        finally:
            hub.open.set()
            hub.shutdown()
