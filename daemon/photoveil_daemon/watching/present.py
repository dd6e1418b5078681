"""What has become of each job's photo. A job says what was true when it ended; a watched file lives on."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from photoveil_daemon.delivery.copies import content_of
from photoveil_daemon.delivery.vault import find_vault, name_for
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import stamp_at
from photoveil_daemon.files.walk import online_only
from photoveil_daemon.store.databases import path_from
from photoveil_daemon.store.history import Filter, History, Job, Selection, folded
from photoveil_daemon.store.history.last_seen import LastSeen
from photoveil_daemon.store.home import Home
from photoveil_daemon.watching.records.states import NEEDS_ATTENTION, TABLE, WAITING
from photoveil_daemon.watching.records.store import File, Store

Fate = Literal[
    "unchanged",
    "waiting",
    "accepted",
    "set_aside",
    "queued",
    "superseded",
    "restored",
    "unprotected",
    "changed",
    "gone",
]

_WORDS: dict[Fate, tuple[str, str, str]] = {
    "waiting": ("Waits for your look", "warn", "It waits for you, under Folders."),
    "accepted": ("Accepted anyway", "plain", "You accepted it."),
    "set_aside": ("Set aside", "plain", "It was set aside."),
    "queued": ("To be done again", "plain", "It is about to be done again."),
    "superseded": ("Earlier result", "plain", "A later job has taken its place."),
    "restored": ("Restored", "warn", "The original was restored since, so the photo is not protected now."),
    "unprotected": ("Not protected", "warn", "The photo is not protected now."),
    "changed": ("Changed since", "warn", "The file has changed since, so it may not be protected now."),
    "gone": ("Moved or deleted", "plain", "Its result is not where it was saved."),
}
"""The headline, its tone, and a sentence."""
_FATE_OF_STATE: dict[str, Fate] = {
    "restored": "restored",
    "dismissed": "set_aside",
    "left_out": "set_aside",
    "unprotected": "unprotected",
    "due": "queued",
    "again": "queued",
}


class PresentFilter(Filter):
    waiting: bool | None = None
    """Whether a watched file waits for the user's decision on this job."""


class Present:
    """Every call blocks. Without the folders' records, only the files themselves tell."""

    def __init__(self, home: Home, history: History, store: Store | None) -> None:
        self._home, self._history, self._store = home, history, store

    def select(self, asked: PresentFilter) -> Selection:
        """The filter with what only the folders know: which jobs wait, and which are found by a later name."""
        waiting = None if asked.waiting is None else self._waiting()
        return Selection(
            **{name: getattr(asked, name) for name in Filter.model_fields},
            only=waiting if asked.waiting else None,
            without=None if asked.waiting else waiting,
            also_found=tuple(self._now_named(folded(asked.search))) if asked.search else (),
        )

    def of_each(self, jobs: Iterable[Job]) -> Iterator[Job]:
        return (self.of(job, self.file_of(job)) for job in jobs)

    def file_of(self, job: Job) -> File | None:
        with suppress(DaemonError):
            return self._store.of_job(job["id"]) if self._store and job["source"] == "folder" else None
        return None

    def of(self, job: Job, file: File | None) -> Job:
        """The job with `now`, and with the headline that is true now."""
        if job["source"] != "folder" or job["state"] != "done" or not job["input"]:
            return job | {"now": None}
        seen = _seen(file) if file else self._history.last_seen.of(job["id"]) or _as_left_by(job)
        waiting = bool(file and file.state in NEEDS_ATTENTION)
        fate = self._fate(job, seen, waiting) if file or not self._is_superseded(seen) else "superseded"
        headline, tone, message = _WORDS.get(fate, (job["headline"], job["tone"], ""))
        if (fate == "waiting" and job["status"] != "protected") or (fate == "accepted" and not job["reasons"]):
            headline, tone = job["headline"], job["tone"]
        if fate == "unprotected" and file and file.message:
            message = file.message
        message = f"{message} {_how_moved(Path(job['input']), seen.path)}".strip()
        now = {"state": fate, "waiting": waiting, "path": str(seen.path), "message": message}
        return job | {"now": now, "headline": headline, "tone": tone}

    def _fate(self, job: Job, seen: LastSeen, waiting: bool) -> Fate:
        if fate := _FATE_OF_STATE.get(seen.state):
            return fate
        if job["error"]:
            return "waiting" if waiting else "unchanged"
        if seen.output and (fate := self._fate_on_disk(job, seen, seen.output)):
            return fate
        if waiting:
            return "waiting"
        if not seen.output:  # it was held, and its folder is not watched any more
            return "set_aside"
        return "accepted" if job["hold"] and seen.state == "done" else "unchanged"

    def _fate_on_disk(self, job: Job, seen: LastSeen, output: Path) -> Fate | None:
        """None if the result is still there. The folder may not be watched, or the daemon may not be running."""
        try:
            if (stamp := stamp_at(output)) is None:
                return "gone"
            if output != seen.path or stamp == seen.stamp or online_only(output):
                return None
            content = _content(output, stamp)
        except OSError:
            return "gone"
        with suppress(DaemonError):
            original = content and find_vault(self._home).find(name_for(Path(job["input"]), content))
            if original and content not in original.replaced_by:
                return "restored"
        return None if self._history.outputs.find(content) else "changed"

    def _is_superseded(self, seen: LastSeen) -> bool:
        return self._history.has_folder_job(seen.path, after=seen.time)

    def _waiting(self) -> tuple[str, ...]:
        if not self._store:
            raise DaemonError("bad_store", "The watched folders' records cannot be read. `photoveil doctor` says why.")
        return tuple(file.job for file in self._store.listed(NEEDS_ATTENTION, None, -1, 0)[0] if file.job)

    def _now_named(self, text: str) -> Iterator[str]:
        rows = self._history.last_seen.places()
        with suppress(DaemonError):
            if self._store:
                rows += self._store.database.query("SELECT job, path, output FROM files WHERE job IS NOT NULL")
        for job, *places in rows:
            if any(text in folded(str(path_from(place))) for place in places if place):
                yield job


def keep_last_seen(home: Home, store: Store, folder: Path) -> None:
    """Before a folder's records go, the history takes over where each job's photo is and what became of it."""
    files = [file for file in store.in_states(folder, TABLE) if file.job]
    with suppress(DaemonError), closing(History(home)) as history:
        history.last_seen.keep({str(file.job): _unwatched(file) for file in files})


def _seen(file: File) -> LastSeen:
    return LastSeen(file.state, file.path, None if file.held else file.output, file.stamp, time.time())


def _unwatched(file: File) -> LastSeen:
    """Nothing waits there, for the user or for its turn."""
    seen = _seen(file)
    return replace(seen, state="") if file.state in (*WAITING, "due", "again") else seen


def _as_left_by(job: Job) -> LastSeen:
    return LastSeen("", Path(job["input"]), job["output"] and Path(job["output"]), None, job["created"])


def _how_moved(then: Path, now: Path) -> str:
    if now == then:
        return ""
    return f"Renamed since, to {now.name}." if now.parent == then.parent else f"Moved since, to {now}."


@lru_cache(maxsize=4096)
def _content(path: Path, _stamp: str) -> str | None:
    return content_of(path)
