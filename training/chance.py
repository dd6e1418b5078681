"""Fit how likely a search is to find a saved face, on pairs of different photos of people whom no training saw.

Each checker's view of a face predicts whether the other checker matches it with another photo: neither grades itself.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from photoveil import Options
from photoveil.actions.cloak.canvas import CANVAS, Canvases
from photoveil.actions.cloak.search import search
from photoveil.actions.cloak.wear import wear
from photoveil.actions.soften import soften
from photoveil.imaging import Frame, as_posted
from photoveil.options import Strength
from photoveil.regions.align import Face
from photoveil.regions.embed import embed
from photoveil.runtime.model_set import ModelSet, built_in
from photoveil.verify.chance import features, foreign_features
from photoveil_models.built_in import built_in_path
from training.attributes import in_batches
from training.celeba import Faces, load_faces

EASY = 0.85
"""No training face is a close-up. Its search is taken to be as easy as a pair at this quantile of likeness."""
DOSES = (0, 0.5, 1, 1.4)
WIDTHS = (12, 16, 20, 26, 34, 44, 60, 80, 80, 80)


def _photo(pixels: Tensor, width: int) -> tuple[np.ndarray, Face]:
    """A training face as it would be in a photo in which it has that width."""
    side = round(CANVAS * width / 80)
    small = Image.fromarray(pixels.permute(1, 2, 0).numpy()).resize((side, side), Image.Resampling.LANCZOS)
    return np.array(small), Face((0, 0, width, width), side * (0.5 + 0.5j), complex(side / CANVAS))


def _versions(models: ModelSet, pixels: np.ndarray, face: Face, number: int) -> Iterator[np.ndarray]:
    """The photo bare, under fainter and stronger cloaks, and softened."""
    options, chance = Options(strength=get_args(Strength)[number % 3]), torch.Generator().manual_seed(number)
    (cloak,) = search(Canvases.cut(pixels, [face], models.device), [None], models, options, chance, float, print)
    for dose in DOSES:
        wear(version := pixels.copy(), face, cloak * dose)
        yield version
    soften(Frame(0, version := pixels.copy(), None, False), face, 2 + number % 7, [], number)
    yield version


def _observe(models: ModelSet, faces: Faces, count: int) -> dict[str, Tensor]:
    """For each version of `count` faces: its width, its embeddings, its original's, and its row in `faces`."""
    checkers = ModelSet(models.device, models.detector, models.in_role("check"))
    columns, random = defaultdict(list), np.random.default_rng(0)
    known = [row for row, person in enumerate(faces.people) if (faces.people == person).sum() > 1]
    for number, row in enumerate(random.permutation(known)[:count]):
        pixels, face = _photo(faces.pixels[row], WIDTHS[number % len(WIDTHS)])
        original = embed(checkers, pixels, [face])
        for version in _versions(models, pixels, face, number):
            shift, turn = random.normal(size=(2, 2)) @ [1, 1j]  # A scraper finds its own landmarks.
            found = Face(face.box, face.centre + shift * face.step, face.step * (1 + 0.02 * turn))
            for name, rows in embed(checkers, as_posted(version), [found]).items():
                columns[f"copy {name}"].append(rows[0])
                columns[f"original {name}"].append(original[name][0])
            columns["row"].append(torch.tensor(row))
            columns["width"].append(torch.tensor(float(face.box[2])))
    return {name: torch.stack(column) for name, column in columns.items()}


def _fit(inputs: Tensor, found: Tensor) -> Tensor:
    model = LogisticRegression(C=30, fit_intercept=False, max_iter=1000).fit(inputs.numpy(), found.numpy())
    return torch.tensor(model.coef_[0], dtype=torch.float32)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="folder that keeps the measurements")
    parser.add_argument("--faces", type=int, default=240)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    models, faces = built_in(torch.device(args.device)), load_faces(args.shared, held_out=True)
    if not (path := args.work / "chance.safetensors").exists():
        save_file(_observe(models, faces, args.faces), path)
    seen, weights, foreign = load_file(path), {}, []
    own = seen["row"][:, None]
    others = (faces.people[own] == faces.people) & (own != torch.arange(len(faces.people)))
    checkers = models.in_role("check")
    for checker, searcher in zip(checkers, reversed(checkers), strict=True):
        gallery = in_batches(searcher.embed, faces.aligned(), models.device).cpu()
        bare = gallery[seen["row"]] @ gallery.T
        # A search worth the name knows the sharp, bare face. Pairs that these small nets miss are left out.
        rows, columns = (others & (bare > searcher.threshold)).nonzero().T
        found = (seen[f"copy {searcher.name}"][rows] * gallery[columns]).sum(1) > searcher.threshold
        original, copy = (seen[f"{which} {checker.name}"][rows] for which in ("original", "copy"))
        inputs, ease = features(checker.name, original, copy, seen["width"][rows]), bare[rows, columns, None]
        usual = _fit(inputs, found)
        easy = _fit(torch.cat([inputs, ease - ease.quantile(EASY)], 1), found)[:-1]
        weights[checker.name] = torch.stack([usual, easy], 1)
        sharp = seen["width"][rows] >= 34
        foreign.append((foreign_features((original * copy).sum(1), checker.threshold)[sharp], found[sharp]))
        fifths = ((inputs @ usual).sigmoid() * 5).long()
        shares = ", ".join(f"{found[fifths == fifth].float().mean():.0%}" for fifth in range(5))
        print(f"{checker.name}, {len(inputs)} pairs; found, by fifths of the stated chance: {shares}")
    weights["foreign"] = _fit(*map(torch.cat, zip(*foreign, strict=True)))
    save_file(weights, built_in_path("chance"), {"version": "1"})


if __name__ == "__main__":
    main()
