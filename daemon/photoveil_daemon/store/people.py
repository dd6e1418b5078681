"""Enrolled people: a name, an action, embeddings, and a crop of the face from their photos. No whole photo is kept."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal

from filelock import FileLock
from pydantic import Base64Bytes, BaseModel, Field

from photoveil.action_table import ACTIONS, outranks, strongest
from photoveil.options import FaceAction, Options, Person
from photoveil.report import Note
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import write_private
from photoveil_daemon.store.databases.history import open_history
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.reports import people_digest
from photoveil_daemon.store.stored import read_stored

PHOTOS_WANTED = 3
"""With this many other photos of a person, the cloak works measurably better."""
MOST_CROPS = 8
"""For each person. At about 60 kB each, the file stays quick to read for every job."""


class Enrolled(BaseModel, extra="forbid", allow_inf_nan=False):
    action: FaceAction
    photos: int = 0
    embeddings: dict[str, tuple[float, ...]] = Field(default={}, repr=False)
    """Of the recognisers that were there for their first photo. A later one learns them from the crops."""
    crops: list[Base64Bytes] = Field(default=[], repr=False)
    """The first, which a steady stand-in is made from, and the latest."""

    @property
    def photos_wanted(self) -> int:
        """How many more to ask for. One without a crop does not count, as a new recogniser cannot learn from it."""
        return max(0, PHOTOS_WANTED - len(self.crops))

    def learn(self, person: Person, photos: int) -> None:
        """Average in the mean of so many more photos. What only other recognisers know of them stays."""
        if not self.photos:
            self.embeddings = dict(person.embeddings)
        self.photos += photos
        for model in self.embeddings.keys() & person.embeddings.keys():
            old, new = self.embeddings[model], person.embeddings[model]
            if len(old) == len(new):
                self.embeddings[model] = tuple(
                    a + (b - a) * photos / self.photos for a, b in zip(old, new, strict=True)
                )
            else:  # another model has taken that name
                del self.embeddings[model]
        self.crops = list(dict.fromkeys([*self.crops, *person.crops]))
        del self.crops[1 : 1 - MOST_CROPS]

    def as_person(self, name: str, at_least: FaceAction = "keep") -> Person:
        return Person(name, self.embeddings, strongest([self.action, at_least]), tuple(self.crops))


class _People(BaseModel, extra="forbid"):
    version: Literal[1, 2] = 2
    people: dict[str, Enrolled] = {}


def load_people(home: Home) -> dict[str, Enrolled]:
    if (stored := _read(home)).version == 2:
        return stored.people
    with _lock(home):
        stored = _read(home)  # another process may have migrated it meanwhile
        return stored.people if stored.version == 2 else _migrate(home, stored.people)


def _read(home: Home) -> _People:
    advice = (
        "Nothing is protected meanwhile, as a face might get less than its owner's action. "
        "Put back a backup of it, or rename it and enrol everyone again."
    )
    return read_stored(home.people, _People, advice) or _People()


def _write(home: Home, people: dict[str, Enrolled]) -> None:
    write_private(home.people, _People(people=people).model_dump_json())


def _lock(home: Home) -> FileLock:
    """One thread may take it twice."""
    return FileLock(home.people.with_suffix(".lock"), is_singleton=True)


def _migrate(home: Home, old: dict[str, Enrolled]) -> dict[str, Enrolled]:
    """They are the same people, so what was made for them stays done. The outputs go first: that can be repeated."""
    new = {name: known.model_copy(update={"embeddings": _from_version_1(known)}) for name, known in old.items()}
    update = "UPDATE outputs SET options = json_set(options, '$.people', ?) WHERE json_extract(options, '$.people') = ?"
    with closing(open_history(home)) as history:
        for asked in ACTIONS:
            history.query(update, *(people_digest(_as_persons(each, asked)) for each in (new, old)))
    with suppress(OSError):  # it is read-only, or the disk is full
        _write(home, new)
    return new


def _from_version_1(known: Enrolled) -> dict[str, tuple[float, ...]]:
    """Three nets gave 256 numbers: the 128 of student A's space, then those of student B's. Two of them are gone."""
    embeddings = dict(known.embeddings)
    wide = [embeddings.get(f"photoveil-{net}", ()) for net in ("separable", "bottleneck", "dense")]
    total = [sum(column) for column in zip(*filter(None, wide), strict=False)]
    for student, half in ("a", total[:128]), ("b", total[128:]):
        if length := math.hypot(*half):
            embeddings.setdefault(f"photoveil-student-{student}", tuple(value / length for value in half))
    embeddings.pop("photoveil-bottleneck", None)
    if dense := embeddings.pop("photoveil-dense", None):  # a steady stand-in's face comes from these very numbers
        embeddings["photoveil-attributes"] = dense
    return embeddings


@contextmanager
def _changing(home: Home, existing: str | None = None) -> Iterator[dict[str, Enrolled]]:
    with _lock(home):
        people = load_people(home)
        if existing is not None and existing not in people:
            raise DaemonError("not_found", f"Nobody named {existing!r} is enrolled.")
        yield people
        _write(home, people)


def add(home: Home, person: Person, photos: int, action: FaceAction | None = None) -> Enrolled:
    """Enrol someone, or add these photos to what is known of them."""
    with _changing(home) as people:
        known = people.setdefault(person.name, Enrolled(action=person.action))
        known.action = action or known.action
        known.learn(person, photos)
        return known


def set_action(home: Home, name: str, action: FaceAction) -> Enrolled:
    with _changing(home, name) as people:
        people[name].action = action
        return people[name]


def forget(home: Home, name: str) -> None:
    with _changing(home, name) as people:
        del people[name]


def for_engine(home: Home, asked: FaceAction | None) -> tuple[Person, ...]:
    """`asked` is an action that one request names for all faces. It may strengthen a person's own, never weaken it;
    but `keep` is a request to leave every face alone."""
    return () if asked == "keep" else _as_persons(load_people(home), asked or "keep")


def overridden(home: Home, options: Options) -> list[Note]:
    """The warning, if these options leave every face alone though someone is enrolled for more than a cloak."""
    if options.faces != "keep" or options.people:
        return []
    try:
        actions = {name: known.action for name, known in load_people(home).items() if outranks(known.action, "cloak")}
    except DaemonError:  # only removing metadata needs no list of people
        return [Note("people_overridden", "All faces were kept, as asked, whoever is enrolled.")]
    whose = ", ".join(f"{name} is not {ACTIONS[action].done}" for name, action in actions.items())
    return [Note("people_overridden", f"All faces were kept, as asked, so {whose}.")] if actions else []


def _as_persons(people: dict[str, Enrolled], at_least: FaceAction) -> tuple[Person, ...]:
    return tuple(known.as_person(name, at_least) for name, known in people.items())
