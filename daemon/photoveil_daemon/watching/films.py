"""A Live Photo's film in a watched folder. It waits for its photo, and goes the way that this went."""

import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from photoveil.options import Options
from photoveil_daemon.delivery.in_place import Replacement, Replacements, Unprotected
from photoveil_daemon.delivery.outbox import Outbox
from photoveil_daemon.files.live_photos import film_beside, namesakes_pair, nearest, photo_beside
from photoveil_daemon.files.replace import Changed, stamp_at
from photoveil_daemon.files.walk import read_content
from photoveil_daemon.jobs.already_done import no_weaker
from photoveil_daemon.jobs.film import FilmDecision, film_for, left_out
from photoveil_daemon.store.databases.folders import BY_NAME
from photoveil_daemon.store.history import History
from photoveil_daemon.store.history.outputs import Output
from photoveil_daemon.store.reports import report_from
from photoveil_daemon.watching.records.store import File, Store

_IN_THE_VAULT = "It is in the vault, and comes back when the photo is restored."


def photo_of(store: Store, film: File) -> File | None:
    """Raises `Changed` for as long as the photo has not had its turn."""
    tied = {note.path: note for note in store.tied_to(film) if note.follows is None and stamp_at(note.path)}
    beside = photo_beside(film.path)
    namesake = beside and _at_rest(store, beside, film)
    if tied:
        return _at_rest(store, nearest(film.path, tied), film)
    return namesake if namesake and namesakes_pair(film.path, _apple_id(film), _apple_id(namesake)) else None


def reopen_films(store: Store, path: Path) -> list[Path]:
    """Have those films of this file's Live Photo looked at anew whose photo has gone another way since."""
    file, beside = store.at(path), film_beside(path)
    if not file:
        return []
    films = [file, *store.tied_to(file), beside and store.at(beside)]
    reopened = []
    for film in {each.path: each for each in films if each}.values():
        with suppress(Changed):  # the photo's own turn will see to it
            photo = photo_of(store, film) if film.follows is not None or photo_beside(film.path) else None
            if photo and _fate(photo) not in ("", film.follows) and _must_follow(film, photo):
                store.save(replace(film, state="due", stamp=None, held=None))
                reopened.append(film.path)
    return reopened


class Films:
    """Every call blocks."""

    def __init__(self, store: Store, history: History, replacements: Replacements, outbox: Outbox | None) -> None:
        self._store, self._history, self._replacements, self._outbox = store, history, replacements, outbox

    def tie(self, film: File, photo: File | None) -> File:
        """Note on both that they are one item, so that they stay one under any name."""
        if not photo:
            return film.as_film()
        live_id = _apple_id(film) or photo.live_id or BY_NAME + secrets.token_hex(12)
        self._store.amend(photo, live_id=live_id)
        return replace(film, live_id=live_id, follows=_fate(photo))

    def follow(
        self, file: File, before: File | None, photo: File | None, options: Options, replacement: Replacement | None
    ) -> File | Output | None:
        """The film's note if it is left out. Else the photo's result, which it must keep to, if there is one."""
        output = self._history.outputs.find(photo.result) if photo else None
        if not photo and ((before and before.code == "left_out") or (self._outbox and not file.result)):
            film = left_out("its photo is not in this folder")
        elif photo and self._outbox and photo.state in ("failed", "dismissed"):
            film = left_out("its photo has no copy")
        elif output:
            film = film_for(no_weaker(options, output), output.report)
        else:
            return None
        if film.fate == "left_out" and self._outbox:
            self._outbox.withdraw(file.path)
        elif film.fate == "left_out":
            content = read_content(file.path, file.stamp, file.digest)
            original = None
            if replacement and replacement.size == file.size:
                original = self._replacements.original_of(replacement)
            self._replacements.take_away(
                file.path, file.stamp, original or Unprotected(content), photo.result if photo else None
            )
            film = replace(film, words=f"{film.words} {_IN_THE_VAULT}")
        if photo:
            self._record(photo, film)
        return output if film.fate == "same" else replace(file, state="left_out", code="left_out", message=film.words)

    def _record(self, photo: File, film: FilmDecision) -> None:
        """In the photo's note and its job, in place of what they said of the film before."""
        self._store.amend(photo, film_note=film.words)
        if photo.job and (job := self._history.get(photo.job)):
            report = film.added_to(report_from(job)).to_dict()
            self._history.amend(photo.job, film=film.fate, notes=report["notes"], warnings=report["warnings"])


def _at_rest(store: Store, path: Path, film: File) -> File:
    photo = store.at(path)
    if not photo or photo.stamp != stamp_at(path):
        raise Changed(film.path)
    return photo


def _apple_id(file: File) -> str | None:
    return None if (file.live_id or "").startswith(BY_NAME) else file.live_id


def _fate(photo: File) -> str:
    """Differs whenever its film must be decided anew. Empty for a photo that is left alone."""
    if photo.state in ("failed", "dismissed"):
        return photo.state
    return (photo.job or photo.result) if photo.result else ""


def _must_follow(film: File, photo: File) -> bool:
    """A film is left alone only for as long as its photo is."""
    left_alone = film.state in ("existing", "restored")
    return film.state in ("done", "partial", "review", "left_out") or (left_alone and bool(photo.result))
