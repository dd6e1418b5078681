"""The part of the change that carries over to other models: the photo's features are moved into another class."""

import random

import torch
from torch import Tensor
from torch.nn.functional import normalize

from photoveil.hiding.surrogate import Surrogate
from photoveil_models.hash_models import HashModel

SIDE = 224
"""What most retrieval models look at. A change carries over best to the scale that it was made for."""
KEPT = 0.4
"""How much of the change's effect on the middle layer the later layers get to see.

To fool them, the change then has to be large in that layer, where networks are more alike. The idea is from Li, Guo,
Zuo and Chen, "Improving Adversarial Transferability via Intermediate-level Perturbation Decay" (2023).
"""
NOISE = 6
OWN_WEIGHT = 0.3
SITE_SHAPES = (4 / 5, 1.0)
Window = tuple[slice, slice]
WHOLE: Window = slice(None), slice(None)


def _crop(height: int, width: int, shape: float, chance: random.Random) -> Window:
    largest = (min(height, width / shape), min(width, height * shape))
    rows, columns = (round(side * chance.uniform(0.9, 1)) for side in largest)
    top, left = (round(spare * chance.uniform(0.3, 0.7)) for spare in (height - rows, width - columns))
    return slice(top, top + rows), slice(left, left + columns)


class Disguise:
    def __init__(self, model: HashModel, image: Tensor, features: Tensor, seed: int | None) -> None:
        self.backbone, self.surrogate, self.image = model.backbone, Surrogate(model.backbone), image
        self.chance = random.Random(seed)
        self.generator = torch.Generator(image.device).manual_seed(self.chance.getrandbits(63))
        self.whole = self._middle(image, WHOLE)
        head = model.head
        classes = head.codes(head.class_features)
        nearest, decoy = classes[(classes @ head(features)[0]).topk(2).indices]
        # Most photos belong to none of our classes, so the photo's own features count too.
        own = features[0] - head.class_features.mean(0)
        self.telltale = normalize((nearest - decoy) @ head.weight, dim=0) + OWN_WEIGHT * normalize(own, dim=0)

    def _middle(self, images: Tensor, window: Window) -> Tensor:
        return self.surrogate.middle(self.backbone.prepare(images[..., *window], SIDE))

    def loss(self, images: Tensor, step: int) -> Tensor:
        """Every third step sees a crop that sites make."""
        window, clean = WHOLE, self.whole
        if step % 3 == 2:
            window = _crop(images.shape[2], images.shape[3], SITE_SHAPES[step % 2], self.chance)
            clean = self._middle(self.image, window)
        noise = NOISE * torch.randn(images.shape, generator=self.generator, device=images.device)
        return self.surrogate.features(clean + KEPT * (self._middle(images + noise, window) - clean)) @ self.telltale
