"""The part of the change that carries over to other models: the photo's features are moved into another class."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from photoveil.protections.hiding.surrogate import surrogate_of
from photoveil_models.hash_models import HashModel, Partner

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


class _Onlooker:
    """One backbone's view of the photo."""

    def __init__(self, partner: Partner, image: Tensor) -> None:
        self.backbone, self.surrogate, self.image = partner.backbone, surrogate_of(partner.backbone), image
        self.whole = self._middle(image, WHOLE)
        self.class_features = partner.class_features

    def _middle(self, images: Tensor, window: Window) -> Tensor:
        return self.surrogate.middle(self.backbone.prepare(images[..., *window], SIDE))

    def features(self, images: Tensor, window: Window) -> Tensor:
        clean = self.whole if window == WHOLE else self._middle(self.image, window)
        return self.surrogate.features(clean + KEPT * (self._middle(images, window) - clean))

    def telltale(self, from_decoy: Tensor) -> Tensor:
        """Most photos belong to none of our classes, so the photo's own features count too."""
        own = self.surrogate.features(self.whole)[0] - self.class_features.mean(0)
        return normalize(from_decoy, dim=0) + OWN_WEIGHT * normalize(own, dim=0)


class Disguise:
    def __init__(
        self, model: HashModel, turns: Sequence[Partner], image: Tensor, features: Tensor, seed: int | None
    ) -> None:
        """`turns` has the backbone of each step, and `features` are the model's own of the photo."""
        self.chance = random.Random(seed)
        self.generator = torch.Generator().manual_seed(self.chance.getrandbits(63))
        head, views = model.head, {}
        classes = head.codes(head.class_features)
        nearest, decoy = (classes @ head(features)[0]).topk(2).indices
        for name, partner in {partner.name: partner for partner in turns}.items():
            onlooker, means = _Onlooker(partner, image), partner.class_features
            ours = name == model.name
            from_decoy = (classes[nearest] - classes[decoy]) @ head.weight if ours else means[nearest] - means[decoy]
            views[name] = onlooker, onlooker.telltale(from_decoy)
        self.turns = [views[partner.name] for partner in turns]

    def loss(self, images: Tensor, step: int) -> Tensor:
        """Every third step sees a crop that sites make."""
        (onlooker, telltale), (height, width) = self.turns[step], images.shape[2:]
        window = _crop(height, width, SITE_SHAPES[step % 2], self.chance) if step % 3 == 2 else WHOLE
        noise = NOISE * torch.randn(images.shape, generator=self.generator).to(images.device)
        return onlooker.features(images + noise, window) @ telltale
