"""What the user has to be told of the watched folders, in the same words on the desktop, the page and in `doctor`."""

import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from photoveil_daemon.watching.records.states import NEEDS_ATTENTION
from photoveil_installer.autostart import grant_advice

_MORE_WATCHES = (
    "If inotify's limits are used up, raise them with `sudo sysctl fs.inotify.max_user_watches=524288 "
    "fs.inotify.max_user_instances=512`, and start Photoveil again."
)


@dataclass(frozen=True)
class Notice:
    kind: Literal["needs_a_look", "not_watched", "slow", "gpu"]
    folder: str | None
    message: str
    mend: str = ""


def folder_notices(folders: Sequence[dict[str, Any]], without_events: Collection[str] = ()) -> Iterator[Notice]:
    """Of `describe_folders`. The system reports no changes in the folders `without_events`."""
    for folder in folders:
        path = folder["path"]
        if problem := folder["problem"]:
            yield Notice("not_watched", path, f"New photos may go unprotected. {problem['message']}", _mend(problem))
        elif path in without_events:
            message = f"The system gives no news of {path}, so a new photo lies there unprotected until the next scan."
            yield Notice("slow", path, message, _MORE_WATCHES if sys.platform == "linux" else "")
        if count := sum(folder["counts"].get(state, 0) for state in NEEDS_ATTENTION):
            photos = "A photo needs" if count == 1 else f"{count:,} photos need"
            mend = "See Folders on the page, or run `photoveil folders list`."
            yield Notice("needs_a_look", path, f"{photos} a look in {path}.", mend)


def _mend(problem: dict[str, str]) -> str:
    if problem["code"] == "not_found":
        return "Watching goes on by itself when the folder is back."
    # This, and not "Permission denied", is how macOS refuses a program that lacks the user's grant.
    return grant_advice() if sys.platform == "darwin" and problem.get("cause") == "not_permitted" else ""
