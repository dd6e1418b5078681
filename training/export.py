"""Calibrate a trained recogniser on people left out of training, and write it into the package."""

import argparse
from copy import deepcopy
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil_models.built_in import BUILT_IN_ROLES
from photoveil_models.face_nets import STUDENTS, Student, fused
from photoveil_models.recognisers import frozen
from training import checkpoints
from training.celeba import load_faces
from training.distil import Pupil

FALSE_MATCHES = 0.001


def calibrate(embeddings: Tensor, people: Tensor) -> tuple[float, float]:
    """The threshold for one false match in 1,000 pairs, and the share of true pairs above it."""
    first, second = torch.triu_indices(len(people), len(people), 1)
    cosines, same = (embeddings @ embeddings.T)[first, second], people[first] == people[second]
    threshold = cosines[~same].quantile(1 - FALSE_MATCHES)
    return threshold.item(), (cosines[same] > threshold).float().mean().item()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("architectures", nargs="*", default=list(BUILT_IN_ROLES))
    args = parser.parse_args()

    faces = load_faces(args.shared, held_out=True)
    for architecture in args.architectures:
        saved = Student(architecture) if architecture in STUDENTS else Pupil(architecture)
        steps = checkpoints.resume(args.work / f"{architecture}.safetensors", saved)
        trained = saved.net if isinstance(saved, Pupil) else saved
        if not steps:
            raise SystemExit(f"{args.work} holds no checkpoint of {architecture}")
        net = frozen(fused(deepcopy(trained)), torch.device("cpu"))
        embeddings = F.normalize(torch.cat([net(batch.float()) for batch in faces.aligned().split(8)]))
        threshold, true_matches = calibrate(embeddings, faces.people)
        checkpoints.ship(architecture, trained, threshold=f"{threshold:.3f}")
        print(f"{architecture}: {steps} steps, threshold {threshold:.3f}, true matches {true_matches:.1%}")


if __name__ == "__main__":
    main()
