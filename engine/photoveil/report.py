"""What was done to a photo, and what was measured on the result."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from photoveil.action_table import ACTIONS
from photoveil.options import Box, FaceAction
from photoveil.search_report import HashReport as HashReport
from photoveil.search_report import RetrievalReport as RetrievalReport

SCHEMA = 1

Status = Literal["protected", "partial", "failed"]
Outcome = Literal["protected", "cleaned", "as_asked", "needs_a_look", "failed"]
Verdict = Literal["hidden", "still_matches", "too_small", "negligible", "kept", "bare"]
DetailKind = Literal["text", "plate", "code", "box"]
DetailVerdict = Literal["hidden", "still_readable", "visible", "kept"]
Method = Literal["drawn", "warped"]
Reason = Literal[
    "face_still_matches",
    "face_too_small",
    "faces_bare",
    "detail_still_readable",
    "retrieval_still_matches",
    "retrieval_unavailable",
    "metadata_left",
    "protected_before",
]

REASON_WORDS: dict[Reason, str] = {
    "face_still_matches": "A face can still be recognised.",
    "face_too_small": "A face is too small to protect, but may still be recognised.",
    "faces_bare": "Faces in a video cannot be cloaked or replaced yet, so they are bare. Cover or soften them.",
    "detail_still_readable": "A text or a code may still be read.",
    "retrieval_still_matches": "Image search can still find this photo.",
    "retrieval_unavailable": "The photo could not be hidden from image search.",
    "metadata_left": "The copy still holds metadata.",
    "protected_before": "It was protected before, and a second cloak can undo the first. Start from the original.",
}

NO_DETAILS_IN_A_VIDEO = "Text, number plates and codes are not looked for in a video, and stay readable."

_HEADLINES: dict[Outcome, str] = {
    "protected": "Protected.",
    "cleaned": "Cleaned.",
    "as_asked": "Done as asked.",
    "needs_a_look": "Not fully protected.",
}
_NOT_DONE: dict[Verdict, str] = {
    "still_matches": "still recognisable",
    "too_small": "too small to protect",
    "negligible": "too small to be recognised",
    "bare": "left bare",
}
_SOUND_WORDS = {
    "kept": ("Voices are untouched: drop the sound to remove them.",),
    "dropped": ("The sound was dropped.",),
    "none": (),
}
DETAIL_WORDS: dict[DetailKind, tuple[str, str]] = {
    "text": ("text", "texts"),
    "plate": ("number plate", "number plates"),
    "code": ("code", "codes"),
    "box": ("box", "boxes"),
}
_DETAIL_ENDS: dict[DetailVerdict, str] = {
    "hidden": "Covered",
    "still_readable": "Still readable",
    "visible": "Found, and left readable",
    "kept": "Kept",
}


@dataclass(frozen=True, kw_only=True)
class FaceReport:
    box: Box
    action: FaceAction
    """The one applied: a fallback's after a cloak that failed, or `keep` if that was only taken off."""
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

    start: float | None = None
    end: float | None = None
    """In a video, the seconds between which it is followed. There `frame` and `box` are of its picture."""

    @property
    def passed_over(self) -> bool:
        return self.doubtful and self.verdict == "kept"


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


@dataclass(frozen=True, kw_only=True)
class Report:
    status: Status
    reasons: tuple[Reason, ...] = ()
    faces: tuple[FaceReport, ...] = ()
    faces_searched: bool = False
    details: tuple[DetailReport, ...] = ()
    details_searched: bool = False
    ignored: tuple[Box, ...] = ()
    """The finds that a choice dismissed, which are in neither list."""
    retrieval: RetrievalReport | None = None
    attribute_privacy: AttributeReport | None = None
    """When a face was replaced."""
    models: tuple[ModelReport, ...] = ()
    video: VideoReport | None = None
    removed_metadata: tuple[str, ...] = ()
    format: str | None = None
    """The output's format, in lower case: `jpeg`, `png`, ..."""
    ssim: float | None = None
    psnr: float | None = None
    """None when the pixels are unchanged."""
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    error: dict[str, str] | None = None
    """`code` and `message`, when the status is `failed`."""

    @property
    def outcome(self) -> Outcome:
        """What the user is shown."""
        retrieval = self.retrieval.verdict if self.retrieval else None
        return _outcome(self.status, self._verdicts, retrieval)

    @property
    def _verdicts(self) -> set[str]:
        return {each.verdict for each in self.details} | {face.verdict for face in self.faces if not face.passed_over}

    @property
    def hides_someone(self) -> bool:
        """Whether a face or a detail was hidden. Without one, `protected` speaks of image search alone."""
        return "hidden" in self._verdicts

    @property
    def detail(self) -> str:
        """What was done, in words for the user."""
        if self.error:
            return self.error["message"]
        if faces := [face for face in self.faces if not face.passed_over]:
            ends = Counter(_NOT_DONE.get(face.verdict) or ACTIONS[face.action].done for face in faces)
            found = f"{len(faces)} face{'s' if len(faces) > 1 else ''} found"
            words = [f"{found}: {', '.join(f'{count} {end}' for end, count in ends.items())}."]
        else:
            words = ["No face was found." if self.faces_searched else "Faces were left as they are."]
        if "faces_bare" in self.reasons:
            words = [*(words if faces else ()), REASON_WORDS["faces_bare"]]
        if (doubtful := len(self.faces) - len(faces)) == 1:
            words.append("1 doubtful find was left as it is: check whether it is a face.")
        elif doubtful:
            words.append(f"{doubtful} doubtful finds were left as they are: check whether they are faces.")
        words += self._of_details()
        if self.ignored:
            words.append(f"{len(self.ignored)} find{'s were' if self.ignored[1:] else ' was'} dismissed.")
        told = ["face", "detail"]
        if self.retrieval and self.retrieval.verdict != "kept":
            words.append(self.retrieval.summary)
            told.append("retrieval")
        words += [REASON_WORDS[reason] for reason in self.reasons if not reason.startswith(tuple(told))]
        if "metadata_left" not in self.reasons:
            words.append("Metadata removed." if self.removed_metadata else "There was no metadata to remove.")
        words += _SOUND_WORDS[self.video.sound] if self.video else ()
        return " ".join(words)

    def _of_details(self) -> Iterator[str]:
        if self.details_searched and all(each.kind == "box" for each in self.details):
            yield "No text or code was found."
        if self.video and "detail_still_readable" in self.reasons:
            yield NO_DETAILS_IN_A_VIDEO
        for verdict, end in _DETAIL_ENDS.items():
            if kinds := Counter(each.kind for each in self.details if each.verdict == verdict):
                yield f"{end}: {', '.join(f'{n} {DETAIL_WORDS[kind][n > 1]}' for kind, n in kinds.items())}."

    @property
    def summary(self) -> str:
        """The outcome in words, and then the detail."""
        headline = "Done." if self.outcome == "protected" and not self.hides_someone else _HEADLINES.get(self.outcome)
        return f"{headline or ''} {self.detail}".lstrip()

    def to_dict(self) -> dict[str, Any]:
        words = {"outcome": self.outcome, "summary": self.summary, "detail": self.detail}
        return {"schema": SCHEMA, **asdict(self), "retrieval": self.retrieval and self.retrieval.to_dict(), **words}


def _outcome(status: Status, verdicts: set[str], retrieval: str | None) -> Outcome:
    if status != "protected":
        return "failed" if status == "failed" else "needs_a_look"
    if verdicts & {"kept", "visible"}:
        return "as_asked"
    return "protected" if "hidden" in verdicts or retrieval == "hidden" else "cleaned"


def outcome_of(report: Mapping[str, Any]) -> Outcome:
    """Of a stored `Report.to_dict`, which may be older than that field."""
    faces = report.get("faces", ())
    verdicts = {face["verdict"] for face in faces if face["verdict"] != "kept" or not face.get("doubtful")}
    verdicts |= {detail["verdict"] for detail in report.get("details", ())}
    return _outcome(report["status"], verdicts, (report.get("retrieval") or {}).get("verdict"))


@dataclass(frozen=True)
class Result:
    data: bytes = field(repr=False)
    report: Report


@dataclass(frozen=True)
class VideoResult:
    report: Report
    pictures: tuple[bytes, ...] = field(default=(), repr=False)
    """For each of the report's faces, a small JPEG of it as it was."""
