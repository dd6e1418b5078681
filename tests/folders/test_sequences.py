"""Ordinary steps over a watched folder, in any order."""

import os
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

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
from tests.folders.stepped import Stepped
from tests.folders.watched import is_clean
from tests.phone_clips import film

ALL_NAMES = ["a.png", "b.png", "album/c.png"]
NAMES = st.sampled_from(ALL_NAMES)
ANY = st.integers(0, 2)
with_photos = precondition(lambda self: self.names())


def level(data):
    return LEVELS.index(face_in(data).replace("twice", "cloak"))


class WatchedFolder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name).resolve()
        self.folder = Stepped(self.root)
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

    def teardown(self):
        self.folder.close()
        self.scratch.cleanup()

    def names(self):
        return sorted(self.least)

    def pick(self, which):
        return self.names()[which % len(self.least)]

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

    @initialize(out=st.booleans(), faces=st.sampled_from(LEVELS[1:]))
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

    @rule(name=NAMES, film_first=st.booleans())
    def add_a_live_photo(self, name, film_first):
        identifier = f"LIVE-{self.made}"
        self.owed.add(data := film(identifier))
        steps = [lambda: self.add(name, identifier), lambda: self.folder.drop(f"{identifier}.mov", data)]
        for step in steps[:: -1 if film_first else 1]:
            step()
        self.films[name] = f"{identifier}.mov"

    @with_photos
    @rule(which=ANY, how=st.sampled_from([edited, tagged, resaved]))
    def change(self, which, how):
        name = self.pick(which)
        self.write(name, how(self.read(name)))
        if how is not tagged:
            self.signed.discard(name)

    @with_photos
    @rule(which=ANY, new=NAMES, offline=st.booleans())
    def rename(self, which, new, offline):
        if (name := self.pick(which)) != new:
            if new in self.least:
                self.owed.discard(self.read(new))
                self.left |= self.copies()
                self.forget(new)
            self.rename_all({name: new}, offline)

    @with_photos
    @rule(names=st.permutations(ALL_NAMES), offline=st.booleans())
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

    @with_photos
    @rule(which=ANY)
    def choose_by_hand(self, which):
        name = self.pick(which)
        self.folder.retry(name, FaceChoice(BOX, "cover"), DetailChoice(SIGN))
        self.signed.add(name)

    @with_photos
    @rule(which=ANY, new=NAMES)
    def copy(self, which, new):
        if (name := self.pick(which)) != new:
            self.write(new, self.read(name))
            self.forget(new)
            self.least[new], self.best[new] = (
                self.least[name],
                self.best.get(name, 0) if self.out else level(self.read(name)),
            )

    @with_photos
    @rule(which=ANY)
    def chmod(self, which):
        (self.folder / self.pick(which)).chmod(0o640)
        self.folder.settle()

    @with_photos
    @rule(which=ANY, offline=st.booleans())
    def delete(self, which, offline):
        name = self.pick(which)
        self.owed.discard(self.read(name))
        self.left |= self.copies()
        self.meanwhile(offline, (self.folder / name).unlink)
        self.forget(name)

    @with_photos
    @rule(which=ANY)
    def restore(self, which):
        name = self.pick(which)
        before = self.read(name)
        if self.folder.restore_in_place(name) and self.read(name) != before:
            assert self.folder.file(name).state == "restored"
            self.best.pop(name, None)
            self.signed.discard(name)
            self.left |= self.copies()

    @with_photos
    @rule(which=ANY, decision=st.sampled_from(["accept", "reject", "retry"]))
    def decide(self, which, decision):
        name = self.pick(which)
        if decision == "retry" or (self.folder.file(name).state in ("partial", "review") and self.is_sound(name)):
            self.left |= self.copies() if decision == "reject" else set()
            getattr(self.folder, decision)(name)
            if decision != "accept":
                self.best.pop(name, None)
                self.signed.discard(name)

    def is_sound(self, name):
        file = self.folder.file(name)
        return face_in((self.folder.store.held / file.held if file.held else file.path).read_bytes()) != "twice"

    @rule(faces=st.sampled_from(LEVELS))
    def change_the_default(self, faces):
        self.default = LEVELS.index(faces)
        self.least = {name: min(least, self.default) for name, least in self.least.items()}
        self.folder.choose(faces=faces)

    @rule(strength=st.sampled_from(["light", "balanced", "strong"]), review=st.booleans())
    def change_a_setting(self, strength, review):
        self.folder.choose(strength=strength)
        self.folder.configure(review=review)

    @rule(out=st.sampled_from([None, "out", "elsewhere"]))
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

    @invariant()
    def no_original_is_lost(self):
        assert self.owed <= self.kept()

    @invariant()
    def what_is_shown_as_done_is_protected(self):
        assert sorted(self.photos()) == self.names()
        for name, file in self.photos().items():
            assert file.state in ("done", "partial", "review", "restored", "dismissed"), file
            if file.state == "done":
                assert file.output.is_relative_to(self.out) if self.out else file.output == file.path
                result = file.output.read_bytes()
                assert is_clean(file.output) and face_in(result) != "twice" and level(result) >= self.least[name]
                assert (pixels_of(result)[:32] == pixels_of(self.read(name))[:32]).all()

    @invariant()
    def no_result_has_become_weaker(self):
        for name, file in self.photos().items():
            if file.state in ("done", "partial", "review"):
                result = (self.folder.store.held / file.held if file.held else file.output).read_bytes()
                assert level(result) >= self.best.get(name, 0) and (has_sign_covered(result) or name not in self.signed)
                self.best[name] = level(result)

    @invariant()
    def no_film_shows_what_its_photo_hides(self):
        for name, film_name in self.films.items():
            shown = (self.out or self.folder.path) / film_name
            if self.folder.file(name).state == "done" and shown.exists():
                covered = shown.read_bytes().endswith(COVERED)
                assert b"Secret" not in shown.read_bytes() and name not in self.signed
                assert covered or self.best.get(name, 0) == 0

    @invariant()
    def each_shared_copy_shows_a_photo_as_it_is_now(self):
        now = [pixels_of(self.read(name))[:32] for name in self.names()]
        for copy in self.copies() - self.left:
            assert any((pixels_of(copy.read_bytes())[:32] == top).all() for top in now), copy


TestWatchedFolder = WatchedFolder.TestCase
TestWatchedFolder.settings = settings(
    max_examples=int(os.environ.get("PHOTOVEIL_SEQUENCES", "6")),
    stateful_step_count=20,
    derandomize=True,
    database=None,
    phases=[Phase.generate],  # Shrinking a failure takes longer than a test may.
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
