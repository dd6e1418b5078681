"""What each strength of hiding may change, and how long it works."""

from dataclasses import dataclass, replace

from photoveil.options import Strength

UNSEEN, FAINT = (0.3, 1.0, 1.0), (0.8, 1.4, 2.0)
"""Grey levels that even a plain wall may move by: at first, and each time that the bounds are loosened.

A move of 0.3 is rounded away. A blue sky always keeps the first, as a single level shows there.
"""


@dataclass(frozen=True)
class Limits:
    """A pixel may move by `gain` times the contrast around it, from `floors` up to `most` grey levels."""

    gain: float
    most: float
    floors: tuple[float, ...]
    along_edges: bool = True
    """Whether lines and lettering count as contrast. A change shows on them as ripples."""


@dataclass(frozen=True)
class Parameters:
    least_ssim: float
    """At the models' scale, where it is lower than at the photo's."""
    limits: Limits
    disguise_steps: int
    stash_rounds: tuple[int, ...]
    """The steps of each round of CWDM. After a round, the photo is measured as a site would show it."""
    on_a_thumbnail: Limits
    """For an `unseen` change that is not stretched. No finer detail of the photo hides it there."""
    heavy_backbones: bool = False

    def unseen(self, *, stretched: bool) -> "Parameters":
        """With the first bounds only. Rounds after the third gain nothing within those."""
        limits = replace(self.limits, along_edges=False) if stretched else self.on_a_thumbnail
        return replace(self, limits=replace(limits, floors=limits.floors[:1]), stash_rounds=self.stash_rounds[:3])


PARAMETERS: dict[Strength, Parameters] = {
    "light": Parameters(0.985, Limits(0.5, 8, UNSEEN), 2, (3, 3, 4, 4), Limits(0.5, 6, UNSEEN, along_edges=False)),
    "balanced": Parameters(0.965, Limits(1.0, 18, UNSEEN), 6, (3, 3, 4, 4), Limits(0.8, 9, UNSEEN, along_edges=False)),
    "strong": Parameters(
        0.951, Limits(0.9, 24, FAINT), 50, (2, 2, 3, 4, 6, 6), Limits(0.9, 24, FAINT), heavy_backbones=True
    ),
}
