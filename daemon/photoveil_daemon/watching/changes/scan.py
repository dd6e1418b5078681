"""Comparing a whole folder with what is known of it."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from photoveil_daemon.files.replace import stamp_at, stamp_of
from photoveil_daemon.files.walk import walk
from photoveil_daemon.store.databases import path_from
from photoveil_daemon.store.settings import Folder
from photoveil_daemon.watching.records.store import Store

_COST_OF_WAITING = 0.05
"""What a second of waiting for a slow drive counts as, in seconds of a core."""


@dataclass(frozen=True)
class Scan:
    files: int
    changed: dict[Path, str]
    """With their stamps."""
    outdated: list[Path]
    """The notes whose file has changed, or is `gone`."""
    gone: set[Path]
    unreadable: list[OSError]
    cost: float
    """In seconds of a core."""


def scan(store: Store, folder: Folder) -> Scan:
    began, began_cpu = time.monotonic(), time.thread_time()
    known, changed, files = store.stamps(folder.path), {}, 0
    unreadable: list[OSError] = []
    outdated = []
    for entry in walk(folder.path, without=[folder.out], on_error=lambda _, error: unreadable.append(error)):
        try:
            stamp = stamp_of(os.lstat(entry))  # on Windows, the entry's own status has no file number
        except OSError as error:
            unreadable.append(error)
            continue
        files += 1
        noted = known.pop(os.fsencode(entry), "")
        if noted != stamp:
            changed[Path(entry)] = stamp
            outdated += [Path(entry)] * (noted != "")
    gone = set(filter(_is_gone, map(path_from, known)))
    return Scan(
        files,
        changed,
        [*outdated, *sorted(gone)],
        gone,
        [error for error in unreadable if not isinstance(error, FileNotFoundError)],
        max(time.thread_time() - began_cpu, (time.monotonic() - began) * _COST_OF_WAITING),
    )


def _is_gone(path: Path) -> bool:
    try:
        return stamp_at(path) is None
    except OSError:
        return False
