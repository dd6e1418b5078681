"""A cloak of a fixed, faint size: an instant one, refined for longer while the checkers still see a match."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.options import Options, Person, Strength
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.instant import enhance, enhance_remotely
from photoveil.runtime.model_set import ModelSet, built_in
from photoveil_models.built_in import PROBE
from photoveil_models.cohort import cohorts, look_alikes
from photoveil_models.recognisers import Recogniser

PROBE_STEPS = 3


@dataclass(frozen=True)
class Effort:
    ssim: float
    """The face SSIM that the search aims at. Saving the file costs a little more."""
    floor: float
    """No saved face is to fall under this."""
    turns: tuple[int, ...]
    """For each round, how many steps each recogniser gets."""
    margin: float
    """A face has had enough rounds when it is this far below every checker's threshold."""
    most_chance: float
    """Of being found, for a face to be called hidden."""
    lenient: bool = False
    """Whether a face that is much like its look-alikes starts with less."""
    pull: float = 0
    """Towards a random stranger, where 1 equals the push from the owner."""


EFFORTS: dict[Strength, Effort] = {
    "light": Effort(0.9872, 0.985, (4, 2), -0.1, 0.5),
    "balanced": Effort(0.981, 0.975, (4, 2), 0.05, 0.5, lenient=True),
    "strong": Effort(0.9615, 0.95, (5, 3), 0.15, 0.3, pull=0.4),
}
KEPT_IN_COMMON = 0.5
"""How much of what a face shares with its look-alikes is left out of the push, so that age and origin change less."""
TYPICAL, LEAST_SHARE = (0.42, 0.54), 0.5
"""Over this range of likeness to its look-alikes, a face's budget falls to that share. Such a face, a child's or a
turned one, is told from them by less, and a whole cloak would age it."""


def probe_of(device: torch.device) -> Recogniser:
    """The one whose gradients the U-Net has learnt to read, whichever recognisers refine the cloak."""
    return next(recogniser for recogniser in built_in(device).recognisers if recogniser.name == PROBE)


def enrol(attack: Attack, people: Sequence[Person | None]) -> None:
    """Where a face's owner is enrolled, move away from them as much as from this photo of them."""
    for recogniser, identities in attack.identities.items():
        for row, person in zip(identities, people, strict=True):
            if person and len(enrolled := person.embeddings.get(recogniser.name, ())) == len(row):
                row.copy_(F.normalize(row + row.new_tensor(enrolled), dim=0))


def _leave_common(attack: Attack) -> Tensor:
    """In place. Returns how like its look-alikes each face is."""
    common = []
    for recogniser, rows in attack.identities.items():
        if recogniser.name in cohorts():
            alike = look_alikes(recogniser.name, rows)
            common.append((rows * alike).sum(1))
            rows.copy_(F.normalize(rows - KEPT_IN_COMMON * common[-1][:, None] * alike))
    return torch.stack(common).mean(0)


def _strangers(attack: Attack, pull: float) -> dict[Recogniser, Tensor]:
    """The push alone sends all photos of a person the same way, and they go on matching each other.

    A stranger is a random blend of the kinds of face, the same to each recogniser.
    """
    kinds = {r: cohorts()[r.name] for r in attack.identities if r.name in cohorts()}
    blend = torch.randn(len(attack.canvases), len(cohorts()[PROBE]), generator=attack.generator)
    return {r: pull * F.normalize(blend @ rows).to(attack.canvases.pixels.device) for r, rows in kinds.items()}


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
    effort, probe = EFFORTS[options.strength], probe_of(models.device)
    recognisers = list(dict.fromkeys((*models.in_role("cloak"), probe)))
    done, total = itertools.count(), 1 + PROBE_STEPS + sum(effort.turns) * len(recognisers)
    attack = replace(Attack.against(recognisers, canvases, generator), on_step=lambda: progress(next(done) / total))
    enrol(attack, people)
    typical = ((_leave_common(attack) - TYPICAL[0]) / (TYPICAL[1] - TYPICAL[0])).clamp(0, 1)
    ssim = 1 - (1 - effort.ssim) * (1 - (1 - LEAST_SHARE) * typical * effort.lenient)
    if effort.pull:
        attack = attack.towards(_strangers(attack, effort.pull))

    probing = attack.by(probe)
    gradient = probing.iterate(probing.one_step(), ssim, PROBE_STEPS)
    parameters, rows = None, torch.arange(len(canvases), device=models.device)
    clean = {checker: canvases.seen_by(checker, canvases.pixels) for checker in models.in_role("check")}
    if options.split:
        try:
            parameters = attack.fit(enhance_remotely(gradient, options.split), ssim)
            rows = rows[still_matching(canvases, clean, parameters, effort.margin)]
        except OSError as error:
            warn(f"The other machine could not be used ({error}), so the cloak was made here.")
    if parameters is None:
        parameters = attack.fit(enhance(gradient), ssim)

    for number, turns in enumerate(effort.turns, 1):
        if len(rows):
            rest = attack if len(rows) == len(canvases) else attack.of_faces(rows)
            parameters[rows] = rest.iterate(parameters[rows], ssim[rows], turns * len(recognisers))
            if number < len(effort.turns):
                theirs = {checker: embeddings[rows] for checker, embeddings in clean.items()}
                rows = rows[still_matching(rest.canvases, theirs, parameters[rows], effort.margin)]
    return canvases.cloaks(parameters)
