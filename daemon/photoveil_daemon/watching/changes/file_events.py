"""The system's news of a folder. It can be late, lost or missing, so it only says where to look."""

import os
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from photoveil_daemon.files.walk import passed_over
from photoveil_daemon.store.settings import Folder

# Opening and reading are left out: our own reads, and every thumbnailer's, would wake us.
_WANTED: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]


class FileEvents(events.FileSystemEventHandler):
    """Calls back from another thread: with a file that changed, or with None when only a scan can tell.

    The second argument is the file's earlier name, after a rename.
    """

    def __init__(self, folder: Folder, changed: Callable[[Path | None, Path | None], object]) -> None:
        self._folder, self._changed = folder, changed
        self._observer: BaseObserver | None = None
        self._closed = False

    def start(self) -> bool:
        """Starts afresh. False if the system has no watches left, none for this drive, or the tree is too deep."""
        self._stop()
        observer = Observer()
        try:
            observer.schedule(self, str(self._folder.path), recursive=True, event_filter=_WANTED)
            observer.start()
        except (OSError, RecursionError):
            return False
        self._observer = observer
        if self._closed:  # meanwhile, by another thread
            self._stop()
        return True

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        observer, self._observer = self._observer, None
        if observer:
            observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        source, destination = self._watched(event.src_path), self._watched(event.dest_path)
        left = event.event_type in (events.EVENT_TYPE_MOVED, events.EVENT_TYPE_DELETED)
        if (left and source) or (event.is_directory and (source or destination)):
            self._changed(None, None)
        if not event.is_directory and (path := destination if left else source):
            self._changed(path, source if left else None)

    def _watched(self, name: bytes | str) -> Path | None:
        path, root, out = Path(os.fsdecode(name)), self._folder.path, self._folder.out
        if not path.is_relative_to(root) or (out and path.is_relative_to(out)):
            return None
        return None if any(map(passed_over, path.relative_to(root).parts)) else path
