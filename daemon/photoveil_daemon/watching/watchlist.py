"""Which folders are watched, and which may be."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from photoveil_daemon.config.home import Home
from photoveil_daemon.config.settings import Folder, Settings
from photoveil_daemon.config.settings_file import change_settings, load_settings
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.files.synced import sync_service
from photoveil_daemon.files.walk import is_photo, real, walk
from photoveil_daemon.watching.store import File, Store, path_from


def watched(settings: Settings) -> list[Folder]:
    return [normal(folder) for folder in settings.folders]


def normal(folder: Folder) -> Folder:
    """With its real paths, and, in place, the format that the files' names promise."""
    options = folder.options if folder.out else folder.options.model_copy(update={"format": "same"})
    return folder.model_copy(
        update={"path": real(folder.path), "out": folder.out and real(folder.out), "options": options}
    )


def check_folder(home: Home, settings: Settings, folder: Folder) -> None:
    """Refuse what would protect in circles, or put an original where protected photos are expected."""
    path, out = folder.path, folder.out
    if not path.is_dir():
        raise DaemonError("not_found", f"{path} is not a folder, or its drive is not connected.")
    if out and path.is_relative_to(out):
        raise DaemonError("bad_request", f"The originals in {path} would lie inside the output folder. Choose another.")
    for own, name in (real(home.root), "Photoveil's own folder"), (real(settings.vault or home.vault), "the vault"):
        for place in path, out:
            if _overlap(place, own):
                raise DaemonError("bad_request", f"{place} overlaps {name}, {own}. Choose another folder.")
    for other in watched(settings):
        if other.path != path and (_overlap(path, other.path) or _overlap(out, other.path)):
            raise DaemonError("conflict", f"That overlaps the watched folder {other.path}.")
        if other.path != path and _overlap(path, other.out):
            raise DaemonError("conflict", f"That overlaps {other.out}, the output folder of {other.path}.")


def check_vault(settings: Settings, root: Path) -> None:
    if service := sync_service(root):
        raise DaemonError("bad_request", f"{root} is synced by {service}, which would upload the originals.")
    for folder in watched(settings):
        if _overlap(root, folder.path) or _overlap(root, folder.out):
            raise DaemonError("bad_request", f"The vault must lie outside {folder.path} and its output folder.")


def photos_in(path: Path, out: Path | None = None) -> Iterator[File]:
    for entry in walk(path, without=[out]):
        with suppress(FileNotFoundError):
            if not entry.is_symlink() and is_photo(Path(entry)):
                yield File.seen(Path(entry), path, os.lstat(entry), "existing")


def add_folder(home: Home, store: Store, asked: Folder, existing: bool) -> None:
    """Adding a watched folder again changes its settings."""
    if not asked.out and asked.options.format not in (None, "same"):
        raise DaemonError("bad_option", "In place, a photo keeps its format. Use an output folder to convert.")
    folder = normal(asked)

    def change(settings: Settings) -> dict[str, Any]:
        check_folder(home, settings, folder)
        if folder.out:
            folder.out.mkdir(parents=True, exist_ok=True)
        folders = {real(other.path): other for other in settings.folders}
        if folder.path not in folders:
            store.end(folder.path)
            for (path,) in store.query("SELECT path FROM restored"):
                if path_from(path).is_relative_to(folder.path):
                    store.query("DELETE FROM restored WHERE path = ?", path)
        if not store.knows(folder.path):
            store.begin(folder.path, () if existing else photos_in(folder.path, folder.out))
        folders[folder.path] = asked.model_copy(update={"path": folder.path, "out": folder.out})
        return {"folders": tuple(folders.values())}

    change_settings(home, change)
    if existing:
        store.query("DELETE FROM files WHERE folder = ? AND state IN ('existing', 'done')", folder.path)


def remove_folder(home: Home, store: Store, path: Path) -> None:
    def change(settings: Settings) -> dict[str, Any]:
        others = tuple(folder for folder in settings.folders if real(folder.path) != path)
        if others == settings.folders:
            raise DaemonError("not_found", f"{path} is not a watched folder.")
        return {"folders": others}

    change_settings(home, change)
    store.end(path)


def describe_folders(home: Home, store: Store) -> list[dict[str, Any]]:
    """As `GET /folders` shows them, but for what only a running daemon knows."""
    settings, described = load_settings(home), []
    for asked, folder in zip(settings.folders, watched(settings), strict=True):
        problem = None
        try:
            check_folder(home, settings, folder)
        except (DaemonError, OSError) as error:
            problem = explain(error)
        described.append(
            folder.model_dump(mode="json")
            | {"options": asked.options.model_dump(exclude_none=True), "synced": sync_service(folder.path)}
            | {"problem": problem, "waiting": 0, "counts": store.counts(folder.path)}
        )
    return described


def _overlap(one: Path | None, other: Path | None) -> bool:
    return bool(one and other and (one.is_relative_to(other) or other.is_relative_to(one)))
