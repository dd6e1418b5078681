"""The least change that works: an instant cloak, refined round by round while the checkers still see a match."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.cloak.attack import Attack
from photoveil.cloak.canvas import Canvases
from photoveil.cloak.instant import enhance, enhance_remotely
from photoveil.model_set import ModelSet
from photoveil.options import Options, Person, Strength

PROBE_STEPS = 3
MARGIN = 0.05
"""How far below a checker's threshold a face must be for the search to stop."""


@dataclass(frozen=True)
class Round:
    ssim: float
    steps: int


ROUNDS: dict[Strength, tuple[Round, ...]] = {
    "light": (Round(0.965, 10), Round(0.95, 5)),
    "balanced": (Round(0.93, 12), Round(0.90, 6)),
    "strong": (Round(0.89, 20), Round(0.85, 10)),
}


def _enrol(attack: Attack, people: Sequence[Person | None]) -> None:
    """Where a face's owner is enrolled, move away from them as much as from this photo of them."""
    for recogniser, identities in attack.identities.items():
        for row, person in zip(identities, people, strict=True):
            if person and len(enrolled := person.embeddings.get(recogniser.name, ())) == len(row):
                row.copy_(F.normalize(row + row.new_tensor(enrolled), dim=0))


def _still_matching(models: ModelSet, canvases: Canvases, parameters: Tensor) -> Tensor:
    worn = canvases.wearing(parameters)
    leads = [
        (canvases.seen_by(checker, worn) * canvases.seen_by(checker, canvases.pixels)).sum(1) - checker.threshold
        for checker in models.in_role("check")
    ]
    return torch.stack(leads).amax(0) > -MARGIN


@torch.no_grad()
def search(
    canvases: Canvases,
    people: Sequence[Person | None],
    models: ModelSet,
    options: Options,
    generator: torch.Generator,
    progress: Callable[[float], None],
    warn: Callable[[str], None],
) -> Tensor:
    """Each face's cloak, as `Canvases.cloaks` gives it."""
    rounds, done = ROUNDS[options.strength], itertools.count()
    total = 1 + PROBE_STEPS + sum(round.steps for round in rounds)
    attack = Attack.against(models.in_role("cloak"), canvases, generator)
    attack = replace(attack, on_step=lambda: progress(next(done) / total))
    _enrol(attack, people)

    probe = attack.of_probe()
    gradient = probe.iterate(probe.one_step(), rounds[0].ssim, PROBE_STEPS)
    parameters, rows = None, torch.arange(len(canvases), device=models.device)
    if options.split:
        try:
            parameters = attack.fit(enhance_remotely(gradient, options.split), rounds[0].ssim)
            rows = rows[_still_matching(models, canvases, parameters)]
        except OSError as error:
            warn(f"The other machine could not be used ({error}), so the cloak was made here.")
    if parameters is None:
        parameters = attack.fit(enhance(gradient), rounds[0].ssim)

    for round in rounds:
        if len(rows):
            rest = attack.of_faces(rows)
            parameters[rows] = rest.iterate(parameters[rows], round.ssim, round.steps)
            rows = rows[_still_matching(models, rest.canvases, parameters[rows])]
    return canvases.cloaks(parameters)
