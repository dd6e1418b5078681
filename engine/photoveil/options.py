"""What the user asks for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args, get_origin, get_type_hints

from photoveil.action_table import ACTIONS
from photoveil.errors import PhotoveilError

if TYPE_CHECKING:
    FaceAction = str
else:
    FaceAction = Literal[tuple(ACTIONS)]
Fallback = Literal["auto", "soften", "cover", "none"]
Strength = Literal["light", "balanced", "strong"]
Retrieval = Literal["hide", "keep"]
OutputFormat = Literal["same", "jpeg", "png", "webp"]
CoverStyle = Literal["solid", "emoji", "neutral", "mosaic", "blur"]
Coarseness = Literal["fine", "medium", "coarse"]
Detection = Literal["normal", "eager"]
Attribute = Literal[
    "smile",
    "age",
    "arched-eyebrows",
    "bushy-eyebrows",
    "eye-bags",
    "big-nose",
    "pointy-nose",
    "full-lips",
    "make-up",
    "lipstick",
    "stubble",
]
"""What a replaced face may change. Hair, sex, glasses and the rest stay as they are."""
Box = tuple[int, int, int, int]
"""x, y, width and height, in upright pixels."""


def _check_choices(values: object) -> None:
    for name, kind in get_type_hints(type(values)).items():
        value = getattr(values, name)
        if get_origin(kind) is Literal and value not in get_args(kind):
            raise PhotoveilError("bad_option", f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}.")


@dataclass(frozen=True)
class Person:
    """Someone enrolled: what to do with their face, and their mean embedding under each recogniser."""

    name: str
    embeddings: Mapping[str, tuple[float, ...]] = field(repr=False, hash=False)
    action: FaceAction = "cloak"

    def __post_init__(self) -> None:
        _check_choices(self)


@dataclass(frozen=True)
class FaceChoice:
    """An action for the face that was found at `box`. Where none was found, the box is a face that was missed."""

    box: Box
    action: FaceAction

    def __post_init__(self) -> None:
        _check_choices(self)
        if len(self.box) != 4 or min(self.box[2:]) <= 0:
            raise PhotoveilError("bad_option", f"A box is x, y, width and height, with some area, not {self.box!r}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings, the query fields and the flags derive from these fields, and a flag's help from its docstring."""

    faces: FaceAction = "cloak"
    """What to do with faces. `anonymize` replaces each with a different face; hair, body, clothes and place stay,
    so someone who knows the person may still tell. `cover` is the safe choice."""
    strength: Strength = "balanced"
    """How much a cloak may change a face."""
    fallback: Fallback = "auto"
    """For a face that a cloak cannot hide. `auto` softens it if it is small in the frame, and else leaves it."""
    retrieval: Retrieval = "hide"
    """Whether to hide the photo from image search."""
    format: OutputFormat = "same"
    """The format of the protected file."""
    cover: CoverStyle = "solid"
    """The look of a covered face. `emoji` smiles, and `neutral` does not."""
    coarseness: Coarseness = "medium"
    """Of a mosaic or a blur."""
    detection: Detection = "normal"
    """`eager` accepts doubtful faces too."""
    closeness: float = 0.3
    """The t of a replaced face, from 0 to 1: each trait that is this unusual among like faces is changed."""
    epsilon: float = 2.0
    """The differential privacy spent on each trait of a replaced face, from 0 up. Less is more random."""
    pinned: tuple[Attribute, ...] = ("smile",)
    """The traits that a replaced face keeps."""
    keep_credit: bool = False
    """Keep the author, copyright and caption."""
    people: tuple[Person, ...] = ()
    models: Path | str | None = None
    """A folder of ONNX files with cards, which replace the built-in models of the same role."""
    pack: Path | str | None = None
    """The folder of the recommended pack, whose models join the built-in ones."""
    index: Path | str | None = None
    """A reference set from `photoveil index build`, in place of the built-in one."""
    split: Callable[[bytes], bytes] | None = None
    """Carries a probe gradient to another machine and brings the noise back, or raises OSError."""
    device: str = "auto"
    seed: int | None = None

    def __post_init__(self) -> None:
        _check_choices(self)
        if not 0 <= self.closeness <= 1:
            raise PhotoveilError("bad_option", f"closeness must be from 0 to 1, not {self.closeness!r}.")
        if not 0 <= self.epsilon < math.inf:
            raise PhotoveilError("bad_option", f"epsilon must be a number from 0 up, not {self.epsilon!r}.")
        if not set(self.pinned) <= set(get_args(Attribute)):
            names = ", ".join(get_args(Attribute))
            raise PhotoveilError("bad_option", f"pinned must list some of {names}, not {self.pinned!r}.")

    def only_cleans(self, choices: Sequence[FaceChoice] = ()) -> bool:
        """Whether no pixel is to be touched, so that no model is needed."""
        actions = {self.faces, *(choice.action for choice in choices), *(person.action for person in self.people)}
        return self.retrieval == "keep" and actions == {"keep"}
