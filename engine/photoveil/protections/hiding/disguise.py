"""The part of the change that carries over to other models: the photo's features are moved into another class."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from photoveil.find.region import Window
from photoveil.protections.hiding.loss_nets import LossNet, LossNets
from photoveil.protections.hiding.room import SIDE
from photoveil.protections.hiding.surrogate import surrogate_of

MIDDLE_EFFECT_KEPT = 0.4
"""How much of the change's effect on the middle layer the later layers get to see.

To mislead them, the change then has to be large in that layer, where networks are more alike. The idea is from Li, Guo,
Zuo and Chen, "Improving Adversarial Transferability via Intermediate-level Perturbation Decay" (2023).
"""
NOISE = 6
"""The deviation, in grey levels, of the noise that each step sees the photo through."""
OWN_FEATURES_WEIGHT = 0.3
"""Most photos belong to none of our classes, so the photo's own features count beside its class."""
STEPS_A_CROP, SITE_SHAPES = 3, (4 / 5, 1.0)
"""Every third step sees a crop of a shape that sites make, as width over height."""
CROP_SIZES, CROP_PLACES = (0.9, 1), (0.3, 0.7)
"""A crop's share of the largest of its shape, and the share of the margin that lies before it."""
WHOLE: Window = slice(None), slice(None)


def _crop(height: int, width: int, shape: float, draws: random.Random) -> Window:
    largest = (min(height, width / shape), min(width, height * shape))
    rows, columns = (round(side * draws.uniform(*CROP_SIZES)) for side in largest)
    top, left = (round(spare * draws.uniform(*CROP_PLACES)) for spare in (height - rows, width - columns))
    return slice(top, top + rows), slice(left, left + columns)


class _BackboneLoss:
    """Under one backbone: how far an image's features lie towards the photo's own class, and away from the decoy."""

    def __init__(self, net: LossNet, image: Tensor, from_decoy: Tensor) -> None:
        self.backbone, self.surrogate, self.image = net.backbone, surrogate_of(net.backbone), image
        self.whole = self._middle(image, WHOLE)
        own = self.surrogate.features(self.whole)[0] - net.class_features.mean(0)
        self.direction = normalize(from_decoy, dim=0) + OWN_FEATURES_WEIGHT * normalize(own, dim=0)

    def _middle(self, images: Tensor, window: Window) -> Tensor:
        return self.surrogate.middle(self.backbone.prepare(images[..., *window], SIDE))

    def __call__(self, images: Tensor, window: Window) -> Tensor:
        clean = self.whole if window == WHOLE else self._middle(self.image, window)
        middle = clean + MIDDLE_EFFECT_KEPT * (self._middle(images, window) - clean)
        return self.surrogate.features(middle) @ self.direction


class Disguise:
    """The decoy is the class that is second nearest to the photo, by the hash model."""

    def __init__(
        self, nets: LossNets, turns: Sequence[LossNet], image: Tensor, features: Tensor, seed: int | None
    ) -> None:
        """`turns` has the backbone of each step, and `features` are the hash model's of the photo."""
        self.draws = random.Random(seed)
        self.generator = torch.Generator().manual_seed(self.draws.getrandbits(63))
        head, losses = nets.head, {}
        classes = head.codes(head.class_features)
        nearest, decoy = (classes @ head(features)[0]).topk(2).indices
        for name, net in {net.name: net for net in turns}.items():
            means = classes @ head.weight if net is nets.own else net.class_features
            losses[name] = _BackboneLoss(net, image, means[nearest] - means[decoy])
        self.losses = [losses[net.name] for net in turns]

    def loss(self, images: Tensor, step: int) -> Tensor:
        window, (height, width) = WHOLE, images.shape[2:]
        if (step + 1) % STEPS_A_CROP == 0:
            window = _crop(height, width, SITE_SHAPES[step % len(SITE_SHAPES)], self.draws)
        noise = NOISE * torch.randn(images.shape, generator=self.generator).to(images.device)
        return self.losses[step](images + noise, window)
