"""Which files a folder holds, and which of them are photos."""

import itertools
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from photoveil.errors import PhotoveilError
from photoveil.imaging import FORMATS, PHOTO_SUFFIXES
from photoveil.imaging.formats import RAW, identify, unsupported
from photoveil_daemon.files.replace import sweep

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
        [".mov", ".mp4", ".m4v", ".3gp", ".avi", ".mkv", ".webm", ".mts"],
        "A video, such as a Live Photo's, is not protected. It may show faces and hold the place.",
    ),
}
ONLINE_ONLY = "This photo is online only. Download it to have it protected."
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


def is_photo(path: Path) -> bool:
    """By its name or its content. Whether it can be protected is for `check_readable` and the engine to say."""
    if named_as_photo(path):
        return True
    with suppress(OSError, PhotoveilError):
        if path.is_file() and not online_only(path):
            return bool(_format_of(path))
    return False


def check_readable(path: Path) -> str:
    """The format, or a refusal, from the first bytes. Most RAW files begin as a TIFF does, so their name counts."""
    format, suffix = _format_of(path), path.suffix.lower()
    if format == "tiff" and suffix in PHOTO_SUFFIXES and suffix not in _READABLE:
        raise unsupported(RAW)
    return format


def companion_warning(path: Path) -> str | None:
    """What a file that is no photo, but travels with one, can give away."""
    takeout = path.suffix == ".json" and any(suffix.lower() in PHOTO_SUFFIXES for suffix in path.suffixes)
    return _COMPANIONS.get(".xmp" if takeout else path.suffix.lower())


def _format_of(path: Path) -> str:
    with path.open("rb") as file:
        return identify(file.read(2048))
