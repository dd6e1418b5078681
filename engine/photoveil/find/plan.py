"""Which faces a frame has, and what is to be done with each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from photoveil.action_table import ACTIONS, outranks, strongest
from photoveil.errors import PhotoveilError
from photoveil.find.align import Face
from photoveil.find.detect import find_again, find_faces, overlap, repeats
from photoveil.find.embed import CLEAR, Description, describe
from photoveil.find.people import Match, embeddings_of, identify
from photoveil.find.second_opinion import with_second_opinion, without_askew_patterns
from photoveil.options import Box, Choice, DetailChoice, FaceAction, FaceChoice, Options, Person, Strength, written
from photoveil.runtime.model_set import ModelSet
from photoveil.runtime.parallel import all_of

SAME_FACE = 0.7
"""The overlap from which a choice is for something that was found."""
_TAKEN_IN = 0.8
"""A box that holds this share of a face's own holds its eyes, nose and mouth."""
NEGLIGIBLE_WIDTH = 10
"""Below this many pixels recognisers no longer know a face, as `benchmarks.detection` measures."""


@dataclass(frozen=True)
class Target:
    """One face in one frame, and what is to be done with it."""

    face: Face
    asked: FaceAction
    action: FaceAction
    """The one to apply, which differs after a failure."""
    strength: Strength
    person: Person | None = None
    """Its owner, by a sure or a confirmed match."""
    dose: float = 1
    """How much of the action's change to paint."""
    drawn: bool = False
    """By the user, where no face was found."""
    chosen: Box | None = None
    """The box of the choice that gave it its action."""
    slack: float = 0
    """By how many pixels its place may be off, where it was followed and not seen."""
    protected_before: bool = False
    """It came with our own cloak or replacement, so its real face is not at hand."""
    partly_restored: bool = False
    """It came with only a part of one."""
    maybe: Person | None = None
    """Who it may be, by a doubtful match."""
    confirmed: bool = False
    likeliest: Person | None = None
    """Whose other photos its change moves away from too. If it is only someone like them, that does no harm."""
    in_doubt: bool = False
    """It is not taken for a face. It gets at most a cloak, which is not judged, and no cover spares it."""
    before: Description | None = field(default=None, repr=False)
    """The face as it was. In a video only the frames that are measured have it."""

    @property
    def width(self) -> int:
        return min(self.face.box[2:])

    @property
    def negligible(self) -> bool:
        return self.width < NEGLIGIBLE_WIDTH


def unchosen_target(face: Face, match: Match, options: Options) -> Target:
    """A sure match gives its person's action. Any other match can only strengthen the default.

    A child gets at least the options' action for children, unless it surely is someone who is to be kept.
    A doubtful find is taken for a face if it may be someone who is enrolled for more than a cloak.
    """
    least = options.children if match.child else "keep"
    if match.sure or any(outranks(person.action, "cloak") for person in match.possible):
        face = replace(face, doubtful=False)
    if match.sure:
        own = strongest([match.sure.action, least]) if match.sure.action != "keep" else "keep"
        return Target(face, own, own, options.strength, match.sure)
    usual = strongest([options.faces, least])
    action = strongest([usual, *(person.action for person in match.possible)])
    if face.doubtful and (options.detection != "eager" or action == "keep"):
        cloaks = ACTIONS[action].optimised or ACTIONS[options.faces].optimised
        return Target(face, action, "cloak" if cloaks else "keep", options.strength, in_doubt=True)
    cause = next((person for person in match.possible if person.action == action != usual), None)
    return Target(face, action, action, options.strength, maybe=match.likely or cause)


def target_for(face: Face, clarity: float, match: Match, choice: FaceChoice | None, options: Options) -> Target | None:
    """A choice comes first, then the enrolled owner's action, then the options. None if the find is dismissed.

    What is plainly a face cannot be dismissed, only kept: it has to count in the verdict.
    """
    target = unchosen_target(face, match, options)
    if choice is None:
        return target
    if choice.action == "ignore" and not match.sure and (face.doubtful or clarity < CLEAR):
        return None
    action, strength = "keep" if choice.action == "ignore" else choice.action, choice.strength or options.strength
    owner = match.sure or (target.maybe if choice.confirmed else None)
    face, confirmed = replace(face, doubtful=False), choice.confirmed and bool(owner)
    return Target(face, action, action, strength, owner, chosen=choice.box, confirmed=confirmed)


@dataclass(frozen=True)
class Plan:
    targets: list[Target]
    for_details: list[DetailChoice]
    ignored: list[Box]
    fell_on: dict[Box, Box]
    """The found face of each choice that has one."""


def matches(chosen: Sequence[Box], found: Sequence[Box]) -> dict[int, int]:
    """The index of its choice for each find that has one.

    The closest pair goes first, so a find's own box always wins, and no choice takes the place of another.
    """
    shares = [
        (overlap(box, other)[1], row, index) for row, box in enumerate(found) for index, other in enumerate(chosen)
    ]
    pairs: dict[int, int] = {}
    for share, row, index in sorted(shares, reverse=True):
        if share > SAME_FACE and row not in pairs and index not in pairs.values():
            pairs[row] = index
    return pairs


def _inside(box: Box, width: int, height: int) -> bool:
    return overlap(box, (0, 0, width, height))[0] > 0


def _takes_in(drawn: Box, found: Box) -> bool:
    """Whether the drawn box stands for the found face, as when the user has moved or resized that face's box."""
    of_smaller, of_larger = overlap(drawn, found)
    return (of_smaller if drawn[2] * drawn[3] >= found[2] * found[3] else of_larger) >= _TAKEN_IN


def check_places(choices: Sequence[Choice], width: int, height: int, medium: str) -> None:
    for choice in choices:
        if not _inside(choice.box, width, height):
            message = f"The box {written(choice.box)} lies outside the {medium}, which is {width} x {height}."
            raise PhotoveilError("bad_option", message, "outside_photo")


def drawn_target(face: Face, choice: FaceChoice, options: Options) -> Target:
    strength = choice.strength or options.strength
    return Target(face, choice.action, choice.action, strength, drawn=True, chosen=choice.box)


def faces_to_plan(models: ModelSet, pixels: np.ndarray, options: Options, *, second: bool = False) -> list[Face]:
    """The doubtful ones too, in the order of a report. With `second` the second detector is asked in any case.

    Its finds follow the first's, and those of an eager scan follow both. An eager scan always asks it, so a face has
    the same number under any options.
    """

    def scanned(*, eager: bool) -> list[Face]:
        found = find_faces(models.detector, pixels, eager=eager, doubtful=True)
        return without_askew_patterns(models.detector, pixels, found)

    faces = scanned(eager=False)
    if second or options.asks_second_detector():
        faces = with_second_opinion(models.detector, pixels, faces, eager=options.detection == "eager")
    more = scanned(eager=True) if options.detection == "eager" else []
    return faces + [face for face in more if not repeats(face, faces)]


def plan(
    models: ModelSet,
    pixels: np.ndarray,
    options: Options,
    choices: Sequence[Choice],
    later: bool = False,
    faces: Sequence[Face] | None = None,
) -> Plan:
    """In a `later` frame a choice's box is only where its face is thought to have gone.

    `faces` are those of `faces_to_plan`, if the frame has been scanned already.
    """
    height, width = pixels.shape[:2]
    choices = [choice for choice in choices if _inside(choice.box, width, height)]  # Pages may differ in size.
    for_faces = [choice for choice in choices if isinstance(choice, FaceChoice)]
    faces = faces_to_plan(models, pixels, options) if faces is None else faces
    descriptions = all_of([partial(describe, models.everyone, pixels, face) for face in faces])
    identified = identify(models, [each.embeddings for each in descriptions], options.people)
    if options.tells_children():
        from photoveil.find.children import taken_for_children

        children = taken_for_children(pixels, faces)
        identified = [replace(match, child=child) for match, child in zip(identified, children, strict=True)]
    pairs = matches([choice.box for choice in for_faces], [face.box for face in faces])
    added = [each for index, each in enumerate(for_faces) if index not in pairs.values() and each.action != "ignore"]
    targets, ignored = [], []
    for row, (face, before, match) in enumerate(zip(faces, descriptions, identified, strict=True)):
        choice = for_faces[pairs[row]] if row in pairs else None
        choice = replace(choice, box=face.box) if choice and later else choice
        moved = choice and choice.action == "ignore" and any(_takes_in(each.box, face.box) for each in added)
        if not moved and (target := target_for(face, before.clarity, match, choice, options)):
            of_owner = embeddings_of(target.person, (*models.checkers, *models.vetoes)) if target.person else {}
            likeliest = target.person or match.likely
            targets.append(replace(target, likeliest=likeliest, before=replace(before, of_owner=of_owner)))
        else:
            ignored.append(face.box)
    for choice in added:
        face = find_again(models.detector, pixels, Face.from_box(choice.box))
        targets.append(replace(drawn_target(face, choice, options), before=describe(models.everyone, pixels, face)))
    for_details = [choice for choice in choices if isinstance(choice, DetailChoice)]
    return Plan(targets, for_details, ignored, {for_faces[index].box: faces[row].box for row, index in pairs.items()})
