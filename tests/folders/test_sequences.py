"""A state machine: ordinary steps over a watched folder, in any order.

Each sequence follows from its number alone, so a failure can be run again by itself. Hypothesis cannot promise that,
since it mixes in constants from whichever modules are loaded. `PHOTOVEIL_SEQUENCES=N` runs the first N.
"""

import itertools
import os
import random

import pytest

from photoveil import DetailChoice, FaceChoice
from tests.folders.drawn import (
    BOX,
    COVERED,
    LEVELS,
    SIGN,
    drawn,
    edited,
    face_in,
    has_sign_covered,
    live,
    pixels_of,
    resaved,
    tagged,
)
from tests.folders.watched import is_clean
from tests.phone_clips import film

STEPS = 20
NAMES = ["a.png", "b.png", "album/c.png"]
EITHER = [False, True]
PRESENT = object()
"""Stands for the names of the photos that are in the folder."""
RULES, INVARIANTS = {}, []


def rule(**values):
    """A step, with the values that each of its arguments may have."""
    return lambda step: RULES.update({step: values}) or step


def invariant(check):
    INVARIANTS.append(check)
    return check


def level(data):
    return LEVELS.index(face_in(data).replace("twice", "cloak"))


class WatchedFolder:
    def __init__(self, folder):
        self.folder, self.root = folder, folder.path.parent
        self.out, self.default, self.made = None, 1, 0
        self.owed = set()
        """What the user wrote, and has not destroyed."""
        self.least = {}
        """By name: the weakest action that has been asked since the photo came."""
        self.best = {}
        """By name: how well its result has been protected."""
        self.left = set()
        """Copies that have become the user's."""
        self.signed = set()
        """The names of the photos on which a cover was drawn by hand."""
        self.films = {}
        """By name: the film of each Live Photo, for as long as that photo is in the folder."""

    def names(self):
        return sorted(self.least)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def kept(self):
        places = self.folder.path, self.folder.home.vault
        return {path.read_bytes() for place in places for path in place.rglob("*") if path.suffix in (".png", ".mov")}

    def write(self, name, data):
        self.owed -= {self.read(name)} if name in self.least else set()
        self.owed.add(data)
        self.folder.drop(name, data)

    def meanwhile(self, offline, step):
        if offline:
            self.folder.stop()
        step()
        if offline:
            self.folder.start()
        self.folder.settle()

    def begin(self, out, faces):
        self.change_the_default(faces)
        self.change_the_mode("out" if out else None)
        self.add("a.png")

    def forget(self, name):
        for known in self.least, self.best, self.films:
            known.pop(name, None)
        self.signed.discard(name)

    @rule(name=NAMES)
    def add(self, name, identifier=None):
        self.made += 1
        self.write(name, live(drawn(self.made), identifier) if identifier else drawn(self.made))
        self.forget(name)
        self.least[name] = self.default

    @rule(name=NAMES, film_first=EITHER)
    def add_a_live_photo(self, name, film_first):
        identifier = f"LIVE-{self.made}"
        self.owed.add(data := film(identifier))
        steps = [lambda: self.add(name, identifier), lambda: self.folder.drop(f"{identifier}.mov", data)]
        for step in steps[:: -1 if film_first else 1]:
            step()
        self.films[name] = f"{identifier}.mov"

    @rule(name=PRESENT, how=[edited, tagged, resaved])
    def change(self, name, how):
        self.write(name, how(self.read(name)))
        if how is not tagged:
            self.signed.discard(name)

    @rule(name=PRESENT, new=NAMES, offline=EITHER)
    def rename(self, name, new, offline):
        if new in self.least:
            self.owed.discard(self.read(new))
            self.left |= self.copies()
            self.forget(new)
        self.rename_all({name: new}, offline)

    @rule(names=list(itertools.permutations(NAMES)), offline=EITHER)
    def renumber(self, names, offline):
        """Swaps are among these."""
        self.rename_all(dict(zip(self.names(), names, strict=False)), offline)

    def rename_all(self, names, offline):
        states, jobs = self.folder.states(), self.folder.jobs()
        left = {path.read_bytes() for path in self.left if path.exists()}
        self.folder.rename_all(names, offline)
        assert self.folder.jobs() == jobs
        assert all(self.folder.file(new).state == states[old] for old, new in names.items())
        self.left |= {path for path in self.copies() if path.read_bytes() in left}
        self.least, self.best, self.films = (
            {names.get(name, name): value for name, value in known.items()}
            for known in (self.least, self.best, self.films)
        )
        self.signed = {names.get(name, name) for name in self.signed}

    @rule(name=PRESENT, new=NAMES, same_file=EITHER)
    def rename_and_edit_unseen(self, name, new, same_file):
        """A cloaked face would be known by its signature, which the drawn faces lack. test_second_cloak has that."""
        if new in self.least or face_in(self.read(name)) in ("cloak", "twice"):
            return
        before, best, signed = self.read(name), self.best.get(name, 0), name in self.signed
        self.left |= self.copies()
        self.owed = self.owed - {before} | {data := edited(before)}

        def step():
            (self.folder / new).parent.mkdir(exist_ok=True)
            (self.folder / name).rename(self.folder / new) if same_file else None
            (self.folder / new).write_bytes(data)
            (self.folder / name).unlink(missing_ok=True)

        self.meanwhile(True, step)
        self.least[new] = self.least[name]
        self.forget(name)
        if (file := self.folder.file(new)).state == "done":
            result = file.output.read_bytes()
            assert level(result) >= best and (has_sign_covered(result) or not signed)

    @rule(name=PRESENT)
    def choose_by_hand(self, name):
        self.folder.retry(name, FaceChoice(BOX, "cover"), DetailChoice(SIGN))
        self.signed.add(name)

    @rule(name=PRESENT, new=NAMES)
    def copy(self, name, new):
        is_owed = (data := self.read(name)) in self.owed
        shared = {path: path.read_bytes() for path in self.copies()}
        self.write(new, data)
        if not is_owed:  # a copy of our result is no original
            self.owed.discard(data)
        self.forget(new)
        self.least[new] = self.least[name]
        output = self.folder.file(new).output
        if output not in shared or not output.exists() or output.read_bytes() != shared[output]:  # or nothing is new
            self.best[new] = self.best.get(name, 0) if self.out else level(data)

    @rule(name=PRESENT)
    def chmod(self, name):
        (self.folder / name).chmod(0o640)
        self.folder.settle()

    @rule(name=PRESENT, offline=EITHER)
    def delete(self, name, offline):
        self.owed.discard(self.read(name))
        self.left |= self.copies()
        self.meanwhile(offline, (self.folder / name).unlink)
        self.forget(name)

    @rule(name=PRESENT)
    def restore(self, name):
        before = self.read(name)
        if self.folder.restore_in_place(name) and self.read(name) != before:
            assert self.folder.file(name).state == "restored"
            self.best.pop(name, None)
            self.signed.discard(name)
            self.left |= self.copies()
            for twin, its_film in list(self.films.items()):  # a copy of a Live Photo comes back with the film too
                alike = twin != name and (pixels_of(self.read(twin))[:32] == pixels_of(before)[:32]).all()
                if alike and self.folder.states().get(its_film) == "restored":
                    del self.films[twin]

    @rule(name=PRESENT, decision=["accept", "reject", "retry"])
    def decide(self, name, decision):
        if decision == "retry" or (self.folder.file(name).state in ("partial", "review") and self.is_sound(name)):
            self.left |= self.copies() if decision == "reject" else set()
            getattr(self.folder, decision)(name)
            if decision != "accept":
                self.best.pop(name, None)
                self.signed.discard(name)

    def is_sound(self, name):
        file = self.folder.file(name)
        return face_in((self.folder.store.held / file.held if file.held else file.path).read_bytes()) != "twice"

    @rule(faces=LEVELS)
    def change_the_default(self, faces):
        self.default = LEVELS.index(faces)
        self.least = {name: min(least, self.default) for name, least in self.least.items()}
        self.folder.choose(faces=faces)

    @rule(strength=["light", "balanced", "strong"], review=EITHER)
    def change_a_setting(self, strength, review):
        self.folder.choose(strength=strength)
        self.folder.configure(review=review)

    @rule(out=[None, "out", "elsewhere"])
    def change_the_mode(self, out):
        self.left |= self.copies()
        self.out = out and self.root / out
        self.folder.watch(out=self.out)
        self.left |= self.copies()

    @rule()
    def protect_them_too(self):
        self.folder.watch(existing=True)

    @rule()
    def restart(self):
        jobs = self.folder.jobs()
        self.meanwhile(True, lambda: None)
        assert self.folder.jobs() == jobs

    def photos(self):
        return {name: file for name, file in self.folder.files().items() if name.endswith(".png")}

    def copies(self):
        return set(self.out.rglob("*.png")) if self.out else set()

    @invariant
    def no_original_is_lost(self):
        assert self.owed <= self.kept()

    @invariant
    def what_is_shown_as_done_is_protected(self):
        assert sorted(self.photos()) == self.names()
        for name, file in self.photos().items():
            assert file.state in ("done", "partial", "review", "restored", "dismissed"), file
            if file.state == "done":
                assert file.output.is_relative_to(self.out) if self.out else file.output == file.path
                result = file.output.read_bytes()
                assert is_clean(file.output) and face_in(result) != "twice" and level(result) >= self.least[name]
                assert (pixels_of(result)[:32] == pixels_of(self.read(name))[:32]).all()

    @invariant
    def no_result_has_become_weaker(self):
        for name, file in self.photos().items():
            if file.state in ("done", "partial", "review"):
                result = (self.folder.store.held / file.held if file.held else file.output).read_bytes()
                assert level(result) >= self.best.get(name, 0) and (has_sign_covered(result) or name not in self.signed)
                self.best[name] = level(result)

    @invariant
    def no_film_shows_what_its_photo_hides(self):
        for name, film_name in self.films.items():
            shown = (self.out or self.folder.path) / film_name
            if self.folder.file(name).state == "done" and shown.exists():
                covered = shown.read_bytes().endswith(COVERED)
                assert b"Secret" not in shown.read_bytes() and name not in self.signed
                assert covered or self.best.get(name, 0) == 0

    @invariant
    def each_shared_copy_shows_a_photo_as_it_is_now(self):
        now = [pixels_of(self.read(name))[:32] for name in self.names()]
        for copy in self.copies() - self.left:
            assert any((pixels_of(copy.read_bytes())[:32] == top).all() for top in now), copy


@pytest.mark.parametrize("number", range(int(os.environ.get("PHOTOVEIL_SEQUENCES", "6"))))
def test_no_sequence_of_ordinary_steps_loses_an_original_or_takes_protection_away(stepped, number):
    choose, machine = random.Random(number).choice, WatchedFolder(stepped)

    def take(step, values):
        given = {}
        for key, among in values.items():  # a photo's new name is another than it has
            among = machine.names() if among is PRESENT else among
            given[key] = choose([each for each in among if key != "new" or each != given["name"]])
        print(step.__name__, given)
        step(machine, **given)
        for check in INVARIANTS:
            check(machine)

    take(WatchedFolder.begin, {"out": EITHER, "faces": LEVELS[1:]})
    for _ in range(STEPS):
        take(*choose([each for each in RULES.items() if machine.names() or PRESENT not in each[1].values()]))
