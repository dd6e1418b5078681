"""A browser driven without Playwright, which knows no stock Firefox, and keeps Chromium's workers from ever idling.

DevTools and WebDriver BiDi frame their messages alike.
"""

import itertools
import json
import re
import subprocess
from contextlib import contextmanager, suppress

import psutil
from websockets.sync.client import connect

from tests.daemon_process import wait_for


class Remote:
    def __init__(self, socket):
        self.socket = socket
        self.ids = itertools.count()
        self.unread = []

    def take(self, **fields):
        while True:
            for message in self.unread:
                if fields.items() <= message.items():
                    self.unread.remove(message)
                    return message
            self.unread.append(json.loads(self.socket.recv(180)))

    def call(self, method, params, **envelope):
        id = next(self.ids)
        self.socket.send(json.dumps({"id": id, "method": method, "params": params} | envelope))
        answer = self.take(id=id)
        assert "error" not in answer, answer
        return answer["result"]


@contextmanager
def launch(command, log, path=""):
    with log.open("w") as output:
        browser = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
    try:
        address = wait_for(lambda: re.search(r"listening on (ws://\S+)\n", log.read_text()))[1]
        with connect(address + path, proxy=None, max_size=None, ping_interval=None, open_timeout=60) as socket:
            yield Remote(socket)
    finally:
        for process in [*browser.children(recursive=True), browser]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        browser.wait()
