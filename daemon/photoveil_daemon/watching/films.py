"""A Live Photo's film in a watched folder. It waits for its photo, and goes the way that this went."""

from dataclasses import replace
from pathlib import Path

from photoveil.options import Options
from photoveil_daemon.delivery.in_place import Replacement, Replacements, Unprotected
from photoveil_daemon.delivery.outbox import Outbox
from photoveil_daemon.files.live_photos import photo_of
from photoveil_daemon.files.replace import Changed, stamp_at
from photoveil_daemon.files.walk import read_content
from photoveil_daemon.jobs.already_done import no_weaker
from photoveil_daemon.jobs.film import FilmDecision, film_for, left_out
from photoveil_daemon.store.history import History
from photoveil_daemon.store.history.outputs import Output
from photoveil_daemon.store.reports import report_from
from photoveil_daemon.watching.records.store import File, Store

_IN_THE_VAULT = "It is in the vault, and comes back when the photo is restored."


def reopen(store: Store, film: Path) -> None:
    """Have it looked at anew, since its photo has gone another way."""
    if (file := store.at(film)) and file.state in ("done", "partial", "review", "left_out"):
        store.save(replace(file, state="due", stamp=None, held=None))


class Films:
    """Every call blocks."""

    def __init__(self, store: Store, history: History, replacements: Replacements, outbox: Outbox | None) -> None:
        self._store, self._history, self._replacements, self._outbox = store, history, replacements, outbox

    def photo_of(self, film: Path) -> File | None:
        """Raises `Changed` for as long as the photo has not had its turn."""
        if not (path := photo_of(film)):
            return None
        photo = self._store.at(path)
        if not photo or photo.stamp != stamp_at(path):
            raise Changed(film)
        return photo

    def follow(
        self, file: File, photo: File, options: Options, replacement: Replacement | None
    ) -> File | Output | None:
        """The film's note if it is left out. Else the photo's result, which it must keep to, if there is one."""
        output = self._history.outputs.find(photo.result)
        if self._outbox and photo.state in ("failed", "dismissed"):
            film = left_out("its photo has no copy")
        elif output:
            film = film_for(no_weaker(options, output), output.report)
        else:
            return None
        if film.fate == "same":
            self._record(photo, film)
            return output
        if self._outbox:
            self._outbox.withdraw(file.path)
        else:
            content = read_content(file.path, file.stamp, file.digest)
            original = self._replacements.behind(replacement) if replacement and replacement.size == file.size else None
            self._replacements.take_away(file.path, file.stamp, original or Unprotected(content), photo.result)
            film = replace(film, words=f"{film.words} {_IN_THE_VAULT}")
        self._record(photo, film)
        return replace(file, state="left_out", message=film.words)

    def _record(self, photo: File, film: FilmDecision) -> None:
        """In the photo's note and its job, in place of what they said of the film before."""
        self._store.note_film(photo, film.words)
        if photo.job and (job := self._history.get(photo.job)):
            report = film.added_to(report_from(job)).to_dict()
            self._history.amend(photo.job, film=film.fate, notes=report["notes"], warnings=report["warnings"])
