"""Where each job's photo was when its folder stopped being watched."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from photoveil_daemon.store.databases import Database, path_from


@dataclass(frozen=True)
class LastSeen:
    state: str
    """A watched file's, or empty if that says nothing."""
    path: Path
    output: Path | None
    stamp: str | None
    time: float


class LastSeenFiles:
    """Owns the table `last_seen`. A row goes with its job."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, by_job: Mapping[str, LastSeen]) -> None:
        rows = [
            (seen.state, bytes(seen.path), seen.output and bytes(seen.output), seen.stamp, seen.time, job)
            for job, seen in by_job.items()
        ]
        with self._database.transaction() as sql:
            sql.executemany("INSERT OR REPLACE INTO last_seen SELECT id, ?, ?, ?, ?, ? FROM jobs WHERE id = ?", rows)

    def of(self, job: str) -> LastSeen | None:
        for _, state, path, output, stamp, time in self._database.query("SELECT * FROM last_seen WHERE job = ?", job):
            return LastSeen(state, path_from(path), output and path_from(output), stamp, time)
        return None

    def places(self) -> list[sqlite3.Row]:
        """Each job's id, with its path and its output as they are stored."""
        return self._database.query("SELECT job, path, output FROM last_seen")
