"""Train the cloak classifier on today's cloaks, and on those of a release that had no watermark."""

import argparse
import random
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.cloak_classifier import SPOTTER, features, readers, spotted
from photoveil_models.sessions import session_of
from training import checkpoints
from training.cloak_samples import BARE, Sample, Versions, bare_samples, last_map, seen_in, under_cloaks
from training.cloak_spotter import trained_spotter
from training.cloaked_faces import cloaked_by, portraits

KINDS = _, WATERMARKED, RELEASED = BARE, "with the watermark", "of the release"
_WATERMARKED, _RELEASED = range(1700, 2500), 1750
"""The portraits of each kind."""
_HIDDEN, _STEPS, _RATE, _BATCH = 96, 1500, 0.01, 24


def _head(maps: Tensor, samples: list[Sample]) -> dict[str, Tensor]:
    """Trained on whitened maps. Half of a batch's bare faces are its cloaked ones' own."""
    bare = {each.number: row for row, each in enumerate(samples) if each.kind == BARE}
    cloaked = [row for row, each in enumerate(samples) if each.kind != BARE]
    others, (_, places, channels) = list(bare.values()), maps.shape
    mean = maps[others].mean(0)
    values, vectors = torch.linalg.eigh((maps[others] - mean).flatten(0, 1).T.cov())
    whitening = vectors / (values + 0.02 * values.mean()).sqrt()
    kernel, output = torch.randn(channels, _HIDDEN) * 0.05, torch.randn(_HIDDEN) * 0.1
    bias, shares, offset = torch.zeros(places, _HIDDEN), torch.ones(places), torch.zeros(1)
    optimiser = torch.optim.AdamW(
        [p.requires_grad_() for p in (kernel, output, bias, shares, offset)], weight_decay=0.05
    )
    labels = (torch.arange(3 * _BATCH) < _BATCH).float()
    for step in range(_STEPS):
        rows = random.sample(cloaked, _BATCH)
        rows += [bare[samples[row].number] for row in rows] + random.sample(others, _BATCH)
        hidden = F.relu((maps[rows] - mean) @ (whitening @ kernel) + bias)
        loss = F.binary_cross_entropy_with_logits(hidden @ output @ shares * 6 / places + offset, labels)
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 20, 1 - step / _STEPS)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    kernel = whitening @ kernel
    parts = {"kernel": kernel, "bias": bias - mean @ kernel, "output": output, "places": shares / places}
    return {name: each.detach().half().contiguous() for name, each in parts.items()}


def _weighing(rows: np.ndarray, samples: list[Sample]) -> dict[str, Tensor]:
    """Fitted on held-out faces, as the heads know the others too well. Each is followed by its mirror image."""
    rows, kinds = rows.reshape(-1, 2, rows.shape[1]).mean(1), np.array([sample.kind for sample in samples[::2]])
    weights = LogisticRegression(C=0.1).fit((rows - rows.mean(0)) / rows.std(0), kinds != BARE).coef_[0] / rows.std(0)
    weights /= (rows[kinds == BARE] @ weights).std()
    bias = -(rows[kinds == BARE] @ weights).mean()
    for kind in KINDS:
        scores = rows[kinds == kind] @ weights + bias
        shares = ", ".join(f"{(scores > bar).mean():.1%} over {bar}" for bar in (1.5, 2, 2.5, 3, 3.5))
        print(f"{len(scores)} held-out views {kind}: {scores.mean():.2f} in the mean, {shares}")
    return {"weights": torch.tensor(weights).float(), "bias": torch.tensor([bias]).float()}


def _stored(graph: bytes) -> Tensor:
    return torch.frombuffer(bytearray(graph), dtype=torch.uint8)


def train(samples: list[Sample], spotter: bytes) -> dict[str, Tensor]:
    stored, learnt = {SPOTTER: _stored(spotter)}, [each for each in samples if not each.held_out]
    for reader, maps in zip(readers(), seen_in(learnt).maps, strict=True):
        head = _head(torch.from_numpy(maps).flatten(1, 2), learnt)
        stored |= {f"{reader.name}.{name}": each for name, each in head.items()}
        stored[f"{reader.name}.graph"] = _stored(last_map(reader))
    heads = {name: each.float().numpy() for name, each in stored.items()}
    held_out = [each for each in samples if each.held_out]
    logits = spotted(session_of(spotter), np.stack([each.square for each in held_out]))
    rows = features(heads, seen_in(held_out), logits, np.array([each.step for each in held_out]))
    return stored | _weighing(rows, held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("release", type=Path, help="a checkout of the release whose cloaks are to be known too")
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    faces = portraits(args.shared)
    cloaked = list(under_cloaks(WATERMARKED, faces, _WATERMARKED, args.work / "watermarked"))
    cloaked += [
        Versions(RELEASED, number, faces[number], [pixels] * 2)
        for number, pixels in enumerate(cloaked_by(args.release, faces[:_RELEASED], args.work / "release"))
        if pixels is not None
    ]
    spotter = trained_spotter(faces, cloaked, args.work / "spotter.safetensors")
    samples = bare_samples(faces) + [sample for each in cloaked for sample in each.samples()]
    checkpoints.ship("cloak_classifier", train(samples, spotter))


if __name__ == "__main__":
    main()
