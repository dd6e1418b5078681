"""The least change that works: an instant cloak, refined round by round while the checkers still see a match."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.actions.cloak.attack import Attack
from photoveil.actions.cloak.canvas import Canvases
from photoveil.actions.cloak.instant import enhance, enhance_remotely
from photoveil.options import Options, Person, Strength
from photoveil.runtime.model_set import ModelSet, built_in
from photoveil_models.generator_net import load_spread
from photoveil_models.recognisers import Recogniser

PROBE_STEPS = 3


@dataclass(frozen=True)
class Effort:
    rounds: tuple[tuple[float, int], ...]
    """Each round's face SSIM and steps."""
    margin: float
    """A face has had enough rounds when it is this far below every checker's threshold."""
    close_up: float
    """The share of that loss of SSIM which a close-up gets."""
    pull: float
    """Towards a random stranger, where 1 equals the push from the owner. It lessens with each round."""


EFFORTS: dict[Strength, Effort] = {
    "light": Effort(((0.964, 10), (0.955, 4)), 0.1, 0.68, 0),
    "balanced": Effort(((0.94, 10), (0.92, 4), (0.895, 4)), 0.15, 0.86, 0.8),
    "strong": Effort(((0.905, 14), (0.875, 8)), 0.27, 0.85, 0.8),
}
FULL_SIZE_SHARE = 0.6
"""Of the loss of SSIM, when no built-in net cloaks: full-size recognisers protect as well with less change."""
CLOSE_UP_SCALE = 3.5
"""A warp also moves a large face's pores and hairs, which the canvas cannot see. So such a face gets a smaller
budget and, when the photo has only such faces, twice the steps to make up for it."""
PROBE_WEIGHT = 2.0
"""The probe stays in the loss beside full-size recognisers, whose faint patterns alone leave a checker unmoved."""
STRANGER_AXES = 12
"""Strangers differ only along the main axes of real faces, which other recognisers share most."""


def probe_of(device: torch.device) -> Recogniser:
    """The one whose gradients the U-Net has learnt to read, whichever recognisers refine the cloak."""
    return built_in(device).in_role("cloak")[0]


def enrol(attack: Attack, people: Sequence[Person | None]) -> None:
    """Where a face's owner is enrolled, move away from them as much as from this photo of them."""
    for recogniser, identities in attack.identities.items():
        for row, person in zip(identities, people, strict=True):
            if person and len(enrolled := person.embeddings.get(recogniser.name, ())) == len(row):
                row.copy_(F.normalize(row + row.new_tensor(enrolled), dim=0))


def _strangers(attack: Attack, pulls: Tensor) -> dict[Recogniser, Tensor]:
    """The push alone sends all photos of a person the same way, and they go on matching each other."""
    mix = torch.randn(len(pulls), STRANGER_AXES, generator=attack.generator)
    rows = F.normalize(mix @ load_spread()[:STRANGER_AXES]).to(pulls.device) * pulls[:, None]
    return dict.fromkeys(built_in(pulls.device).in_role("cloak"), rows)


def still_matching(canvases: Canvases, clean: dict[Recogniser, Tensor], parameters: Tensor, margin: float) -> Tensor:
    """`clean` holds each checker's embeddings of the faces as they were."""
    worn = canvases.wearing(parameters)
    leads = [(canvases.seen_by(checker, worn) * rows).sum(1) - checker.threshold for checker, rows in clean.items()]
    # A site's JPEG takes more from a small face's cloak than the canvas's blur shows.
    return torch.stack(leads).amax(0) > -margin - 0.2 * canvases.softness.clamp(max=1)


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
    effort, ensemble, probe = EFFORTS[options.strength], models.in_role("cloak"), probe_of(models.device)
    close_up = canvases.scale > CLOSE_UP_SCALE
    share = torch.where(close_up, effort.close_up, 1).clamp(max=1 if probe in ensemble else FULL_SIZE_SHARE)
    rounds = [(1 - (1 - ssim) * share, steps * (2 if close_up.all() else 1)) for ssim, steps in effort.rounds]
    done, total = itertools.count(), 1 + PROBE_STEPS + sum(steps for _, steps in rounds)
    attack = Attack.against(list(dict.fromkeys((probe, *ensemble))), canvases, generator)
    attack = replace(attack, on_step=lambda: progress(next(done) / total))
    enrol(attack, people)

    strangers = {}
    if probe in ensemble:
        strangers = _strangers(attack, effort.pull * ~close_up)  # A close-up has no change to spare.
    else:
        attack.identities[probe] *= PROBE_WEIGHT

    first_ssim, probing = rounds[0][0], attack.towards(strangers).by(probe)
    gradient = probing.iterate(probing.one_step(), first_ssim, PROBE_STEPS)
    parameters, rows = None, torch.arange(len(canvases), device=models.device)
    clean = {checker: canvases.seen_by(checker, canvases.pixels) for checker in models.in_role("check")}
    if options.split:
        try:
            parameters = attack.fit(enhance_remotely(gradient, options.split), first_ssim)
            rows = rows[still_matching(canvases, clean, parameters, effort.margin)]
        except OSError as error:
            warn(f"The other machine could not be used ({error}), so the cloak was made here.")
    if parameters is None:
        parameters = attack.fit(enhance(gradient), first_ssim)

    for number, (ssim, steps) in enumerate(rounds, 1):
        if len(rows):
            rest = attack.towards({r: pull * (1 - (number - 1) / len(rounds)) for r, pull in strangers.items()})
            rest = rest if len(rows) == len(canvases) else rest.of_faces(rows)
            parameters[rows] = rest.iterate(parameters[rows], ssim[rows], steps)
            if number < len(rounds):
                theirs = {checker: embeddings[rows] for checker, embeddings in clean.items()}
                rows = rows[still_matching(rest.canvases, theirs, parameters[rows], effort.margin)]
    return canvases.cloaks(parameters)
