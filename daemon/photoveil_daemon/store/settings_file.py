"""Reading and changing the settings file, which the CLI, the daemon and the user's editor share."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from photoveil.report import Reason
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import write_private
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Settings, complaint, validate
from photoveil_daemon.store.vault_places import load_places, note_place

Keys = tuple[str | int, ...]
_ACCEPTED_IN_A_NEW_HOME: tuple[Reason, ...] = ("retrieval_still_matches", "retrieval_unavailable")
"""So that hiding alone holds no photo. A file that does not name this setting has always meant none, and still does."""


def load_settings(home: Home) -> Settings:
    """The settings as they are now. A broken file is an error, never the defaults."""
    settings = _read(home)
    with suppress(OSError, DaemonError):  # /status and doctor tell of that file's faults
        if "vault" not in settings.model_fields_set:
            return settings.model_copy(update={"vault": load_places(home).now})
        note_place(home, settings.vault)
    return settings


def _read(home: Home) -> Settings:
    try:
        content = home.settings.read_bytes()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not home.settings.is_symlink():
            return Settings(accepted_reasons=_ACCEPTED_IN_A_NEW_HOME)
        raise _broken(home, None, f"{error.strerror}.") from None

    try:
        text = content.decode(json.detect_encoding(content))
        values = json.loads(text)
    except UnicodeDecodeError as error:
        raise _broken(home, content.count(b"\n", 0, error.start) + 1, "save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        hint = "JSON has straight quotes, doubled backslashes, no comments, and no comma after a last item."
        raise _broken(home, error.lineno, f"{error.msg.removesuffix(' at')} at column {error.colno}. {hint}") from None
    lines: dict[Keys, int] = {}
    for keys, line in _places(text):
        if keys in lines:  # JSON would quietly take the last
            raise _broken(home, line, f"{keys[-1]} is given twice.")
        lines[keys] = line
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        keys = error.errors()[0]["loc"]
        newer = keys == ("version",) and isinstance(values["version"], int) and values["version"] > 1
        while keys not in lines:
            keys = keys[:-1]
        raise _broken(
            home, lines[keys], "it was written by a newer Photoveil." if newer else complaint(error)
        ) from None


def change_settings(home: Home, change: Callable[[Settings], Mapping[str, Any]]) -> Settings:
    """Replace the keys that `change` returns for the current settings, under a lock."""
    with FileLock(home.settings.with_suffix(".lock")):
        current = load_settings(home)
        changed = validate(Settings, {**dict(current), **change(current)}, "bad_settings")
        write_private(home.settings, json.dumps(changed.model_dump(mode="json"), indent=2) + "\n")
        return load_settings(home)


def _places(text: str) -> Iterator[tuple[Keys, int]]:
    """The keys that lead to each value of sound JSON, and the value's line."""
    keys: list[Any] = []
    line = 1
    for token, key in re.findall(r'(("(?:[^"\\]|\\.)*")\s*:|"(?:[^"\\]|\\.)*"|[][{},\n]|[^][{},\s]+)', text):
        line += token.count("\n")
        if key:
            keys[-1] = json.loads(key)
        elif token in ("]", "}"):
            keys.pop()
        elif token == ",":
            keys[-1] = keys[-1] + 1 if isinstance(keys[-1], int) else None
        elif token != "\n":
            yield tuple(keys), line
            if token in ("[", "{"):
                keys.append(0 if token == "[" else None)


def _broken(home: Home, line: int | None, cause: str) -> DaemonError:
    place = f"{home.settings}, line {line}" if line else home.settings
    advice = "Nothing is protected until the file is mended. To start again from the defaults, rename it."
    return DaemonError("broken_settings", f"{place}: {cause} {advice}")
