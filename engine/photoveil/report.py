"""What was done to a photo, and what was measured on the result."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from photoveil.options import Box, FaceAction

SCHEMA = 1

Status = Literal["protected", "partial", "failed"]
Verdict = Literal["hidden", "still_matches", "too_small", "negligible", "kept"]
Reason = Literal["face_still_matches", "face_too_small", "retrieval_still_matches", "retrieval_unavailable"]

REASON_WORDS: dict[Reason, str] = {
    "face_still_matches": "A face can still be recognised.",
    "face_too_small": "A face is too small to protect, but may still be recognised.",
    "retrieval_still_matches": "Image search can still find this photo.",
    "retrieval_unavailable": "The photo could not be hidden from image search.",
}

_DONE: dict[FaceAction, str] = {"cloak": "cloaked", "anonymize": "replaced", "cover": "covered", "keep": "kept"}
_NOT_DONE: dict[Verdict, str] = {
    "still_matches": "still recognisable",
    "too_small": "too small to protect",
    "negligible": "too small to be recognised",
}


@dataclass(frozen=True, kw_only=True)
class FaceReport:
    box: Box
    action: FaceAction
    verdict: Verdict
    similarity: dict[str, float] = field(default_factory=dict)
    """By model: the cosine between the original face and the saved one after a site's recompression."""
    similarity_before: dict[str, float] = field(default_factory=dict)
    """The same, had the photo been posted unprotected."""
    ssim: float | None = None
    """Between the aligned 112 px crops of the original and the saved face."""
    frame: int = 0


@dataclass(frozen=True, kw_only=True)
class ModelReport:
    name: str
    role: Literal["cloak", "check"]
    threshold: float
    """Above this similarity the model says "same person"."""


@dataclass(frozen=True, kw_only=True)
class HashReport:
    """One hash model's view of the saved photo, after a site's recompression."""

    name: str
    in_loss: bool
    threshold: int
    hamming_distance: int
    nearest_cluster: int
    references: int
    retrieved_before: int
    retrieved_after: int
    expected_queries_before: float
    expected_queries_after: float
    """A lower bound when no reference image retrieves the photo."""


@dataclass(frozen=True, kw_only=True)
class RetrievalReport:
    verdict: Literal["hidden", "still_matches", "unavailable", "kept"]
    models: tuple[HashReport, ...] = ()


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
class Report:
    status: Status
    reasons: tuple[Reason, ...] = ()
    faces: tuple[FaceReport, ...] = ()
    faces_searched: bool = False
    retrieval: RetrievalReport | None = None
    attribute_privacy: AttributeReport | None = None
    """When a face was replaced."""
    models: tuple[ModelReport, ...] = ()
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
    def summary(self) -> str:
        """What was done, in words for the user."""
        if self.error:
            return self.error["message"]
        outcomes = Counter(_NOT_DONE.get(face.verdict) or _DONE[face.action] for face in self.faces)
        hidden = self.retrieval is not None and self.retrieval.verdict == "hidden"
        changed = hidden or any(face.verdict == "hidden" for face in self.faces)
        words = ["Not fully protected." if self.status == "partial" else "Protected." if changed else "Cleaned."]
        if outcomes:
            found = f"{len(self.faces)} face{'s' if len(self.faces) > 1 else ''} found"
            words.append(f"{found}: {', '.join(f'{count} {outcome}' for outcome, count in outcomes.items())}.")
        else:
            words.append("No face was found." if self.faces_searched else "Faces were left as they are.")
        if self.retrieval and hidden:
            seen = any(model.hamming_distance <= model.threshold for model in self.retrieval.models)
            words.append(f"Hidden from our own image search{', but a second one still finds it' if seen else ''}.")
        words += [REASON_WORDS[reason] for reason in self.reasons if reason.startswith("retrieval")]
        words.append("Metadata removed." if self.removed_metadata else "There was no metadata to remove.")
        return " ".join(words)

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **asdict(self), "summary": self.summary}


@dataclass(frozen=True)
class Result:
    data: bytes = field(repr=False)
    report: Report
