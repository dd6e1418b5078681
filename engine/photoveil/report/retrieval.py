"""What image search makes of a saved photo: the figures, and the verdicts and words that follow from them alone."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from photoveil.options import Strength

SearchVerdict = Literal["hidden", "weakened", "still_matches"]
Cause = Literal["too_plain", "mostly_face", "animated"]

SAFE_SHARE = 100 / 50_000
"""The CWDM paper calls a photo safe when no more than this share of all photos retrieve it."""

_HEADLINES: dict[SearchVerdict, str] = {
    "hidden": "Lost the photo",
    "weakened": "Finds it less often",
    "still_matches": "Still finds the photo",
}
_CAUSES: dict[Cause | None, str] = {
    "too_plain": "It has large plain areas, as a logo, a wall or a car has, and a change to those would show.",
    "mostly_face": "It is mostly of people, and hiding leaves them alone.",
    "animated": "It is animated, and a change would flicker.",
    None: "No change that was faint enough misled our test search.",
}
_SUMMARIES = {
    "hidden": "Hidden from image search.",
    "weakened": "Our own test search lost it, but a second one can still find it.",
    "kept": "It was not hidden from image search, as that was not asked for.",
    "unavailable": "The photo could not be hidden from image search, as a download for that is missing. "
    "Try again when online.",
}


@dataclass(frozen=True, kw_only=True)
class HashReport:
    """One hash model's view of the saved photo, after a site's recompression."""

    name: str
    in_loss: bool
    """Whether the change was made against it. The other is the better guide to other people's models."""
    threshold: int
    """A query retrieves codes within this many bits."""
    hamming_distance: int
    nearest_cluster: int
    """Bits to the original's code, and to the nearest cluster."""
    references: int
    retrieved_before: int
    retrieved_after: int
    """How many reference photos there are, and how many retrieve this one."""
    expected_queries_before: float
    expected_queries_after: float
    """`references` divided by those, or a lower bound if none does."""

    @property
    def verdict(self) -> SearchVerdict:
        """`hidden` if both distances exceed the threshold, and few references retrieve it.

        Few is at most 0.2%, or half as many as before.
        """
        lost, halved = self.hamming_distance > self.threshold, 2 * self.retrieved_after <= self.retrieved_before
        few = self.retrieved_after <= SAFE_SHARE * self.references
        if lost and (few or halved) and self.nearest_cluster > self.threshold:
            return "hidden"
        if lost:
            return "weakened" if few or self.retrieved_after < self.retrieved_before else "still_matches"
        return "weakened" if halved and self.retrieved_before else "still_matches"

    @property
    def headline(self) -> str:
        """The verdict in words."""
        return _HEADLINES[self.verdict]

    @property
    def summary(self) -> str:
        """The figures in words."""
        own = "no longer finds" if self.hamming_distance > self.threshold else "still finds"
        return (
            f"A search with the original photo {own} this copy. Of {self.references:,} searches with other photos, "
            f"{self.retrieved_before:,} found it before and {self.retrieved_after:,} now."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict, "headline": self.headline, "summary": self.summary}


@dataclass(frozen=True, kw_only=True)
class RetrievalReport:
    verdict: Literal["hidden", "weakened", "still_matches", "skipped", "unavailable", "kept"]
    """`hidden` from both models, `weakened` if only from the one in the loss, and `skipped` by `auto`."""
    models: tuple[HashReport, ...] = ()
    """Each hash model's figures."""
    cause: Cause | None = None
    """Why it was `skipped`, or `still_matches` for lack of room."""
    strength: Strength | None = None
    """The one that was tried."""
    required: bool = True
    """False under `auto`, where `still_matches` is no reason for a look."""

    @property
    def tried(self) -> bool:
        """Whether the photo was changed for it."""
        return self.verdict in ("hidden", "weakened", "still_matches")

    @property
    def falls_short(self) -> bool:
        """Whether that is a reason for a look."""
        return self.verdict == "unavailable" or (self.verdict == "still_matches" and self.required)

    @property
    def summary(self) -> str:
        """What came of it, and if it failed, why."""
        if self.verdict == "still_matches":
            return f"Image search can still find this photo. {_CAUSES[self.cause]}"
        if self.verdict == "skipped":
            return f"It was not changed against image search. {_CAUSES[self.cause]}"
        if self.verdict == "weakened" and not self.models[1:]:
            return "Our own test search lost it. No second one was at hand to confirm that."
        return _SUMMARIES[self.verdict]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"models": tuple(model.to_dict() for model in self.models), "summary": self.summary}
