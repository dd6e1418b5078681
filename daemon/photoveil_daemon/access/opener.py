"""Opens the daemon's page in the user's browser, signed in."""

import threading
import time
import webbrowser

from photoveil_daemon.access.tokens import Access

_LEAST_SECONDS_APART = 3


class PageOpener:
    def __init__(self, access: Access, port: int) -> None:
        self._access, self._port = access, port
        self._last = -float("inf")
        self.watching = 0
        """How many pages listen for events."""

    def link(self) -> str:
        # A fragment is never sent, so it reaches no log.
        return f"http://127.0.0.1:{self._port}/#code={self._access.new_code()}"

    def open(self) -> bool:
        if time.monotonic() - self._last < _LEAST_SECONDS_APART:
            return False
        self._last = time.monotonic()
        try:
            browser = webbrowser.get()
        except webbrowser.Error:
            return False
        # Some browsers return only when they are closed.
        threading.Thread(target=browser.open, args=(self.link(),), daemon=True).start()
        return True
