"""The parts of a report: a face, a detail, a model, a video and a note."""

from dataclasses import dataclass, field
from typing import Literal

from photoveil.options import Box, FaceAction, Strength

Verdict = Literal["hidden", "still_matches", "too_small", "negligible", "kept", "bare", "protected_before"]
EXPOSED: tuple[Verdict, ...] = ("still_matches", "too_small", "bare", "protected_before")
"""The verdicts of a face that was to be hidden, and is not known to be."""
DetailKind = Literal["text", "plate", "code", "box"]
DetailVerdict = Literal["hidden", "still_readable", "visible", "kept"]
Method = Literal["drawn", "warped"]
LookChange = Literal["age", "expression"]


@dataclass(frozen=True)
class Note:
    """A warning: `code` is for programs, `message` for the user."""

    code: str
    message: str


@dataclass(frozen=True)
class Find:
    """A face, a text, a plate or a code in a photo."""

    number: int
    kind: str
    box: Box
    doubtful: bool = False
    person: str | None = None


@dataclass(frozen=True, kw_only=True)
class MatchReport:
    """A saved face beside the likeliest face of another photo."""

    photo: int
    """Its place among those that were given to compare with, from 0."""
    matches: bool
    """Some recogniser takes the two for one person."""
    similarity: dict[str, float] = field(default_factory=dict)
    """By model. Empty if that photo shows no face."""
    matched_before: bool = False
    """The same of the original face. Where this is false, the other photo says nothing of the protection."""


@dataclass(frozen=True, kw_only=True)
class FaceReport:
    box: Box
    action: FaceAction
    """The one applied, which is the fallback's where that took the place of a cloak that fell short."""
    verdict: Verdict
    asked: FaceAction | None = None
    """The action asked for."""
    person: str | None = None
    """The face's owner, if they are enrolled."""
    chance: float | None = None
    """Roughly how likely a face search is to match this face with another photo of its owner, from 0 to 1."""
    similarity: dict[str, float] = field(default_factory=dict)
    """By model: the cosine between the original face and the saved one after a site's recompression."""
    similarity_before: dict[str, float] = field(default_factory=dict)
    """The same, had the photo been posted unprotected."""
    ssim: float | None = None
    """Between the aligned 112 px crops of the original and the saved face."""
    frame: int = 0
    doubtful: bool = False
    """It may not be a face. Unless the detection is eager it is left as it is, and counts for nothing."""
    chosen: Box | None = None
    """The box of the choice that gave it its action."""
    added: bool = False
    """By a choice, where no face was found."""
    under_cover: bool = False
    """It was to stay visible, but a cover that could not spare it hides a part."""
    method: Method | None = None
    """How a replaced face was made."""
    strength: Strength | None = None
    """Of its cloak, or of the one that was tried before a fallback."""
    held_back: LookChange | None = None
    """Its cloak stopped growing, as a larger one would have changed this. `strong` goes on regardless."""
    against: tuple[MatchReport, ...] = ()
    """From `check`, for each other photo that it was given."""

    start: float | None = None
    end: float | None = None
    """In a video, the seconds between which it is followed. There `frame` and `box` are of its picture."""

    @property
    def passed_over(self) -> bool:
        """It may be no face, and was left for the user to judge."""
        return self.doubtful and self.verdict == "kept"

    @property
    def exposed(self) -> bool:
        return self.verdict in EXPOSED


@dataclass(frozen=True, kw_only=True)
class DetailReport:
    """A region that is no face. What it says is kept nowhere."""

    kind: DetailKind
    """`box` is a rectangle of the user's."""
    box: Box
    verdict: DetailVerdict
    """`visible` was only to be listed, and `kept` was left by a choice."""
    frame: int = 0


@dataclass(frozen=True, kw_only=True)
class ModelReport:
    name: str
    role: Literal["cloak", "check"]
    threshold: float
    """Above this similarity the model says "same person"."""


@dataclass(frozen=True, kw_only=True)
class AttributeReport:
    """The privacy of a reference population's attributes after selection under these options.

    It describes attributes, not pixels, and no face of this photo: a face's own figures would tell its attributes.
    """

    population: int
    k_anonymity: int
    l_diversity: int
    entropy_l_diversity: float
    t_closeness: float
    epsilon: float
    """Spent on all of a face's unpinned attributes together."""


@dataclass(frozen=True, kw_only=True)
class VideoReport:
    seconds: float
    width: int
    height: int
    """Upright."""
    frames: int
    sound: Literal["kept", "dropped", "none"]
    reencoded: bool = False
    """Otherwise every frame is as it was."""
