"""A Live Photo is two files: a photo, and beside it a film of the same name that lasts a few seconds."""

import os
from contextlib import suppress
from pathlib import Path

from photoveil_daemon.files.movie_length import movie_seconds
from photoveil_daemon.files.walk import is_video, online_only

LONGEST_FILM_SECONDS = 6
_STILLS = (".heic", ".heif", ".jpg", ".jpeg")
_FILMS = (".mov", ".mp4")


def photo_of(film: Path) -> Path | None:
    photo = _beside(film, _STILLS) if film.suffix.lower() in _FILMS else None
    return photo if photo and _is_short(film) else None


def film_of(photo: Path) -> Path | None:
    film = _beside(photo, _FILMS) if photo.suffix.lower() in _STILLS else None
    return film if film and photo_of(film) == photo else None


def _beside(path: Path, suffixes: tuple[str, ...]) -> Path | None:
    spellings = (path.with_suffix(each) for suffix in suffixes for each in (suffix.upper(), suffix))
    with suppress(OSError):
        if found := [other for other in spellings if other.is_file() and not other.is_symlink()]:
            names = set(os.listdir(path.parent))  # noqa: PTH208 (where case is ignored, only this tells the real name)
            return next((other for other in found if other.name in names), None)
    return None


def _is_short(film: Path) -> bool:
    with suppress(OSError):
        if not online_only(film) and is_video(film):
            with film.open("rb") as file:
                return 0 < movie_seconds(file) <= LONGEST_FILM_SECONDS
    return False
