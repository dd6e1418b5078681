"""Notifications on the desktop. Where there is none, nothing happens: the page and `doctor` say the same."""

import asyncio
import html
import os
import sys
from collections.abc import Callable
from typing import Any

from photoveil_installer.extension import SOURCE

_SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


class Desktop:
    def __init__(self, on_click: Callable[[], object]) -> None:
        self._on_click = on_click
        self._notifier: Any = None

    async def notify(self, title: str, message: str) -> None:
        if os.environ.get("PHOTOVEIL_NOTIFY") == "0":
            return
        message = message.encode(errors="replace").decode()  # a file's name need not be text
        if sys.platform == "darwin":  # Its notification centre serves only a signed Python.
            await (await asyncio.create_subprocess_exec("osascript", "-e", _SCRIPT, title, message)).wait()
            return
        from desktop_notifier import DesktopNotifier, Icon

        self._notifier = self._notifier or DesktopNotifier("Photoveil", Icon(SOURCE / "icons" / "128.png"))
        message = html.escape(message, quote=False) if sys.platform == "linux" else message  # where it is markup
        await self._notifier.send(title, message, on_clicked=self._on_click)
