"""Train the attribute reader, and write it and its reading of a reference population into the package."""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch
from sklearn.ensemble import RandomForestClassifier
from torch import Tensor
from torch.nn import functional as F

from photoveil_models.nets.attribute import (
    DEPTH,
    NAMES,
    TREES,
    AttributeHead,
    AttributeReader,
    Forests,
    load_reader,
    pooled,
)
from photoveil_models.nets.face import FaceNet
from training import checkpoints
from training.celeba import labelled, load_faces
from training.distil import Pupil


@torch.no_grad()
def in_batches(net: Callable[[Tensor], Tensor], inputs: Tensor, device: torch.device | str) -> Tensor:
    return torch.cat([net(batch.to(device).float()) for batch in inputs.split(16)])


def train_head(trunk: FaceNet, faces: Tensor, labels: Tensor, epochs: int = 10) -> tuple[AttributeHead, Tensor]:
    """The head on a frozen trunk, and the features that it gives those faces."""
    device = next(trunk.parameters()).device
    maps = in_batches(lambda batch: pooled(batch, trunk.maps(batch)), faces, device)
    head, labels = AttributeHead(trunk).to(device), labels.to(device).float()
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(maps)).split(64)[:-1]]
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    for step, rows in enumerate(batches):
        optimiser.param_groups[0]["lr"] = 4e-3 * checkpoints.rate_share(step, len(batches))
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(head(maps[rows]), labels[rows]).backward()
        optimiser.step()
    return head.eval(), in_batches(head.both, maps, device)


def as_arrays(forests: list[RandomForestClassifier]) -> Forests:
    """A branch that ends early goes on as two copies of its leaf."""
    arrays = Forests()
    for attribute, forest in enumerate(forests):
        for index, estimator in enumerate(forest.estimators_):
            tree, nodes = estimator.tree_, [0]
            for place in range(2**DEPTH - 1):
                children = tree.children_left[nodes[place]], tree.children_right[nodes[place]]
                nodes += [child if child >= 0 else nodes[place] for child in children]
            inner, leaves = nodes[: 2**DEPTH - 1], nodes[2**DEPTH - 1 :]
            arrays.feature[attribute, index] = torch.tensor(tree.feature[inner]).clamp(min=0)
            arrays.threshold[attribute, index] = torch.tensor(tree.threshold[inner])
            arrays.leaves[attribute, index] = torch.tensor(tree.value[leaves, 0, 1])
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument(
        "--work", type=Path, help="with a new trunk from training.distil, in place of the one that ships"
    )
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    torch.manual_seed(0)
    everyone = load_faces(args.shared, held_out=False)
    faces, labels = labelled(args.shared, everyone)
    reader = AttributeReader().to(args.device).eval()
    if args.work:
        checkpoints.resume(args.work / "dense.safetensors", pupil := Pupil("dense"))
    reader.trunk.load_state_dict((pupil.net if args.work else load_reader(torch.device("cpu")).trunk).state_dict())
    reader.head, features = train_head(reader.trunk, faces, labels)
    settings = {"max_depth": DEPTH, "max_features": 30, "min_samples_leaf": 5, "max_samples": 0.4, "random_state": 0}
    forests = [RandomForestClassifier(TREES, **settings).fit(features.cpu(), column) for column in labels.T]
    reader.forests = as_arrays(forests).to(args.device)
    checkpoints.ship("attributes", reader)

    population = in_batches(reader.forests, features, args.device).cpu() > 0.5
    bits = (population.long() << torch.arange(len(NAMES))).sum(1).sort().values  # no row can be traced to its face
    checkpoints.ship("population", {"bits": bits})


if __name__ == "__main__":
    main()
