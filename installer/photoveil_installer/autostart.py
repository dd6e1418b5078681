"""Start a command when the user logs in, with no administrator's rights.

Turning it on or off leaves a daemon that is running alone: the page that asked may be served by it.
"""

import os
import plistlib
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

# The unit starts before the desktop, so it never learns of the display; a new unit does. The description keeps the
# sign-in link out of the journal.
_OPEN_ON_THE_DESKTOP = "systemd-run --user --quiet --collect --description=Photoveil -p KillMode=process xdg-open %s"


class AutostartError(Exception):
    """Why start at login cannot be set, in words for the user."""


class LoginItem(Protocol):
    def is_on(self) -> bool: ...
    def turn_on(self, command: Sequence[str], environment: Mapping[str, str]) -> None: ...
    def turn_off(self) -> None: ...


def _systemd_word(word: str) -> str:
    for plain, escaped in {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"}.items():
        word = word.replace(plain, escaped)
    return f'"{word}"'


@dataclass(frozen=True)
class SystemdUnit:
    """A user unit, enabled by the link that `systemctl --user enable` would make. The next login reads both."""

    folder: Path

    @property
    def unit(self) -> Path:
        return self.folder / "photoveil.service"

    @property
    def link(self) -> Path:
        return self.folder / "default.target.wants" / self.unit.name

    def is_on(self) -> bool:
        return self.link.exists()

    def turn_on(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        if not shutil.which("systemctl"):
            raise AutostartError(
                "This system has no systemd. Add `photoveil serve --no-open` to your desktop's start-up programs."
            )
        self.link.parent.mkdir(parents=True, exist_ok=True)
        variables = {"BROWSER": _OPEN_ON_THE_DESKTOP, **environment}
        assignments = " ".join(_systemd_word(f"{name}={value}") for name, value in variables.items())
        # The colon stops systemd from expanding a $ in a path.
        line = " ".join(map(_systemd_word, [f":{command[0]}", *command[1:]]))
        self.unit.write_text(
            "[Unit]\nDescription=Photoveil\nStartLimitIntervalSec=300\nStartLimitBurst=5\n\n"
            f"[Service]\nExecStart={line}\nEnvironment={assignments}\n"
            "Restart=on-failure\nRestartSec=5\nKillMode=mixed\n\n"
            "[Install]\nWantedBy=default.target\n",
            encoding="utf-8",
        )
        self.link.unlink(missing_ok=True)
        self.link.symlink_to(self.unit)

    def turn_off(self) -> None:
        self.link.unlink(missing_ok=True)
        self.unit.unlink(missing_ok=True)


@dataclass(frozen=True)
class LaunchAgent:
    folder: Path
    label = "app.photoveil.daemon"

    @property
    def plist(self) -> Path:
        return self.folder / f"{self.label}.plist"

    def is_on(self) -> bool:
        return self.plist.exists()

    def turn_on(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        agent = {
            "Label": self.label,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(environment),
            "RunAtLoad": True,
            "KeepAlive": {"Crashed": True},
            # Otherwise launchd throttles the daemon, while the user waits for an upload.
            "ProcessType": "Interactive",
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        self.plist.write_bytes(plistlib.dumps(agent))

    def turn_off(self) -> None:
        self.plist.unlink(missing_ok=True)


def grant_advice() -> str:
    """macOS gives its grant to the Terminal, or under launchd to the program itself."""
    return (
        "macOS keeps Desktop, Documents, Downloads and other drives from a program that starts at login. Allow Python "
        "when it asks, or in System Settings > Privacy & Security > Full Disk Access add "
        f"{Path(sys.executable).resolve()}. Folders under Pictures need no grant."
    )


def needs_grant(path: Path) -> bool:
    guarded = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage", "/Volumes")
    return sys.platform == "darwin" and any(path.is_relative_to(Path.home() / place) for place in guarded)


if sys.platform == "win32":
    import winreg
    from contextlib import suppress

    class RunKey:
        """A value under the user's own Run key. It holds no variables: the command gets the user's saved ones."""

        path = r"Software\Microsoft\Windows\CurrentVersion\Run"

        def is_on(self) -> bool:
            with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, self.path) as key:
                winreg.QueryValueEx(key, "Photoveil")
                return True
            return False

        def turn_on(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
            windowless = str(Path(command[0]).with_name("pythonw.exe"))
            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, self.path) as key:
                winreg.SetValueEx(
                    key, "Photoveil", 0, winreg.REG_SZ, subprocess.list2cmdline([windowless, *command[1:]])
                )

        def turn_off(self) -> None:
            with suppress(FileNotFoundError), winreg.CreateKey(winreg.HKEY_CURRENT_USER, self.path) as key:
                winreg.DeleteValue(key, "Photoveil")


def login_item() -> LoginItem:
    if sys.platform == "win32":
        return RunKey()
    if sys.platform == "darwin":
        return LaunchAgent(Path.home() / "Library" / "LaunchAgents")
    return SystemdUnit(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user")
