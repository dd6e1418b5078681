"""The last stage: a universal perturbation on the new face, refined while a checker still sees its owner."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor

from photoveil.actions.cloak.attack import Attack
from photoveil.actions.cloak.canvas import Canvases
from photoveil.actions.cloak.search import enrol, still_matching
from photoveil.options import Person, Strength
from photoveil.runtime.model_set import ModelSet
from photoveil_models.built_in import built_in_path

ROUNDS = (0.98, 6), (0.95, 6), (0.91, 6)
"""Each round's face SSIM against the new face, and its steps."""
MARGINS: dict[Strength, float] = {"light": 0.1, "balanced": 0.22, "strong": 0.32}
"""A face has had enough rounds when it is this far below every checker's threshold."""


@cache
def universal(device: torch.device) -> Tensor:
    """In a cloak's parameters, of which it uses only the shading."""
    return load_file(built_in_path("universal"))["v"].to(device)


def perturb(
    before: Canvases,
    after: Canvases,
    people: Sequence[Person | None],
    models: ModelSet,
    strength: Strength,
    randomness: torch.Generator,
) -> Tensor:
    """Each new face's perturbation, as `Canvases.cloaks` gives it."""
    attack = replace(Attack.against(models.in_role("cloak"), before, randomness), canvases=after)
    enrol(attack, people)
    owners = {checker: before.seen_by(checker, before.pixels) for checker in models.in_role("check")}
    parameters = universal(models.device).repeat(len(after), 1, 1, 1)
    for ssim, steps in ROUNDS:
        (rows,) = torch.where(still_matching(after, owners, parameters, MARGINS[strength]))
        if not len(rows):
            break
        parameters[rows] = attack.of_faces(rows).iterate(parameters[rows], ssim, steps)
    return after.cloaks(parameters)
