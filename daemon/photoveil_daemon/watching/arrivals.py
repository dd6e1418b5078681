"""Whether a file that has come to rest in a watched folder needs a job, and its state if not. Every call blocks."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from photoveil.errors import PhotoveilError
from photoveil.media.video import VIDEO_FORMATS
from photoveil_daemon.delivery.copies import Copies, CopySource
from photoveil_daemon.delivery.in_place import Replacement, Replacements
from photoveil_daemon.delivery.outbox import Outbox
from photoveil_daemon.delivery.vault import find_vault
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.files.replace import Changed, being_written, digest_at, stamp_at, stamp_of
from photoveil_daemon.files.scratch import check_room
from photoveil_daemon.files.walk import (
    ONLINE_ONLY,
    check_readable,
    companion_warning,
    is_link,
    is_photo_or_video,
    is_video,
    named_as_photo,
    named_as_video,
    online_only,
)
from photoveil_daemon.jobs.already_done import Request, no_weaker, work_left
from photoveil_daemon.store.history import History
from photoveil_daemon.store.history.outputs import Output
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Folder, Settings, engine_options
from photoveil_daemon.store.settings_file import load_settings
from photoveil_daemon.watching.films import Films
from photoveil_daemon.watching.records.states import UNSETTLED
from photoveil_daemon.watching.records.store import File, Store
from photoveil_daemon.watching.retry import Retry
from photoveil_daemon.watching.watchlist import watched

_LINK = "This is a link. What it points to is left alone."
_VIDEO = (
    "This folder leaves videos alone. This one may show faces and hold the place. "
    "Turn videos on in the folder's options, or with `photoveil folders add FOLDER --videos`."
)
_FORGOTTEN = "Photoveil protected this photo, but what it measured was lost. Retry protects it from its original."


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """A photo or a video that needs a job."""

    file: File
    format: str
    new: bool
    """No result has had its name before."""
    linked: bool
    """Its original has, or had, other names."""
    retry: Retry
    replacement: Replacement | None
    """It is ours, so the job starts from its original."""
    saved_over: Output | None
    at_least: tuple[Output, ...] = ()


class Arrivals:
    def __init__(self, home: Home, store: Store, history: History, folder: Folder) -> None:
        self._home, self._store, self._history, self._folder = home, store, history, folder
        self._copies, self._replacements = Copies(store.database), Replacements(home, store.database)
        self._outbox = Outbox(folder.path, folder.out, self._copies) if folder.out else None
        self._films = Films(store, history, self._replacements, self._outbox)

    def examine(self, path: Path, stamp: str, moved_from: Path | None = None) -> Arrival | None:
        """Notes the file's state if it needs no job. Raises `Changed` if it has not come to rest."""
        status = path.lstat()
        if stamp_of(status) != stamp or not self._store.knows(self._folder.path):
            raise Changed(path)
        settings = load_settings(self._home)
        if (stat.S_ISDIR(status.st_mode) and not is_link(status)) or self._folder not in watched(settings):
            return None
        file = File.seen(path, self._folder.path, status, "done")
        try:
            found = self._unread(file, status) or self._read(file, status, settings, moved_from)
        except Changed:
            raise
        except (OSError, DaemonError, PhotoveilError) as error:
            before = self._store.at(path) or file
            found = failed(replace(file, result=before.result), explain(error))
            if before.retry and found.state == "failed":
                found = replace(found, digest=before.digest, retry=before.retry)
        if isinstance(found, Arrival):
            return found
        self._store.save(found)
        return None

    def forget(self, paths: Iterable[Path], maybe_unplugged: bool) -> bool:
        """These are gone. Their copies stay, and become the user's. Returns whether anything changed."""
        files = [file for path in paths if (file := self._store.at(path))]
        if maybe_unplugged:
            files = [replace(file, away=True, stamp=None) for file in files if not file.away]
            self._store.save(*files)
            return bool(files)
        for file in files:
            self._copies.disown(file.path)
            self._store.forget(file.path)
        return bool(files)

    def _unread(self, file: File, status: os.stat_result) -> File | None:
        """Its state, if its name, size and date settle that."""
        unwanted = not self._folder.videos and not is_link(status) and is_video(file.path)
        settled = ("existing", "dismissed", "done") if unwanted else ("existing", "dismissed")
        if same := _itself(file, [each for each in self._store.with_size_and_date(file) if each.state in settled]):
            return self._followed(same, file)
        if is_link(status):
            told = named_as_photo(file.path) or named_as_video(file.path) or file.path.is_dir()
            return unprotected(file, "link", _LINK) if told else replace(file, state="other")
        if unwanted:
            return unprotected(file, "companion", _VIDEO)
        if stat.S_ISREG(status.st_mode) and is_photo_or_video(file.path):
            return unprotected(file, "online_only", ONLINE_ONLY) if online_only(file.path) else None
        warning = companion_warning(file.path)
        return unprotected(file, "companion", warning) if warning else replace(file, state="other")

    def _read(self, file: File, status: os.stat_result, settings: Settings, moved_from: Path | None) -> File | Arrival:
        if being_written(file.path):
            raise Changed(file.path)
        format = check_readable(file.path)
        photo = self._films.photo_of(file.path)
        file = replace(file, digest=digest_at(file.path))
        twins = self._store.with_content(file)
        same = _itself(file, twins)
        if same and same.state not in UNSETTLED and not self._store.is_spared(file):
            return self._followed(same, file)
        before = self._before(file, same, moved_from)
        job = before.job if before else None
        if self._store.is_spared(file):
            return replace(file, state="restored", job=job)

        unchanged = before if before and before.digest in (None, file.digest) else None
        # In place, other content is another photo, or an edit that still holds its protection.
        earlier = [before if self._outbox else unchanged, *twins]
        result = next((each.result for each in earlier if each and each.result), None)
        file = replace(file, result=result, retry=unchanged.retry if unchanged else None)
        replacement = self._replacements.at_start_of(file.path, file.folder)
        arrival = Arrival(
            file=file,
            format=format,
            new=not (before and before.result),
            linked=status.st_nlink > 1 or bool(replacement and before and before.code == "hard_link"),
            retry=Retry.model_validate_json(file.retry or "{}"),
            replacement=replacement,
            saved_over=self._history.outputs.find(before.digest, changed=True) if before and not replacement else None,
        )
        found = arrival if file.retry else self._unless_met(arrival, unchanged, photo, settings)
        if isinstance(found, Arrival):
            # Found now, a full disk or a read-only folder costs no job each time that it is tried again.
            places = [self._folder.out] if self._folder.out else [file.path.parent, find_vault(self._home).root]
            check_room(status.st_size, *places, *[self._home.scratch] * (format in VIDEO_FORMATS))
        return found

    def _unless_met(
        self, arrival: Arrival, before: File | None, photo: File | None, settings: Settings
    ) -> File | Arrival:
        """Its state, if it or its copy is our output and meets the options. If not, what its job must keep to.

        `photo` is the one whose film it is.
        """
        file, replacement, outputs = arrival.file, arrival.replacement, self._history.outputs
        assert file.digest
        options, job = engine_options(self._home, settings, self._folder.options), before.job if before else None
        still = photo and self._films.follow(file, photo, options, replacement)
        if isinstance(still, File):
            return still
        options = no_weaker(options, still) if still else options
        own = outputs.find(replacement.digest if replacement else file.digest)
        if replacement and not own:
            return unprotected(file, "forgotten", _FORGOTTEN)
        copy = self._outbox.made_from(CopySource(file.path, file.digest), outputs) if self._outbox else None
        copied = outputs.find(copy.digest) if copy else None
        request = Request(file.digest, options, source_format=arrival.format)
        if copy and copied and not work_left(copied, request):
            job = self._history.confirm(copy.digest, copy.target, file.path) or job
            return replace(file, output=copy.target, result=copy.digest, job=job, message=copied.report.summary)
        if not replacement:  # an output from elsewhere, whose reasons the user has not seen here
            request = replace(request, accepted=settings.accepted(self._folder.options))
        if own and own.digest == file.digest and not work_left(own, request):
            if not self._outbox:
                was_done = before is not None and before.state == "due" and before.output == file.path
                hold = None if was_done else settings.hold(own.report, self._folder.options)
                file = replace(file, state=hold or "done", output=file.path, result=own.digest)
                return replace(
                    file, job=self._history.confirm(own.digest, file.path) or job, message=own.report.summary
                )
            replacement = None  # it is copied as it is
        at_least = (copied, own if replacement else None, outputs.find(file.result), still)
        return replace(arrival, replacement=replacement, at_least=tuple(filter(None, at_least)))

    def _before(self, file: File, same: File | None, moved_from: Path | None) -> File | None:
        """What was noted of this file before it changed. The note and the copy take its new name at once."""
        moved = moved_from and stamp_at(moved_from) is None and self._store.at(moved_from)
        before = same or moved or self._store.at(file.path)
        if before and before.away and before is not same:  # the folder was emptied, and this is another photo
            self._copies.disown(before.path)
            return None
        if before and before.path != file.path:
            before = replace(self._followed(before, file), stamp=None)
            before = before if before.state in UNSETTLED else replace(before, state="due", held=None)
            self._store.save(before)
        return before

    def _followed(self, earlier: File, file: File) -> File:
        """The note under the file's present name."""
        output = earlier.output
        if earlier.path != file.path and self._outbox:
            wanted = output and self._outbox.renamed(output, earlier.path, file.path)
            moved = self._outbox.follow(earlier.path, file.path)
            output = wanted if earlier.held else output and (moved or output)
        elif earlier.path != file.path:
            output = output and file.path
        followed = replace(earlier, path=file.path, output=output, away=False)
        return replace(followed, stamp=file.stamp, size=file.size, modified_ns=file.modified_ns)


def unprotected(file: File, code: str, message: str) -> File:
    return replace(file, state="unprotected", code=code, message=message)


def failed(file: File, error: dict[str, str]) -> File:
    noted = replace(file, state="failed", code=error["code"], message=error["message"])
    return replace(noted, state="unprotected") if error["code"] == "unsupported_format" else noted


def _itself(file: File, notes: list[File]) -> File | None:
    """The note of this very file, perhaps from before a rename. A copy does not count, nor one that had left."""
    renamed = (note for note in notes if not note.away and stamp_at(note.path) is None)
    return next((note for note in notes if note.path == file.path), None) or next(renamed, None)
