"""Which files a folder holds, and which of them are photos or videos."""

import itertools
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from photoveil.errors import PhotoveilError
from photoveil.media.image import FORMATS, PHOTO_SUFFIXES
from photoveil.media.image.formats import RAW, identify, kind_of_file, unsupported
from photoveil.media.video import (
    HEAD_BYTES,
    VIDEO_FORMATS,
    VIDEO_SUFFIXES,
    check_seconds,
    check_video_bytes,
    video_format,
)
from photoveil_daemon.files.movie_header import movie_seconds
from photoveil_daemon.files.replace import Content, OnDisk, check_size, read_file, sweep

# Hidden files, unfinished downloads and saves, and the private folders of systems and photo managers.
_PASSED_OVER = re.compile(
    r"\..*|~\$.*|.*~|.*\.(tmp|temp|part|partial|filepart|crdownload|download|opdownload|photoslibrary|lrdata|lrlibrary)"
    r"|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found|Thumbs\.db|desktop\.ini",
    re.IGNORECASE | re.DOTALL,
)
_READABLE = {suffix for format in FORMATS.values() for suffix in format.suffixes}
_COMPANIONS = {
    **dict.fromkeys(
        [".xmp", ".aae", ".pp3", ".dop", ".on1"],
        "A sidecar file is not cleaned. It may hold the place, the camera and names.",
    ),
    **dict.fromkeys(
        [".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".flv"],
        "Photoveil cannot protect this kind of video. It may show faces and hold the place. Export it as an MP4.",
    ),
}
ONLINE_ONLY = "This file is online only. Download it to have it protected."
_ONLINE_ONLY_WINDOWS = 0x1000 | 0x40000 | 0x400000  # FILE_ATTRIBUTE_OFFLINE, _RECALL_ON_OPEN, _RECALL_ON_DATA_ACCESS
_ONLINE_ONLY_MACOS = 0x40000000  # SF_DATALESS


def passed_over(name: str) -> bool:
    return bool(_PASSED_OVER.fullmatch(name)) and not name.endswith(".icloud")


def walk(
    folder: Path,
    *,
    without: Collection[Path | None] = (),
    on_error: Callable[[Path, OSError], None] = lambda folder, error: None,
) -> Iterator[os.DirEntry[str]]:
    """All below `folder` but directories, by name. Links are not followed. A killed run's drafts go on the way."""
    left_out = {str(path) for path in without if path}
    ahead = _listing(str(folder), on_error)  # a stack, since folders can nest deeper than calls
    while ahead:
        entry = ahead.pop()
        if passed_over(entry.name):
            sweep(entry)
        elif not entry.is_dir(follow_symlinks=False) or _is_junction(entry):
            yield entry
        elif entry.path not in left_out:
            ahead += _listing(entry.path, on_error)


def _listing(folder: str, on_error: Callable[[Path, OSError], None]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return sorted(listing, key=lambda entry: entry.name, reverse=True)
    except OSError as error:
        on_error(Path(folder), error)
        return []


def _is_junction(entry: os.DirEntry[str]) -> bool:
    try:
        return is_link(entry.stat(follow_symlinks=False))
    except OSError:  # listing it will say why
        return False


def make_folders(folder: Path) -> None:
    """As `mkdir(parents=True)`, which runs out of stack in a deep tree."""
    missing = itertools.takewhile(lambda each: not each.is_dir(), itertools.chain([folder], folder.parents))
    for each in reversed(list(missing)):
        each.mkdir(exist_ok=True)


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for the read to report."""
    return Path(os.path.realpath(path))


def located(path: Path) -> Path:
    """The full name of the file itself, even if it is a link."""
    return real(path.parent) / path.name


def is_link(status: os.stat_result) -> bool:
    junction = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == junction


def online_only(path: Path) -> bool:
    """Whether the file stands in for one in the cloud, which reading it would download."""
    try:
        status = path.lstat()
    except OSError:
        return False
    return bool(
        getattr(status, "st_file_attributes", 0) & _ONLINE_ONLY_WINDOWS
        or getattr(status, "st_flags", 0) & _ONLINE_ONLY_MACOS
        or path.suffix == ".icloud"
    )


def named_as_photo(path: Path) -> bool:
    return Path(path.name.removesuffix(".icloud")).suffix.lower() in PHOTO_SUFFIXES


def named_as_video(path: Path) -> bool:
    return Path(path.name.removesuffix(".icloud")).suffix.lower() in VIDEO_SUFFIXES


def is_video(path: Path) -> bool:
    """By its content, or by its name if that is nothing else that we know."""
    with suppress(OSError):
        if path.is_file() and not online_only(path):
            head = _head_of(path)
            if video_format(head) or kind_of_file(head) in FORMATS:
                return bool(video_format(head))
    return named_as_video(path)


def is_photo_or_video(path: Path) -> bool:
    return named_as_video(path) or is_photo(path) or is_video(path)


def is_photo(path: Path) -> bool:
    """By its name or its content. Whether it can be protected is for `check_readable` and the engine to say."""
    if named_as_photo(path):
        return True
    with suppress(OSError, PhotoveilError):
        if path.is_file() and not online_only(path):
            return bool(identify(_head_of(path)))
    return False


def check_readable(path: Path) -> str:
    """The format, or a refusal, from the first bytes. Most RAW files begin as a TIFF does, so their name counts."""
    head, suffix = _head_of(path), path.suffix.lower()
    if format := video_format(head):
        check_video_bytes(path.stat().st_size)
        with path.open("rb") as file:
            check_seconds(movie_seconds(file))
        return format
    if head and named_as_video(path) and not kind_of_file(head):
        titles = ", ".join(format.title for format in VIDEO_FORMATS.values())
        raise PhotoveilError("not_an_image", f"This is not a video that Photoveil knows. It reads {titles}.")
    format = identify(head)
    if format == "tiff" and suffix in PHOTO_SUFFIXES and suffix not in _READABLE:
        raise unsupported(RAW)
    check_size(path.stat())
    return format


def read_content(path: Path, stamp: str | None, digest: str | None = None) -> Content:
    """The content that goes with `stamp`. A video stays on the disk, and is not even read if its `digest` is known."""
    with suppress(FileNotFoundError):
        if video_format(_head_of(path)):
            found = OnDisk(path, digest, path.stat().st_size, None) if digest else OnDisk.of(path)
            (video := replace(found, stamp=stamp)).check_unchanged()
            return video
    return read_file(path, stamp)


def companion_warning(path: Path) -> str | None:
    """What a file that is no photo, but travels with one, can give away."""
    takeout = path.suffix == ".json" and any(suffix.lower() in PHOTO_SUFFIXES for suffix in path.suffixes)
    return _COMPANIONS.get(".xmp" if takeout else path.suffix.lower())


def _head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)
