"""What becomes of one file that has come to rest in a watched folder. Every call blocks."""

import errno
import os
import secrets
import shutil
import stat
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from photoveil.errors import PhotoveilError
from photoveil.options import Options
from photoveil.report import Reason
from photoveil_daemon.config.home import Home
from photoveil_daemon.config.settings import Folder, Settings, engine_options
from photoveil_daemon.config.settings_file import load_settings
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.files.replace import (
    Changed,
    being_written,
    check_size,
    digest_at,
    read_file,
    stamp_at,
    stamp_of,
    write_file,
)
from photoveil_daemon.files.walk import (
    ONLINE_ONLY,
    check_readable,
    companion_warning,
    is_link,
    is_photo,
    named_as_photo,
    online_only,
)
from photoveil_daemon.jobs.copies import Copies, Source, name_as, recipe_of
from photoveil_daemon.jobs.history import History
from photoveil_daemon.jobs.outputs import digest
from photoveil_daemon.jobs.queue import Outcome
from photoveil_daemon.vault.in_place import Unprotected, replace_photo, replaced_here, unprotected
from photoveil_daemon.vault.originals import find_vault
from photoveil_daemon.watching.store import WAITING, File, State, Store, path_from
from photoveil_daemon.watching.watchlist import watched

_LINK = "This is a link. What it points to is left alone."
_HARD_LINK = "This file is done, but it had other names (hard links). Outside this folder they still hold the original."


@dataclass(frozen=True)
class Arrival:
    """A photo that needs a job."""

    file: File
    format: str
    recipe: str | None
    links: int


class Arrivals:
    def __init__(self, home: Home, store: Store, history: History, folder: Folder) -> None:
        self._home, self._store, self._history, self._folder = home, store, history, folder
        self._copies = Copies(store)

    def examine(self, path: Path, stamp: str) -> Arrival | None:
        """Notes the file's state if it needs no job. Raises `Changed` if it has not come to rest."""
        status = path.lstat()
        if stamp_of(status) != stamp:
            raise Changed(path)
        settings = load_settings(self._home)
        if (stat.S_ISDIR(status.st_mode) and not is_link(status)) or self._folder not in watched(settings):
            return None
        file = File.seen(path, self._folder.path, status, "done")
        try:
            found = self._unread(file, status) or self._read(file, status, settings)
        except Changed:
            raise
        except (OSError, DaemonError, PhotoveilError) as error:
            found = _failed(file, explain(error))
        if isinstance(found, Arrival):
            return found
        self._store.save(found)
        return None

    def read(self, arrival: Arrival) -> Unprotected:
        file = arrival.file
        data = read_file(file.path, file.stamp)
        if self._folder.out:
            return Unprotected(data)
        return unprotected(self._home, self._store, file.folder, file.path, data)

    def deliver(self, arrival: Arrival, photo: Unprotected, outcome: Outcome) -> Path | None:
        """Where the result went: None if it is held."""
        file, report = arrival.file, outcome.report
        if stamp_at(file.path) != file.stamp:
            raise Changed(file.path)
        file = replace(file, state=outcome.hold or "done", job=outcome.id, message=report.summary)
        if self._folder.out:
            format = report.format or arrival.format
            place = self._folder.out / file.path.relative_to(file.folder)
            file = replace(file, output=place if format == arrival.format else name_as(place, format))
            file = self._hold(file, outcome.data) if outcome.hold else self._publish(file, arrival, outcome.data)
        else:
            file = self._replace(file, arrival, photo, outcome.data)
        self._store.save(file)
        return None if file.held else file.output

    def fail(self, arrival: Arrival, error: dict[str, str], job: str) -> None:
        self._store.save(replace(_failed(arrival.file, error), job=job))

    def forget(self, path: Path) -> None:
        self._copies.disown(path)
        self._store.forget(path)

    def _unread(self, file: File, status: os.stat_result) -> File | None:
        """Its state, if its name, size and date settle that."""
        condition = "modified_ns = ? AND size = ? AND state IN ('existing', 'dismissed')"
        if earlier := self._earlier(file, condition, file.modified_ns, file.size):
            return earlier
        if is_link(status):
            told = named_as_photo(file.path) or file.path.is_dir()
            return _unprotected(file, "link", _LINK) if told else replace(file, state="other")
        if stat.S_ISREG(status.st_mode) and is_photo(file.path):
            return _unprotected(file, "online_only", ONLINE_ONLY) if online_only(file.path) else None
        warning = companion_warning(file.path)
        return _unprotected(file, "companion", warning) if warning else replace(file, state="other")

    def _read(self, file: File, status: os.stat_result, settings: Settings) -> File | Arrival:
        if being_written(file.path):
            raise Changed(file.path)
        check_size(status)
        format = check_readable(file.path)
        file = replace(file, digest=digest_at(file.path))
        options = engine_options(self._home, settings, self._folder.options)
        out = self._folder.out
        recipe = recipe_of(options, out) if out else None
        before = self._store.at(file.path)
        forced = before is not None and before.state == "again"
        if not forced and (known := self._restored(file) or self._known(file, settings, options, recipe)):
            return known
        # Found now, a full disk or a read-only folder costs no job each time that it is tried again.
        for place in [out] if out else [file.path.parent, find_vault(self._home).root]:
            _check_room(place, status.st_size)
        return Arrival(file, format, recipe, status.st_nlink)

    def _restored(self, file: File) -> File | None:
        for row in self._store.query("SELECT path FROM restored WHERE digest = ?", file.digest):
            path = path_from(row["path"])
            if path == file.path or (path.is_relative_to(file.folder) and stamp_at(path) is None):
                restored = replace(file, state="restored")
                self._store.save(restored)  # before its mark goes, in case of a kill
                self._store.query("DELETE FROM restored WHERE digest = ? AND path = ?", file.digest, path)
                return restored
        return None

    def _known(self, file: File, settings: Settings, options: Options, recipe: str | None) -> File | None:
        """Its state, if this content was dealt with under this name or under one that is gone."""
        digest = file.digest
        assert digest
        earlier = self._earlier(file, "digest = ? AND state != 'failed'", digest)
        if earlier and (recipe or earlier.state not in ("done", *WAITING)):
            return earlier
        if recipe:  # a kill may have come between the copy and its note
            for copy in self._copies.of_content(digest, recipe):
                if copy.source.path == file.path or stamp_at(copy.source.path) is None:
                    job = self._history.confirm(copy.digest, copy.target, copy.source.path)
                    return replace(file, output=copy.target, job=job)
            return None
        accepted = settings.accepted_reasons
        if replaced_here(self._store, digest):  # or between the replacement and its note
            accepted, file = get_args(Reason), replace(file, job=self._history.confirm(digest, file.path))
        report = self._history.outputs.recall(digest, options, accepted)
        if report is None:
            return None
        state = settings.hold(report, self._folder.options) or "done"
        return replace(earlier or replace(file, state=state, message=report.summary), output=file.path)

    def _earlier(self, file: File, condition: str, *values: object) -> File | None:
        """What was noted of this very file, perhaps before a rename. A copy does not count."""
        noted = self._store.where(f"+folder = ? AND {condition} ORDER BY path != ?", file.folder, *values, file.path)
        for earlier in noted:
            if earlier.path == file.path or stamp_at(earlier.path) is None:
                if earlier.path != file.path:
                    self._copies.disown(earlier.path)
                return replace(earlier, path=file.path, stamp=file.stamp, size=file.size, modified_ns=file.modified_ns)
        return None

    def _hold(self, file: File, data: bytes) -> File:
        assert file.output
        name = secrets.token_hex(12) + file.output.suffix[:10].encode("ascii", "ignore").decode()
        self._store.held.mkdir(mode=0o700, exist_ok=True)
        write_file(self._store.held / name, data, over=None)
        return replace(file, held=name)

    def _publish(self, file: File, arrival: Arrival, data: bytes) -> File:
        assert file.output and file.digest
        source = Source(file.path, file.digest, recipe=arrival.recipe)
        return replace(file, output=self._copies.write(source, file.output, data))

    def _replace(self, file: File, arrival: Arrival, photo: Unprotected, data: bytes) -> File:
        file = replace(file, output=file.path)
        if digest(data) == file.digest:
            return file
        stamp = replace_photo(self._home, self._store, file.path, file.stamp, photo, data)
        file = replace(file, stamp=stamp, size=len(data), digest=digest(data))
        return _unprotected(file, "hard_link", _HARD_LINK) if arrival.links > 1 and file.state == "done" else file


def _unprotected(file: File, code: str, message: str) -> File:
    return replace(file, state="unprotected", code=code, message=message)


def _failed(file: File, error: dict[str, str]) -> File:
    state: State = "unprotected" if error["code"] == "unsupported_format" else "failed"
    return replace(file, state=state, code=error["code"], message=error["message"])


def _check_room(place: Path, size: int) -> None:
    place = next(folder for folder in (place, *place.parents) if folder.exists() or folder == folder.parent)
    if not os.access(place, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(place))
    disk = shutil.disk_usage(place)
    if disk.total and disk.free < size:  # some network drives report no size at all
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(place))
