"""How often a stranger is surely taken for someone enrolled, and how often an enrolled person is known again.

The strangers are the children and the small faces of `faces-everyday.zip`. Two faces of one photo count as two people,
though a few are twins or one person in a collage. Two faces of different photos may be one person, so that rate is an
upper bound. With many enrolled, the rate for one stranger is taken as that many times the rate for one comparison.
"""

import argparse
import csv
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.cloak import stand_in_pack
from benchmarks.judging import opened, pairs
from photoveil.find.align import CANVAS, SIDE, Face
from photoveil.find.detect import find_faces
from photoveil.find.embed import Embeddings, embed
from photoveil.find.people import compare, sure_from
from photoveil.options import Options
from photoveil.runtime.model_set import ModelSet, load_models
from photoveil_models.recognisers import Recogniser, unit

SMALL = 40
"""Pixels across."""
ENROLLED = 1, 16, 100
LFW_PEOPLE = 150
_LABELS = Path(__file__).parents[1] / "training" / "children.csv"
_MIGRATED = "photoveil-separable", "photoveil-student-a", "photoveil-student-b"
"""Only these know someone who was enrolled before crops were kept."""


def _embedded(models: ModelSet, pixels: np.ndarray, face: Face) -> Embeddings:
    return {name: unit(row) for name, row in embed(models.everyone, pixels, face).items()}


def strangers(shared: Path, models: ModelSet) -> tuple[list[Embeddings], np.ndarray, np.ndarray]:
    """With the number of each one's photo, and whether it is a child, as a model labelled it."""
    with _LABELS.open(newline="") as file:
        children = {row["file"] for row in csv.DictReader(file) if row["child"] == "1"}
    middle = Face((0, 0, SIDE, SIDE), complex(CANVAS, CANVAS) / 2, 1)
    with zipfile.ZipFile(shared / "data" / "faces-everyday.zip") as archive:
        parts = {name: [*map(int, Path(name).stem.split("_"))] for name in sorted(archive.namelist())}
        photos = {name: photo for name, (photo, _, width) in parts.items() if width < SMALL or name in children}
        counts = Counter(photos.values())
        names = [name for name, photo in photos.items() if counts[photo] > 1]
        faces = [_embedded(models, np.asarray(opened(archive.read(name))), middle) for name in names]
    return faces, np.array([photos[name] for name in names]), np.array([name in children for name in names])


def true_pairs(shared: Path, models: ModelSet) -> list[list[Embeddings]]:
    def central(data: bytes) -> Embeddings:
        pixels = np.asarray(opened(data))
        faces, middle = find_faces(models.detector, pixels), complex(*pixels.shape[:2]) / 2
        return _embedded(models, pixels, min(faces, key=lambda face: abs(face.centre - middle))) if faces else {}

    found = ([*map(central, pair)] for pair in pairs(shared, "lfw", LFW_PEOPLE))
    return [pair for pair in found if all(pair)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--pack", action="store_true", help="also with the SFace judge standing in for the pack's")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        models = load_models(Options(pack=stand_in_pack(args.shared, Path(folder)) if args.pack else None))
        (faces, photos, child), known = strangers(args.shared, models), true_pairs(args.shared, models)
    plain = load_models(Options())
    ways: dict[str, tuple[Recogniser, ...]] = {"built in": plain.identifiers}
    ways |= {"with the pack": models.identifiers} if args.pack else {}
    ways["someone without crops"] = tuple(each for each in plain.everyone if each.name in _MIGRATED)
    ways["others beside them"] = plain.everyone

    once = np.triu(np.ones((len(faces),) * 2, bool), 1)
    together, apart = once & (photos[:, None] == photos), once & (photos[:, None] != photos)
    children = together & child[:, None] & child
    print(f"{len(faces):,} faces: {together.sum():,} pairs in one photo, {children.sum()} of them of two children,")
    print(f"and {apart.sum():,} pairs across photos. {len(known)} people of LFW, each enrolled from one photo.\n")
    print(
        "| Nets | Enrolled | Pairs in one photo that pass | Of children | Strangers in 10,000, across photos ", end=""
    )
    print("| LFW: sure | LFW: sure or doubtful | Doubtful pairs in one photo |\n" + "|---" * 8 + "|")
    for name, recognisers in ways.items():
        leads, sureness = compare(recognisers, faces, faces)
        own_lead, own = map(np.diag, compare(recognisers, [a for a, _ in known], [b for _, b in known]))
        for count in ENROLLED:
            passes = sureness > sure_from(count)
            wrong = f"{passes[together].sum()} | {passes[children].sum()} | {1e4 * count * passes[apart].mean():.2f}"
            right = f"{(own > sure_from(count)).mean():.0%} | {(own_lead > 0).mean():.0%}"
            print(f"| {name} | {count} | {wrong} | {right} | {(leads[together] > 0).mean():.0%} |")


if __name__ == "__main__":
    main()
