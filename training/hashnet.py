"""HashNet (Cao et al., 2017) on frozen backbone features."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, softplus

from photoveil.protections.hiding.codes import hamming_distance
from photoveil_models.hash_models import BITS, Head

STEPS = 600
BATCH = 256
RATE, WEIGHT_DECAY, DROPOUT = 3e-3, 0.5, 0.3
LAST_BETA = 3
"""HashNet's continuation: as beta grows from 1 to this, tanh(beta z) hardens towards sign(z)."""
FULL_AGREEMENT = 8
"""The logit that two equal codes are of one class."""


def precision_and_recall(codes: Tensor, labels: Tensor, known: Tensor, known_labels: Tensor) -> tuple[Tensor, Tensor]:
    """For each threshold from 0 to BITS, with `codes` as the queries."""
    distances, similar = hamming_distance(codes, known).long(), labels[:, None] == known_labels
    right, retrieved = (each.bincount(minlength=BITS + 1).cumsum(0) for each in (distances[similar], distances.ravel()))
    return right / retrieved.clamp(min=1), right / similar.sum()


def class_means(features: Tensor, labels: Tensor) -> Tensor:
    return torch.stack([features[labels == label].mean(0) for label in labels.unique()])


def train_head(features: Tensor, labels: Tensor) -> Head[Tensor]:
    """Trained on the first four fifths. Its threshold is the one with the best F1 on the last fifth."""
    split = len(features) * 4 // 5
    head = Head(*_train_layer(features[:split], labels[:split]), torch.tensor(0), class_means(features, labels))
    codes = head.codes(features)
    precision, recall = precision_and_recall(codes[split:], labels[split:], codes[:split], labels[:split])
    return replace(head, threshold=(precision * recall / (precision + recall + 1e-9)).argmax())


def _train_layer(features: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    torch.manual_seed(0)
    mean, spread = features.mean(0), features.std(0).mean()
    inputs = (features - mean) / spread
    layer = nn.Linear(features.shape[1], BITS)
    optimiser = torch.optim.AdamW(layer.parameters(), lr=RATE, weight_decay=WEIGHT_DECAY)
    for step in range(STEPS):
        batch = torch.randperm(len(inputs))[:BATCH]
        beta = (1 + (LAST_BETA**2 - 1) * step / STEPS) ** 0.5
        codes = torch.tanh(beta * layer(dropout(inputs[batch], DROPOUT)))
        agreement = codes @ codes.T * FULL_AGREEMENT / BITS
        similar = labels[batch, None] == labels[batch]
        # Similar pairs are rare, so the two kinds of pair weigh the same in all.
        loss = softplus(-agreement[similar]).mean() + softplus(agreement[~similar]).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    weight = layer.weight.detach() / spread
    return weight, layer.bias.detach() - weight @ mean
