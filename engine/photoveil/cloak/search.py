"""The iterative cloak: the least change that the checking recognisers accept."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.cloak.canvas import Canvases, inner
from photoveil.model_set import ModelSet
from photoveil.optimize.descent import descend
from photoveil.options import Person, Strength
from photoveil_models.recognisers import Recogniser

EFFORT: dict[Strength, tuple[tuple[float, int], ...]] = {
    "light": ((0.965, 12), (0.95, 6)),
    "balanced": ((0.93, 16), (0.90, 8)),
    "strong": ((0.89, 24), (0.85, 12)),
}
"""Face SSIM and steps of each round. A face goes on to the next round only while it still matches."""
S = dict(rate=0.5, momentum=0.5)


def _identity(recogniser: Recogniser, canvases: Canvases, people: Sequence[Person | None]) -> Tensor:
    """The paper's f(x_e): the face itself, and its owner's enrolled embedding where there is one."""
    own = sum(canvases.seen_by(recogniser, view) for view in (canvases.pixels, canvases.pixels.flip(3)))
    own = F.normalize(own)
    for row, person in zip(own, people, strict=True):
        if person and len(enrolled := person.embeddings.get(recogniser.name, ())) == len(row):
            row += row.new_tensor(enrolled)
    return F.normalize(own)


def refine(canvases, start, recognisers, identities, least_ssim, steps, generator, tick) -> Tensor:
    def loss(images: Tensor, step: int) -> Tensor:
        tick()
        pairs = zip(recognisers, identities, strict=True)
        return sum((canvases.seen_by(r, images, generator) * identity).sum(1) for r, identity in pairs)

    return descend(
        start, canvases.wearing, loss, canvases.pixels, least_ssim=least_ssim, steps=steps, window=inner, **S
    )


@torch.no_grad()
def search(
    canvases: Canvases,
    people: Sequence[Person | None],
    models: ModelSet,
    strength: Strength,
    generator: torch.Generator,
    progress: Callable[[float], None],
) -> Tensor:
    """Each face's cloak, as `Canvases.cloaks` gives it."""
    cloaking, checking = models.in_role("cloak"), models.in_role("check")
    identities = [_identity(recogniser, canvases, people) for recogniser in cloaking]
    parameters = torch.randn(len(canvases), canvases.size, generator=generator).to(models.device) * 0.3
    rows = torch.arange(len(canvases), device=models.device)
    for least_ssim, steps in EFFORT[strength]:
        part = canvases[rows]
        parameters[rows] = refine(
            part,
            parameters[rows],
            cloaking,
            [i[rows] for i in identities],
            least_ssim,
            steps,
            generator,
            lambda: progress(0.5),
        )
        worn = part.wearing(parameters[rows])
        excess = [(part.seen_by(r, worn) * part.seen_by(r, part.pixels)).sum(1) - r.threshold for r in checking]
        rows = rows[torch.stack(excess).amax(0) > -0.05]
        if not len(rows):
            break
    return canvases.cloaks(parameters)
