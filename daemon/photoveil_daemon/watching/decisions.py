"""What the user can do about a file that a watched folder lists."""

from dataclasses import replace
from pathlib import Path

from photoveil_daemon.config.home import Home
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import digest_at, stamp_at
from photoveil_daemon.jobs.copies import Copies, Source
from photoveil_daemon.jobs.history import History
from photoveil_daemon.vault.restore import restore
from photoveil_daemon.watching.store import NEEDS_ATTENTION, WAITING, File, Store


def result_of(store: Store, file: File) -> Path:
    """Where the result that waits can be seen."""
    if file.state not in WAITING:
        raise DaemonError("conflict", f"No result of {file.path} is waiting.")
    if file.held:
        return store.held / file.held
    if stamp_at(file.path) is None or digest_at(file.path) != file.digest:
        raise DaemonError("conflict", f"{file.path} has changed since.")
    return file.path


def accept(store: Store, history: History, file: File) -> None:
    if file.state not in NEEDS_ATTENTION:
        raise DaemonError("conflict", f"Nothing about {file.path} is waiting.")
    if file.state not in WAITING:
        return store.save(replace(file, state="dismissed"))
    result, output = result_of(store, file), file.output
    if file.held and output and file.digest:
        output = Copies(store).write(Source(file.path, file.digest), output, result.read_bytes())
    store.save(replace(file, state="done", held=None, output=output))
    if file.job:
        history.amend(file.job, output=str(output))


def reject(home: Home, store: Store, file: File) -> None:
    result = result_of(store, file)
    if file.held:
        return store.save(replace(file, state="dismissed", held=None, output=None))
    for restored in restore(home, result, store.spare, earlier_ones=False):
        if restored.outcome == "failed":
            raise DaemonError("file_error", restored.message)
    store.query("UPDATE files SET state = 'restored', digest = NULL WHERE id = ?", file.id)


def retry(store: Store, file: File) -> None:
    if stamp_at(file.path) is None:
        raise DaemonError("not_found", f"{file.path} is gone.")
    store.save(File(path=file.path, folder=file.folder, state="again"))
