"""The training faces: aligned CelebA crops, split by person."""

import csv
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from photoveil_models.nets.attribute import NAMES

HELD_OUT_EVERY = 20
"""One person in this many is never trained on; thresholds are calibrated on them."""
MARGIN = 8
"""Pixels that each file has around the aligned 112 px square."""


@dataclass(frozen=True)
class Faces:
    pixels: torch.Tensor  # N x 3 x 128 x 128, uint8
    people: torch.Tensor  # N
    files: list[str]

    def aligned(self) -> torch.Tensor:
        return self.pixels[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


def load_faces(shared: Path, *, held_out: bool) -> Faces:
    pixels, people, files = [], [], []
    for path in sorted((shared / "data").glob("faces-train-*.zip")):
        with zipfile.ZipFile(path) as archive:
            for name in sorted(archive.namelist()):
                person = int(name.split("_")[0])
                if (person % HELD_OUT_EVERY == 0) == held_out:
                    pixels.append(np.asarray(Image.open(io.BytesIO(archive.read(name))).convert("RGB")))
                    people.append(person)
                    files.append(name)
    if not pixels:
        raise SystemExit(f"No faces-train-*.zip in {shared / 'data'}")
    return Faces(torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2), torch.tensor(people), files)


def labelled(shared: Path, faces: Faces) -> tuple[torch.Tensor, torch.Tensor]:
    """Those of the aligned faces that CelebA's labellers described, and their 40 attributes."""
    with (shared / "data" / "faces-train-attributes.csv").open(newline="") as file:
        table = {row["file"]: [row[name] == "1" for name in NAMES] for row in csv.DictReader(file)}
    rows = [row for row, name in enumerate(faces.files) if name in table]
    return faces.aligned()[rows], torch.tensor([table[faces.files[row]] for row in rows])
