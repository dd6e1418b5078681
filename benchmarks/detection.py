"""How many faces each detector finds, and from what width a recogniser knows a face."""

import argparse
import csv
import io
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.judging import Scraper, opened, posted
from photoveil import Options
from photoveil.options import Box
from photoveil.regions.detect import find_faces, overlap
from photoveil.runtime.model_set import load_models
from photoveil_models.detectors import Detector

WIDTHS = (6, 8, 10, 12, 16, 24)


def _among(box: Box, others: list[Box]) -> bool:
    return any(overlap(box, other)[1] > 0.4 for other in others)


def recall(shared: Path, detector: Detector, *, sideways: bool) -> None:
    with zipfile.ZipFile(shared / "data" / "groups.zip") as archive:
        truth: dict[str, list[Box]] = defaultdict(list)
        for row in csv.DictReader(io.TextIOWrapper(archive.open("boxes.csv"))):
            truth[row["image"]].append((int(row["x"]), int(row["y"]), int(row["w"]), int(row["h"])))
        large, small, false_finds = [], [], 0
        for name, boxes in truth.items():
            image = opened(archive.read(name))
            if sideways:
                boxes = [(y, image.width - x - w, h, w) for x, y, w, h in boxes]
                image = image.transpose(Image.Transpose.ROTATE_90)
            found = [face.box for face in find_faces(detector, np.asarray(image))]
            large += [_among(box, found) for box in boxes if box[3 if sideways else 2] >= 40]
            small += [_among(box, found) for box in boxes if 20 <= box[3 if sideways else 2] < 40]
            false_finds += sum(not _among(box, boxes) for box in found)
    print(
        f"{detector.name}{', sideways' * sideways}: {np.mean(large):.1%} of {len(large)} faces of 40 px or more, "
        f"{np.mean(small):.1%} of {len(small)} of 20 to 39 px; {false_finds} unlabelled finds in {len(truth)} photos"
    )


def recognised_by_width(shared: Path, people: int) -> None:
    scraper = Scraper(shared, "judges")
    matches = defaultdict(list)
    for _, (_, a, in_a), (_, b, in_b) in scraper.found_pairs(shared, "lfw", people):
        reference = scraper.embed(b, in_b)
        for width in WIDTHS:  # An LFW face is about 95 px wide.
            tiny = posted(a, round(a.width * width / 95)).resize(a.size, Image.Resampling.BICUBIC)
            matches[width].append(scraper.matches(scraper.embed(tiny, in_a), reference).any())
    print("Matched by a judge:", ", ".join(f"{width} px {np.mean(found):.0%}" for width, found in matches.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--people", type=int, default=60)
    args = parser.parse_args()
    for models in (None, args.shared / "models" / "detector"):
        for sideways in (False, True):
            recall(args.shared, load_models(Options(models=models)).detector, sideways=sideways)
    recognised_by_width(args.shared, args.people)


if __name__ == "__main__":
    main()
