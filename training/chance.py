"""Fit how likely a search is to find a saved face, on pairs of different photos of people whom no training saw.

A checker's view of a face predicts whether the teachers and the other checker match it with another photo.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from photoveil.protections.cloak.search import search
from photoveil.protections.cloak.wear import wear
from photoveil_models.built_in import built_in_path
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from photoveil import Options
from photoveil.find.align import Face
from photoveil.find.embed import embed, embed_with_clarity
from photoveil.judge.chance import features, foreign_features
from photoveil.media.image import Frame, as_posted
from photoveil.options import Strength
from photoveil.protections.cloak.canvas import CANVAS, Canvases
from photoveil.protections.soften import soften
from photoveil.runtime.model_set import ModelSet, built_in, load_models
from photoveil_models.recognisers import Recogniser
from training.attributes import in_batches
from training.celeba import Faces, load_faces

TWIN = 0.9
"""No training face is a close-up. One is taken to have a near twin online, which is this like it."""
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
    canvases = Canvases.cut(pixels, [face], models.device)
    (cloak,) = search(canvases, [None], models, options, chance, lambda _: None, print)
    for dose in DOSES:
        wear(version := pixels.copy(), face, cloak * dose)
        yield version
    soften(Frame(0, version := pixels.copy(), None, False), face, 2 + number % 7, [], number)
    yield version


def _observe(models: ModelSet, searchers: Sequence[Recogniser], faces: Faces, count: int) -> dict[str, Tensor]:
    """For each version of `count` faces: its width, clarity and embeddings, its original's, and its row in `faces`."""
    onlookers = ModelSet(models.device, models.detector, tuple(searchers))
    columns, random = defaultdict(list), np.random.default_rng(0)
    known = [row for row, person in enumerate(faces.people) if (faces.people == person).sum() > 1]
    for number, row in enumerate(random.permutation(known)[:count]):
        pixels, face = _photo(faces.pixels[row], WIDTHS[number % len(WIDTHS)])
        original, (clarity,) = embed_with_clarity(models, pixels, [face])
        for version in _versions(models, pixels, face, number):
            shift, turn = random.normal(size=(2, 2)) @ [1, 1j]  # A scraper finds its own landmarks.
            found = Face(face.box, face.centre + shift * face.step, face.step * (1 + 0.02 * turn))
            for name, rows in embed(onlookers, as_posted(version), [found]).items():
                columns[f"copy {name}"].append(rows[0])
            for checker in models.in_role("check"):
                columns[f"original {checker.name}"].append(original[checker.name][0])
            columns["clarity"].append(torch.tensor(clarity))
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
    parser.add_argument("--faces", type=int, default=300)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    models, faces = built_in(torch.device(args.device)), load_faces(args.shared, held_out=True)
    checkers = models.in_role("check")
    teachers = load_models(Options(device=args.device, models=args.shared / "models" / "teachers")).in_role("cloak")
    if not (path := args.work / "chance.safetensors").exists():
        save_file(_observe(models, (*checkers, *teachers), faces, args.faces), path)
    seen, weights, foreign = load_file(path), {}, []
    needed = torch.isin(faces.people, faces.people[seen["row"]]).nonzero()[:, 0]
    gallery = {r: in_batches(r.embed, faces.aligned()[needed], models.device).cpu() for r in (*checkers, *teachers)}
    # The better teacher says which pairs are truly of one person: CelebA's own labels have mistakes.
    best, own = min(teachers, key=lambda teacher: teacher.threshold), seen["row"][:, None]
    bare = gallery[best][torch.searchsorted(needed, seen["row"])] @ gallery[best].T
    others = (faces.people[own] == faces.people[needed]) & (own != needed)
    rows, columns = (others & (bare > best.threshold)).nonzero().T
    matched = {r: (seen[f"copy {r.name}"][rows] * each[columns]).sum(1) > r.threshold for r, each in gallery.items()}
    for checker in checkers:
        found = torch.cat([pairs for searcher, pairs in matched.items() if searcher is not checker])
        again = rows.repeat(len(matched) - 1)
        original, copy = (seen[f"{which} {checker.name}"][again] for which in ("original", "copy"))
        inputs = features(checker.name, original, copy, seen["width"][again], seen["clarity"][again])
        ease = bare[rows, columns, None].repeat(len(matched) - 1, 1)
        usual = _fit(inputs, found)
        easy = _fit(torch.cat([inputs, ease - TWIN], 1), found)[:-1]
        weights[checker.name] = torch.stack([usual, easy], 1)
        sharp = seen["width"][again] >= 34
        foreign.append((foreign_features((original * copy).sum(1), checker.threshold)[sharp], found[sharp]))
        fifths = ((inputs @ usual).sigmoid() * 5).long()
        shares = ", ".join(f"{found[fifths == fifth].float().mean():.0%}" for fifth in range(5))
        print(f"{checker.name}, {len(rows)} pairs; found, by fifths of the stated chance: {shares}")
    weights["foreign"] = _fit(*map(torch.cat, zip(*foreign, strict=True)))
    save_file(weights, built_in_path("chance"), {"version": "1"})


if __name__ == "__main__":
    main()
