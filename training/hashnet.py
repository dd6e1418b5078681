"""HashNet (Cao et al., 2017) on frozen backbone features."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, softplus

from photoveil.protections.hiding.cwdm import hamming_distance
from photoveil_models.hash_models import BITS, Head

STEPS = 600
BATCH = 256


def precision_and_recall(codes: Tensor, labels: Tensor, known: Tensor, known_labels: Tensor) -> tuple[Tensor, Tensor]:
    """For each threshold from 0 to BITS, with `codes` as the queries."""
    distances, similar = hamming_distance(codes, known).long(), labels[:, None] == known_labels
    right, retrieved = (each.bincount(minlength=BITS + 1).cumsum(0) for each in (distances[similar], distances.ravel()))
    return right / retrieved.clamp(min=1), right / similar.sum()


def train_head(features: Tensor, labels: Tensor) -> Head:
    """Trained on the first four fifths. Its threshold is the one with the best F1 on the last fifth."""
    split = len(features) * 4 // 5
    means = torch.stack([features[labels == label].mean(0) for label in labels.unique()])
    head = Head(*_train_layer(features[:split], labels[:split]), torch.tensor(0), means)
    codes = head.codes(features)
    precision, recall = precision_and_recall(codes[split:], labels[split:], codes[:split], labels[:split])
    return replace(head, threshold=(precision * recall / (precision + recall + 1e-9)).argmax())


def _train_layer(features: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    torch.manual_seed(0)
    mean, spread = features.mean(0), features.std(0).mean()
    inputs = (features - mean) / spread
    layer = nn.Linear(features.shape[1], BITS)
    optimiser = torch.optim.AdamW(layer.parameters(), lr=3e-3, weight_decay=0.5)
    for step in range(STEPS):
        batch = torch.randperm(len(inputs))[:BATCH]
        beta = (1 + 8 * step / STEPS) ** 0.5  # The continuation: tanh(beta z) hardens towards sign(z).
        codes = torch.tanh(beta * layer(dropout(inputs[batch], 0.3)))
        agreement = codes @ codes.T * 8 / BITS
        similar = labels[batch, None] == labels[batch]
        # Similar pairs are rare, so the two kinds of pair weigh the same in all.
        loss = softplus(-agreement[similar]).mean() + softplus(agreement[~similar]).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    weight = layer.weight.detach() / spread
    return weight, layer.bias.detach() - weight @ mean
