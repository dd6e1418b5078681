"""Derive the watermark from cloaks that have none."""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from training import checkpoints
from training.cloak_samples import BARE, bare_samples, seen_in, under_cloaks
from training.cloaked_faces import portraits

PLAIN, _FACES = "without the watermark", range(700)
_LOWEST_AXES, _HIGHEST_AXES = 64, 128


def _watermark(bare: np.ndarray, cloaked: np.ndarray, held_out: np.ndarray) -> dict[str, Tensor]:
    """The quadratic discriminant of the two kinds' embeddings, scaled on held-out bare faces."""
    centre = bare.mean(0)
    of_bare, of_cloaked = ((rows - centre).T.astype(float) @ (rows - centre) / len(rows) for rows in (bare, cloaked))
    ridge = np.eye(len(centre)) * of_bare.diagonal().mean()
    values, vectors = np.linalg.eigh(np.linalg.inv(of_bare + ridge) - np.linalg.inv(of_cloaked + ridge))
    kept = np.r_[:_LOWEST_AXES, -_HIGHEST_AXES:0]
    axes, signs = vectors[:, kept] * np.sqrt(abs(values[kept])), np.sign(values[kept])
    levels = ((held_out - centre) @ axes) ** 2 @ signs
    parts = {
        "centre": centre,
        "axes": axes / levels.std() ** 0.5,
        "signs": signs,
        "usual": [levels.mean() / levels.std()],
    }
    return {name: torch.tensor(np.array(each)).half().contiguous() for name, each in parts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    samples = bare_samples(faces := portraits(args.shared))
    with patch("photoveil.protections.cloak.attack.is_due", return_value=False):
        samples += [each for one in under_cloaks(PLAIN, faces, _FACES, args.work / "plain") for each in one.samples()]
    embeddings, parts = seen_in(samples).of_carriers, ((BARE, False), (PLAIN, False), (BARE, True))
    chosen = (embeddings[[(each.kind, each.held_out) == part for each in samples]] for part in parts)
    checkpoints.ship("watermark", _watermark(*chosen))


if __name__ == "__main__":
    main()
