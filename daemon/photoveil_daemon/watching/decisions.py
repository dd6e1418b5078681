"""What the user can do about a file that a watched folder lists."""

from dataclasses import replace
from pathlib import Path

from photoveil_daemon.delivery.copies import Copies, CopySource, content_of
from photoveil_daemon.delivery.in_place import Replacements
from photoveil_daemon.delivery.outbox import Outbox
from photoveil_daemon.delivery.restore import restore
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Changed, OnDisk, stamp_at
from photoveil_daemon.files.walk import read_content
from photoveil_daemon.store.history import History
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Folder
from photoveil_daemon.store.settings.file import load_settings
from photoveil_daemon.watching.delivery import with_its_links
from photoveil_daemon.watching.films import reopen_films
from photoveil_daemon.watching.records.states import WAITING
from photoveil_daemon.watching.records.store import File, Retry, Store
from photoveil_daemon.watching.watchlist import watched


def result_of(store: Store, file: File) -> Path:
    """Where a file's result can be seen, whether it waits or is done."""
    if file.held:
        return store.held / file.held
    if file.state not in ("done", *WAITING) or not file.output:
        raise DaemonError("conflict", f"{file.path} has no result.")
    if content_of(file.output) != file.result:
        raise DaemonError("conflict", f"{file.output} has changed since.")
    return file.output


def original_of(home: Home, store: Store, file: File) -> bytes:
    """The photo that a file's result was made from. If it was replaced, that is in the vault."""
    try:
        data = read_content(file.path, file.stamp, file.digest)
    except Changed:
        raise DaemonError("conflict", f"{file.path} has been changed, renamed or deleted since.") from None
    if file.output == file.path and file.state in ("done", *WAITING):
        replacements = Replacements(home, store.database)
        replacement = replacements.at_start_of(file.path, file.folder)
        if not (original := replacement and replacements.original_of(replacement)):
            raise DaemonError("conflict", f"The vault has no original of {file.path} as it is now.")
        data = original.data
    if not isinstance(data, bytes):
        raise DaemonError("conflict", f"{file.path} is a video.")
    return data


def folder_of(home: Home, file: File) -> Folder | None:
    return next((folder for folder in watched(load_settings(home)) if folder.path == file.folder), None)


def accept(home: Home, store: Store, history: History, file: File) -> None:
    accepted = file.after("accept")
    if file.state not in WAITING:
        return store.save(accepted)
    if content_of(file.path) != file.digest:
        raise DaemonError("conflict", f"{file.path} has been changed, renamed or deleted since.")
    if file.held:
        accepted = replace(accepted, output=_release(home, store, file))
    store.save(with_its_links(accepted) if file.code == "hard_link" else accepted)
    if file.job:
        history.amend(file.job, output=str(accepted.output))


def reject(home: Home, store: Store, file: File) -> None:
    rejected = replace(file.after("reject"), output=None)
    if file.held:
        store.save(rejected)
        reopen_films(store, file.path)
        return
    for restored in restore(home, result_of(store, file), store.spare, earlier_ones=False):
        if restored.outcome == "failed":
            raise DaemonError("file_error", restored.message)
    store.save(replace(rejected, state="restored", digest=content_of(file.path), picture=None, result=None, code=None))


def retry(store: Store, file: File, retry: Retry | None = None) -> None:
    if stamp_at(file.path) is None:
        raise DaemonError("not_found", f"{file.path} is gone.")
    asked = (retry or Retry()).model_dump_json(exclude_none=True)
    store.save(replace(file.after("retry"), retry=asked, digest=content_of(file.path)))


def _release(home: Home, store: Store, file: File) -> Path:
    assert file.digest and file.output
    out = folder.out if (folder := folder_of(home, file)) else None
    if not out or not file.output.is_relative_to(out):
        raise DaemonError("conflict", f"The results of {file.folder} go elsewhere now, so this one will be made again.")
    outbox = Outbox(file.folder, out, Copies(store.database))
    outbox.check()
    return outbox.publish(CopySource(file.path, file.digest), file.output, OnDisk.of(result_of(store, file)))
