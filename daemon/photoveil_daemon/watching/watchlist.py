"""Which folders are watched, and which may be."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from photoveil_daemon.delivery.copies import Copies
from photoveil_daemon.delivery.outbox import Outbox
from photoveil_daemon.errors import DaemonError, explain
from photoveil_daemon.files.live_photos import identify
from photoveil_daemon.files.synced import sync_service
from photoveil_daemon.files.walk import is_photo, is_photo_or_video, is_video, named_as_photo, real, walk
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import Folder, Settings
from photoveil_daemon.store.settings.file import change_settings, load_settings
from photoveil_daemon.watching.present import keep_last_seen
from photoveil_daemon.watching.records.left_alone import LeftAlone
from photoveil_daemon.watching.records.states import allowing
from photoveil_daemon.watching.records.store import File, Store

Progress = Callable[[Path], tuple[int, dict[str, str] | None]]
"""What only a running daemon knows of a folder: how many files wait, and what stands in their way."""


def watched(settings: Settings) -> list[Folder]:
    return [normal(folder) for folder in settings.folders]


def normal(folder: Folder) -> Folder:
    """With its real paths, and, in place, the format that the files' names promise."""
    options = folder.options if folder.out else folder.options.model_copy(update={"format": "same"})
    return folder.model_copy(
        update={"path": real(folder.path), "out": folder.out and real(folder.out), "options": options}
    )


def outbox_of(store: Store, folder: Folder) -> Outbox | None:
    return Outbox(folder.path, folder.out, Copies(store.database)) if folder.out else None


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


def photos_in(path: Path, out: Path | None = None, videos: bool = False) -> Iterator[File]:
    wanted = is_photo_or_video if videos else is_photo
    for entry in walk(path, without=[out]):
        with suppress(FileNotFoundError):
            if not entry.is_symlink() and wanted(Path(entry)):
                yield File.seen(Path(entry), path, os.lstat(entry), "existing")


def with_live_id(file: File) -> File:
    """The note of a file that is left unread. A video's header tells whether it is the film of a Live Photo."""
    return replace(file, live_id=identify(file.path).live_id).as_film() if is_video(file.path) else file


def count_in(path: Path, out: Path | None = None) -> dict[str, int]:
    kinds = Counter(named_as_photo(file.path) or not is_video(file.path) for file in photos_in(path, out, videos=True))
    return {"photos": kinds[True], "videos": kinds[False]}


def merged(settings: Settings, asked: Folder) -> Folder:
    """Adding a watched folder again changes only what was given."""
    given = {name: getattr(asked, name) for name in asked.model_fields_set}
    earlier = next((folder for folder in settings.folders if real(folder.path) == real(asked.path)), asked)
    folder = earlier.model_copy(update=given)
    if not folder.out and folder.options.format not in (None, "same"):
        if "options" in given:
            raise DaemonError("bad_option", "In place, a photo keeps its format. Use an output folder to convert.")
        folder = folder.model_copy(update={"options": folder.options.model_copy(update={"format": None})})
    return Folder.model_validate(dict(folder) | {"path": real(folder.path), "out": folder.out and real(folder.out)})


def add_folder(home: Home, store: Store, asked: Folder, existing: bool) -> None:
    """With `existing`, the photos that were there, were restored, or fall short of the options are protected too."""
    path = real(asked.path)

    def change(settings: Settings) -> dict[str, Any]:
        folder = merged(settings, asked)
        check_folder(home, settings, folder)
        if folder.out:
            folder.out.mkdir(parents=True, exist_ok=True)
        folders = {real(other.path): other for other in settings.folders}
        if path not in folders:
            _end(home, store, path)
            store.spare_none(path)
        if existing:
            LeftAlone(home, path).note(())
        begin(home, store, folder)
        redirect(store, folder)
        return {"folders": tuple((folders | {path: folder}).values())}

    change_settings(home, change)
    if existing:
        store.spare_none(path)
        store.apply("protect_all", path)


def begin(home: Home, store: Store, folder: Folder) -> None:
    """Note the photos to be left alone, if the folder is new to the store or the store is."""
    left_alone = LeftAlone(home, folder.path)
    if not store.knows(folder.path):
        store.begin(folder.path, map(with_live_id, left_alone.among(photos_in(folder.path, folder.out, folder.videos))))
    if folder.out and not store.has_output_in(folder.out):  # it was set by hand, and none is missing from it
        folder.out.mkdir(parents=True, exist_ok=True)
    if not left_alone.is_noted():
        left_alone.note(store.in_states(folder.path, ["existing"]))
    if folder.videos:
        _take_on_videos(store, folder, left_alone)


def _take_on_videos(store: Store, folder: Folder, left_alone: LeftAlone) -> None:
    """Those that were listed while the folder left videos alone. A no to its old photos holds for old videos too."""
    began, old, new = left_alone.began(), list[File](), list[File]()
    if began is not None:  # the list may have been written again since
        began = min([began, *(file.noted for file in store.in_states(folder.path, ["existing"]))])
    for file in store.in_states(folder.path, ["unprotected"]):
        with suppress(FileNotFoundError):
            if file.code == "companion" and is_video(file.path):
                was_there = began is not None and file.path.stat().st_ctime <= began
                (old if was_there else new).append(replace(with_live_id(file), code=None, message=None))
    if old:
        left_alone.add(old)
    store.save(*(replace(file, state="existing") for file in old))
    store.save(*(replace(file, state="due", stamp=None) for file in new))


def redirect(store: Store, folder: Folder) -> None:
    store.save(*(replace(file.after("redirect"), output=None) for file in to_redirect(store, folder)))


def to_redirect(store: Store, folder: Folder) -> list[File]:
    """A file whose result lies elsewhere than the folder's results go is not done."""

    def astray(file: File) -> bool:
        if file.state == "left_out":
            return not folder.out
        if file.output is None or file.output == file.path:
            return bool(file.output and folder.out)
        return not (folder.out and file.output.is_relative_to(folder.out))

    return list(filter(astray, store.in_states(folder.path, allowing("redirect"))))


def remove_folder(home: Home, store: Store, path: Path) -> None:
    def change(settings: Settings) -> dict[str, Any]:
        others = tuple(folder for folder in settings.folders if real(folder.path) != path)
        if others == settings.folders:
            raise DaemonError("not_found", f"{path} is not a watched folder.")
        return {"folders": others}

    change_settings(home, change)
    _end(home, store, path)


def _end(home: Home, store: Store, path: Path) -> None:
    keep_last_seen(home, store, path)
    store.end(path)
    LeftAlone(home, path).drop()


def describe_folders(home: Home, store: Store, progress: Progress = lambda _: (0, None)) -> list[dict[str, Any]]:
    """As `GET /folders` shows them."""
    settings, described = load_settings(home), []
    for asked, folder in zip(settings.folders, watched(settings), strict=True):
        waiting, problem = progress(folder.path)
        try:
            check_folder(home, settings, folder)
            if outbox := outbox_of(store, folder):
                outbox.check()
        except (DaemonError, OSError) as error:
            problem = explain(error)
        state = "paused" if home.paused.exists() else "watching"
        if problem:
            state = "lost" if problem["code"] == "not_found" else "problem"
        described.append(
            folder.model_dump(mode="json")
            | {"options": asked.options.model_dump(exclude_none=True), "synced": sync_service(folder.path)}
            | {"state": state, "problem": problem, "waiting": waiting, "counts": store.counts(folder.path)}
        )
    return described


def _overlap(one: Path | None, other: Path | None) -> bool:
    return bool(one and other and (one.is_relative_to(other) or other.is_relative_to(one)))
