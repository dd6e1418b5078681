"""Enrolled people: a name, an action and embeddings. No photo is kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel

from photoveil.action_table import ACTIONS
from photoveil.options import FaceAction, Person
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import write_private
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.stored import read_stored


class Enrolled(BaseModel, extra="forbid", allow_inf_nan=False):
    action: FaceAction
    photos: int = 0
    embeddings: dict[str, tuple[float, ...]] = {}

    def learn(self, person: Person, photos: int) -> None:
        """Average in the mean of so many more photos. What only other recognisers know of them stays."""
        self.photos += photos
        for model, new in person.embeddings.items():
            old = self.embeddings.get(model, ())
            pairs = zip(old if len(old) == len(new) else new, new, strict=True)
            self.embeddings[model] = tuple(a + (b - a) * photos / self.photos for a, b in pairs)


class _People(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    people: dict[str, Enrolled] = {}


def load_people(home: Home) -> dict[str, Enrolled]:
    advice = (
        "Nothing is protected meanwhile, as a face might get less than its owner's action. "
        "Put back a backup of it, or rename it and enrol everyone again."
    )
    return (read_stored(home.people, _People, advice) or _People()).people


@contextmanager
def _changing(home: Home, existing: str | None = None) -> Iterator[dict[str, Enrolled]]:
    with FileLock(home.people.with_suffix(".lock")):
        people = load_people(home)
        if existing is not None and existing not in people:
            raise DaemonError("not_found", f"Nobody named {existing!r} is enrolled.")
        yield people
        write_private(home.people, _People(people=people).model_dump_json())


def add(home: Home, person: Person, photos: int, action: FaceAction | None = None) -> Enrolled:
    """Enrol someone, or add these photos' mean embeddings to what is known of them."""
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
    if asked == "keep":
        return ()
    return tuple(
        Person(name, known.embeddings, max(known.action, asked or "keep", key=lambda action: ACTIONS[action].rank))
        for name, known in load_people(home).items()
    )
