"""What was done to a photo, and what was measured on the result."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from photoveil.options import Box
from photoveil.report.parts import AttributeReport as AttributeReport
from photoveil.report.parts import DetailKind as DetailKind
from photoveil.report.parts import DetailReport as DetailReport
from photoveil.report.parts import DetailVerdict as DetailVerdict
from photoveil.report.parts import FaceReport as FaceReport
from photoveil.report.parts import Find as Find
from photoveil.report.parts import LookChange as LookChange
from photoveil.report.parts import MatchReport as MatchReport
from photoveil.report.parts import Method as Method
from photoveil.report.parts import ModelReport as ModelReport
from photoveil.report.parts import Note as Note
from photoveil.report.parts import Verdict as Verdict
from photoveil.report.parts import VideoReport as VideoReport
from photoveil.report.remedies import Remedy as Remedy
from photoveil.report.remedies import remedies_of
from photoveil.report.retrieval import HashReport as HashReport
from photoveil.report.retrieval import RetrievalReport as RetrievalReport
from photoveil.report.words import DETAIL_WORDS as DETAIL_WORDS
from photoveil.report.words import REASON_WORDS as REASON_WORDS
from photoveil.report.words import Headline as Headline
from photoveil.report.words import Reason as Reason
from photoveil.report.words import Tone, detail_of, headline_of

SCHEMA = 1
METHOD_VERSION = 2
"""Raised when the same request would protect better, or be judged more strictly, than in an earlier release."""

Status = Literal["protected", "partial", "failed"]
Outcome = Literal["protected", "cleaned", "as_asked", "needs_a_look", "failed"]


@dataclass(frozen=True, kw_only=True)
class Report:
    reasons: tuple[Reason, ...] = ()
    """Why it is `partial`."""
    faces: tuple[FaceReport, ...] = ()
    faces_searched: bool = False
    """The faces, and whether they were looked for."""
    details: tuple[DetailReport, ...] = ()
    details_searched: bool = False
    """The same for texts, plates, codes and boxes."""
    ignored: tuple[Box, ...] = ()
    """The boxes of dismissed finds."""
    retrieval: RetrievalReport | None = None
    """What came of hiding it from image search."""
    attribute_privacy: AttributeReport | None = None
    """When a face was replaced."""
    models: tuple[ModelReport, ...] = ()
    """The recognisers that were used."""
    video: VideoReport | None = None
    """`null` for a photo."""
    removed_metadata: tuple[str, ...] = ()
    """What went, in plain words."""
    format: str | None = None
    """The output's, such as `jpeg`."""
    ssim: float | None = None
    psnr: float | None = None
    """Of the whole photo at up to 1080 px, for the worst frame. `null` if the pixels are unchanged."""
    seconds: float = 0.0
    """The time taken."""
    notes: tuple[Note, ...] = ()
    """Warnings, with their codes."""
    error: dict[str, str] | None = None
    """`code` and `message`, when the status is `failed`."""
    method_version: int = METHOD_VERSION
    """It rises when a release protects better or judges more strictly."""

    @property
    def schema(self) -> int:
        """The version of this format, which is 1."""
        return SCHEMA

    @property
    def status(self) -> Status:
        """`protected` if all that was asked for verified, `partial` if there are `reasons`, `failed` with no file."""
        return "failed" if self.error else "partial" if self.reasons else "protected"

    @property
    def outcome(self) -> Outcome:
        """`failed`, `needs_a_look`, `as_asked` (something was left visible) or `cleaned` (nothing was hidden).

        Otherwise it is `protected`, also if it was only hidden from image search. A doubtful find's cloak is not
        checked, so a photo with nothing more is `cleaned`.
        """
        if self.status != "protected":
            return "failed" if self.status == "failed" else "needs_a_look"
        if self._verdicts & {"kept", "visible"}:
            return "as_asked"
        hidden_from_search = self.retrieval and self.retrieval.verdict == "hidden"
        return "protected" if self.hides_someone or hidden_from_search else "cleaned"

    @property
    def _verdicts(self) -> set[str]:
        return {each.verdict for each in self.details} | {face.verdict for face in self.faces if not face.passed_over}

    @property
    def hides_someone(self) -> bool:
        """Whether a face or a detail was hidden. Without one, `protected` speaks of image search alone."""
        return "hidden" in self._verdicts

    @property
    def headline(self) -> Headline:
        """A title for the user."""
        return headline_of(self)

    @property
    def tone(self) -> Tone:
        """`good` only if a face or a detail was hidden."""
        return self.headline.tone

    @property
    def detail(self) -> str:
        """What was done, in words for the user."""
        return detail_of(self)

    @property
    def summary(self) -> str:
        """The outcome in words, and then the detail."""
        return f"{self.headline.lead} {self.detail}".lstrip()

    @property
    def warnings(self) -> tuple[str, ...]:
        """The messages of `notes`."""
        return tuple(note.message for note in self.notes)

    @property
    def remedies(self) -> tuple[Remedy, ...]:
        """What would help, in the order to offer it."""
        return tuple(remedies_of(self))

    def with_notes(self, notes: Iterable[Note]) -> "Report":
        return replace(self, notes=tuple(dict.fromkeys([*self.notes, *notes])))

    def with_reasons(self, reasons: Iterable[Reason]) -> "Report":
        """The report with more that was asked for and not done."""
        return replace(self, reasons=tuple(dict.fromkeys([*self.reasons, *reasons])))

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": self.schema,
            "status": self.status,
            **asdict(self),
            "retrieval": self.retrieval and self.retrieval.to_dict(),
            "warnings": self.warnings,
            "outcome": self.outcome,
            "headline": self.headline.title,
            "tone": self.tone,
            "summary": self.summary,
            "detail": self.detail,
            "remedies": tuple(map(asdict, self.remedies)),
        }


@dataclass(frozen=True)
class Result:
    data: bytes = field(repr=False)
    report: Report
    signature: bytes | None = field(default=None, repr=False)
    """Of the faces that were cloaked or replaced, to be kept for `Protector.protect`. It matches no bare face."""
    embeddings: tuple[bytes, ...] = field(default=(), repr=False)
    """Of the faces as they came, to compare with signatures that are kept elsewhere. They match: never store them."""
    patches: tuple[bytes, ...] = field(default=(), repr=False)
    """Small pictures of some of them, to compare with traces. Never store these either."""


@dataclass(frozen=True)
class VideoResult:
    report: Report
    pictures: tuple[bytes, ...] = field(default=(), repr=False)
    """For each of the report's faces, a small JPEG of it as it was."""
