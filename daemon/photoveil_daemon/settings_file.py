"""Reading and changing the settings file, which the CLI, the daemon and the user's editor share."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.home import Home, write_private
from photoveil_daemon.settings import Settings, complaint, validate


def load_settings(home: Home) -> Settings:
    """The settings as they are now. A broken file is an error, never the defaults."""
    try:
        content = home.settings.read_bytes()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not home.settings.is_symlink():
            return Settings()
        raise _broken(home, None, f"{error.strerror}.") from None

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise _broken(home, _line_of(content, [key] * count), f"{key} is given twice.")
        return dict(pairs)

    try:
        values = json.loads(content, object_pairs_hook=without_repeats)
        return Settings.model_validate(values)
    except UnicodeDecodeError as error:
        raise _broken(home, content.count(b"\n", 0, error.start) + 1, "save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise _broken(home, error.lineno, f"{error.msg} at column {error.colno}.") from None
    except ValidationError as error:
        keys = error.errors()[0]["loc"]
        newer = keys == ("version",) and isinstance(values["version"], int) and values["version"] > 1
        cause = "it was written by a newer Photoveil." if newer else complaint(error)
        raise _broken(home, _line_of(content, keys), cause) from None


def change_settings(home: Home, change: Callable[[Settings], Mapping[str, Any]]) -> Settings:
    """Replace the keys that `change` returns for the current settings, under a lock."""
    with FileLock(home.settings.with_suffix(".lock")):
        current = load_settings(home)
        changed = validate(Settings, {**dict(current), **change(current)}, "bad_settings")
        write_private(home.settings, json.dumps(changed.model_dump(mode="json"), indent=2) + "\n")
        return changed


def _line_of(content: bytes, keys: Sequence[str | int]) -> int:
    """The line of the innermost of these nested keys."""
    content = content.replace(b"\0", b"")  # lines count the same in UTF-16
    position = 0
    for key in keys:
        if isinstance(key, int):
            for _ in range(key + 1 if key != keys[-1] else 0):
                position = max(position, content.find(b'"path"', position) + 1)
        else:
            position = max(position, content.find(json.dumps(key).encode(), position) + 1)
    return content.count(b"\n", 0, position) + 1


def _broken(home: Home, line: int | None, cause: str) -> DaemonError:
    place = f"{home.settings}, line {line}" if line else home.settings
    return DaemonError("broken_settings", f"{place}: {cause} Nothing is protected until the file is mended or deleted.")
