"""Where a watched file's result goes: over the file, into the output folder, or among the held. Every call blocks."""

import secrets
from dataclasses import replace

from photoveil.media.image.tags import identity_of
from photoveil.report import Note
from photoveil_daemon.delivery.copies import CopySource, name_as
from photoveil_daemon.delivery.in_place import Replacements, Unprotected
from photoveil_daemon.delivery.outbox import Outbox
from photoveil_daemon.files.replace import Changed, digest, stamp_at, write_file
from photoveil_daemon.files.scratch import Scratch
from photoveil_daemon.files.walk import read_content
from photoveil_daemon.jobs.protecting import JobResult
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Folder
from photoveil_daemon.watching.arrivals import Arrival, failed, unprotected
from photoveil_daemon.watching.records.store import File, Store
from photoveil_daemon.watching.watchlist import outbox_of

_HARD_LINK = "It had other names (hard links). Outside this folder they still hold the original."
_DOUBTS = {
    "covers_lost": Note("covers_lost", "It was edited after you drew covers on it. Look whether it needs them again."),
    "may_be_an_edit": Note(
        "may_be_an_edit",
        "As it came, a photo with more protection was removed or changed. "
        "Look whether this is an edit of that one, and needs the same.",
    ),
}


class Delivery:
    def __init__(self, home: Home, store: Store, folder: Folder) -> None:
        self._store, self._replacements = store, Replacements(home, store.database)
        self._outbox = outbox_of(store, folder)

    def read(self, arrival: Arrival, scratch: Scratch) -> Unprotected:
        file, replacement = arrival.file, arrival.replacement
        data = read_content(file.path, file.stamp, file.digest)
        return self._replacements.unprotected(data, replacement, scratch) if replacement else Unprotected(data)

    def deliver(self, arrival: Arrival, photo: Unprotected, job: str, result: JobResult) -> JobResult:
        file = arrival.file
        self._check_still_wanted(file)
        message = result.report.summary
        if file.doubt:
            note = _DOUBTS[file.doubt]
            result = replace(result, hold=result.hold or "review", report=result.report.with_notes([note]))
            message += f" {note.message}"
        file = replace(file, state=result.hold or "done", job=job, message=message)
        file = replace(file, result=digest(result.data), retry=None)
        if self._outbox:
            file = self._copy(file, self._outbox, arrival.format, result)
        else:
            file = self._replace(file, arrival, photo, result)
        self._store.save(file)
        return replace(result, output=None if file.held else file.output)

    def fail(self, arrival: Arrival, error: dict[str, str], job: str) -> None:
        self._check_still_wanted(arrival.file)
        file = replace(failed(arrival.file, error), job=job)
        if file.result and not arrival.same_photo:  # its `result` is of the photo before an edit
            file = replace(file, digest=file.retry and file.digest, picture=None)
        # A damaged source may have left its copy as the only good picture, so that is not taken back.
        for copy in self._outbox.of(file.path) if self._outbox else ():
            file = replace(file, message=f"{file.message} An earlier copy is still at {copy.target}.")
        self._store.save(file)

    def _check_still_wanted(self, file: File) -> None:
        """During its job the file may have changed, or the user may have stopped watching its folder."""
        if stamp_at(file.path) != file.stamp or not self._store.knows(file.folder):
            raise Changed(file.path)

    def _copy(self, file: File, outbox: Outbox, was: str, result: JobResult) -> File:
        assert file.digest
        source, place = CopySource(file.path, file.digest), outbox.place_of(file.path)
        format = result.report.format or was
        wanted = place if format == was or result.report.video else name_as(place, format)
        if not result.hold:
            return replace(file, output=outbox.publish(source, wanted, result.data))
        name = secrets.token_hex(12) + wanted.suffix[:10].encode("ascii", "ignore").decode()
        self._store.held.mkdir(mode=0o700, exist_ok=True)
        write_file(self._store.held / name, result.data, over=None)
        outbox.withdraw_outdated(source)
        return replace(file, output=wanted, held=name)

    def _replace(self, file: File, arrival: Arrival, photo: Unprotected, result: JobResult) -> File:
        assert file.job
        # Our own picture, saved again, gets a record even if it is clean: that is what leads back to its original.
        descends = result.earlier not in (None, file.digest) and not photo.stored
        if file.result != file.digest or descends:
            photo = replace(photo, copy_of=result.earlier, new=arrival.new and not photo.completes)
            stamp = self._replacements.replace(file.path, file.stamp, photo, result.data, file.job)
            picture = identity_of(result.data).picture if isinstance(result.data, bytes) else None
            file = replace(file, stamp=stamp, size=len(result.data), digest=file.result, picture=picture)
        elif not arrival.replacement:
            return replace(file, output=file.path)
        file = replace(file, output=file.path)
        if not arrival.linked:
            return file
        if file.state == "done":
            return with_its_links(file)
        return replace(file, code="hard_link", message=f"{file.message} {_HARD_LINK}")


def with_its_links(file: File) -> File:
    return unprotected(file, "hard_link", f"This file is done. {_HARD_LINK}")
