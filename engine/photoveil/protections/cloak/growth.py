"""Each face gets the cloak that it needs: an instant one, which is refined and grows until the judge would pass it."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from photoveil.find.align import CANVAS
from photoveil.find.plan import Target
from photoveil.options import Options, Strength
from photoveil.progress import Tick
from photoveil.protections.cloak.attack import RATE, Attack
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.protections.cloak.floor import share_that_fits
from photoveil.protections.cloak.instant import enhance, enhance_remotely
from photoveil.protections.cloak.look import Look
from photoveil.protections.contract import Still
from photoveil.report import LookChange, Note
from photoveil.runtime.model_set import ModelSet, probe

PROBE_STEPS = 3


@dataclass(frozen=True)
class Growth:
    first_ssim: float
    least_ssim: float
    """The budget at which it starts, and that at which it ends. A face's worst patch counts, so most lose less."""
    floor: float
    """The face SSIM under which it never goes, on the photo's own pixels. It lies above the floor that the docs state,
    as saving a JPEG takes a little more."""
    steps: tuple[int, ...]
    """Of each round."""
    enough: float
    """The chance of being found at which it stops. It is under the judge's bar, as the saved file can differ."""
    keeps_the_look: bool = True
    """Whether it also stops where the face's age or expression would change. One that never grows has no need to."""
    pull: float = 0
    """Towards a random stranger."""


GROWTH: dict[Strength, Growth] = {
    "light": Growth(0.9872, 0.9872, 0.984, (9, 4), 0.08, keeps_the_look=False),
    "balanced": Growth(0.982, 0.953, 0.957, (7, 4, 4, 4), 0.07),
    "strong": Growth(0.966, 0.943, 0.947, (12, 5, 5), 0.025, keeps_the_look=False, pull=0.4),
}
CHILDS_SSIM = 0.989, 0.977
"""Where a child's cloak starts and ends. Blind raters took a child under a larger one for older."""
JUST_ENOUGH = 0.12
"""For a child's face or a soft one, on which a cloak shows sooner."""
KEPT_IN_COMMON = 0.3, 0.8
"""As `Attack.leaving_common` takes it."""
PER_LOG_ODDS, GROWS_BY = 0.25, (1.2, 1.8)
"""The loss of SSIM grows by this share for each unit of log odds that the chance is too high, within those factors."""
_NEAR_THE_FLOOR = 0.5
"""The share of its strength's whole loss of SSIM from which a cloak is measured on the photo's own pixels."""
_NOTICEABLY = 0.007
"""A cloak that ends so much fainter for its face's youth was held back."""
LATER_RATE = 0.25
"""Of the descent, once the first round has found the direction."""


@dataclass(frozen=True)
class Wearer:
    """One face to cloak."""

    target: Target
    still: Still


@dataclass(frozen=True)
class Cloak:
    planes: Tensor
    """As `Canvases.cloaks` gives them."""
    chance: float
    held_back: LookChange | None = None


def _log_odds(chance: float) -> float:
    return math.log(max(chance, 1e-4) / max(1 - chance, 1e-4))


def _for_face(growth: Growth, youth: float, softness: float) -> Growth:
    if not growth.keeps_the_look:
        return growth
    first, least = (
        own + youth * max(0, childs - own)
        for own, childs in zip((growth.first_ssim, growth.least_ssim), CHILDS_SSIM, strict=True)
    )
    enough = growth.enough + min(1, max(youth, 2 * softness)) * (JUST_ENOUGH - growth.enough)
    return replace(growth, first_ssim=first, least_ssim=least, enough=enough)


class _Growing:
    """One face's cloak, from round to round."""

    cloak: Cloak

    def __init__(self, wearer: Wearer, growth: Growth, youth: float, softness: float) -> None:
        self._wearer, self._preview = wearer, wearer.still.preview_of(wearer.target)
        self._plan = _for_face(growth, youth, softness)
        self._stops_as_a_child = self._plan.least_ssim > growth.least_ssim + _NOTICEABLY
        self._at_the_floor = False
        self.ssim, self.done = self._plan.first_ssim, False

    def veto(self, change: LookChange) -> None:
        """It keeps the cloak of the round before."""
        self.cloak, self.done = replace(self.cloak, held_back=change), True

    def try_on(self, planes: Tensor) -> None:
        plan, wearer = self._plan, self._wearer
        if 1 - self.ssim > _NEAR_THE_FLOOR * (1 - plan.floor):
            share = share_that_fits(wearer.still.pixels, wearer.target.face, planes, plan.floor)
            planes, self._at_the_floor = planes * share, share < 1
        chance = self._preview(lambda face: [warp_of(face, planes)])
        as_a_child = self._stops_as_a_child and self.ssim == plan.least_ssim
        self.cloak, self.done = Cloak(planes, chance, "age" if as_a_child else None), chance <= plan.enough

    def raise_budget(self, last: bool) -> None:
        """Before the `last` round, by all that it seems to need."""
        if not self._at_the_floor:
            too_high = _log_odds(self.cloak.chance) - _log_odds(self._plan.enough)
            factor = max(GROWS_BY[0], 1 + PER_LOG_ODDS * too_high)
            self.ssim = max(self._plan.least_ssim, 1 - (1 - self.ssim) * (factor if last else min(factor, GROWS_BY[1])))


def _instant(attack: Attack, ssim: Tensor, options: Options, note: Callable[[Note], None]) -> tuple[Tensor, bool]:
    """The APF paper's cloak, and whether the other machine of a split made it."""
    probing = attack.by(probe())
    gradient = probing.iterate(probing.one_step(), ssim, PROBE_STEPS)
    if options.split:
        try:
            return attack.fit(enhance_remotely(gradient, options.split), ssim), True
        except OSError as error:
            note(Note("split_failed", f"The other machine could not be used ({error}), so the cloak was made here."))
    return attack.fit(enhance(gradient), ssim), False


@torch.no_grad()
def load_nets(models: ModelSet) -> None:
    """Now, and not in the first cloak."""
    blank = Canvases.whole(torch.zeros(1, 3, CANVAS, CANVAS, device=models.device))
    attack = Attack.against(list(dict.fromkeys((*models.in_role("cloak"), probe()))), blank, torch.Generator())
    enhance(attack.one_step())
    Look.of(blank.pixels)


@torch.no_grad()
def grow(
    canvases: Canvases,
    wearers: Sequence[Wearer],
    models: ModelSet,
    options: Options,
    generator: torch.Generator,
    progress: Tick,
    note: Callable[[Note], None],
) -> list[Cloak]:
    growth, look = GROWTH[options.strength], Look.of(canvases.pixels)
    recognisers = list(dict.fromkeys((*models.in_role("cloak"), probe())))
    done, total = itertools.count(), 1 + PROBE_STEPS + sum(growth.steps)
    attack = Attack.against(recognisers, look.limiting(canvases), generator)
    attack = attack.knowing([wearer.target.likeliest for wearer in wearers])
    attack = attack.leaving_common(look.youth, KEPT_IN_COMMON)
    if growth.pull and (kinds := probe().kinds) is not None:
        attack = attack.towards(torch.randn(len(canvases), len(kinds), generator=generator), growth.pull)
    attack = replace(attack, on_step=lambda: progress(next(done) / total))

    traits = zip(wearers, look.youth.tolist(), attack.canvases.softness.tolist(), strict=True)
    faces = [_Growing(wearer, growth, youth, softness) for wearer, youth, softness in traits]
    parameters, from_afar = _instant(attack, canvases.pixels.new_tensor([face.ssim for face in faces]), options, note)
    rounds = (0, *growth.steps) if from_afar else growth.steps  # A weak machine refines only what it has to.
    attack = replace(attack, watermarks=True)
    on_all, look_of_all, steps_done = attack, look, 0
    for number, steps in enumerate(rounds, 1):
        if not (growing := {row: face for row, face in enumerate(faces) if not face.done}):
            break
        rows = torch.tensor(list(growing), device=parameters.device)
        if len(rows) < len(attack.canvases):
            attack, look = on_all.of_faces(rows), look_of_all[rows]
        budget = parameters.new_tensor([face.ssim for face in growing.values()])
        rate = LATER_RATE if steps_done else RATE
        parameters[rows] = attack.iterate(
            parameters[rows], budget, steps, done=steps_done, penalty=look.penalty, rate=rate
        )
        watched = growth.keeps_the_look and steps_done
        vetoes = look.changed(attack.canvases.wearing(parameters[rows])) if watched else [None] * len(rows)
        for face, planes, veto in zip(growing.values(), attack.canvases.cloaks(parameters[rows]), vetoes, strict=True):
            if veto:
                face.veto(veto)
            else:
                face.try_on(planes)
            if steps and not face.done:
                face.raise_budget(last=number == len(rounds) - 1)
        steps_done += steps
    return [face.cloak for face in faces]
