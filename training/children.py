"""Learn to tell a child's face from an adult's.

`children.csv` is model-labelled: a vision model looked at faces from the event photos. Unclear ones are left out.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from photoveil_models.nets.attribute import Observer, load_reader
from training import checkpoints
from training.celeba import MARGIN, load_faces
from training.everyday import everyday_files, load_everyday


def labelled_children() -> dict[str, bool]:
    with Path(__file__).with_suffix(".csv").open(newline="") as file:
        return {row["file"]: row["child"] == "1" for row in csv.DictReader(file)}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    shared = parser.parse_args().shared

    labels, files = labelled_children(), everyday_files(shared)
    adults = load_faces(shared, held_out=False).pixels[::50]
    faces = torch.cat([load_everyday(shared)[[files.index(name) for name in labels]], adults])
    faces, observer = faces[..., MARGIN:-MARGIN, MARGIN:-MARGIN], Observer(load_reader(torch.device("cpu")))
    readings = map(observer, torch.cat([faces, faces.flip(3)]).float().split(16))
    inputs = torch.cat([torch.cat([reading.embeddings, reading.features], 1) for reading in readings])
    answers = np.tile([*labels.values(), *[False] * len(adults)], 2)
    photos = np.tile([*(name.split("_")[0] for name in labels), *(f"adult {n}" for n in range(len(adults)))], 2)

    mean, deviation, model = inputs.mean(0), inputs.std(0), LogisticRegression(C=0.01, max_iter=500)
    scaled = ((inputs - mean) / deviation).numpy()
    said = cross_val_predict(model, scaled, answers, groups=photos, cv=GroupKFold())[: len(labels)]
    truth = answers[: len(labels)]
    print(f"In photos held out: {said[truth].mean():.0%} of {truth.sum()} children are taken for children,", end=" ")
    print(f"and {said[~truth].mean():.0%} of {(~truth).sum()} adults")
    model.fit(scaled, answers)
    observer.child.weight.copy_(torch.tensor(model.coef_) / deviation)
    observer.child.bias.copy_(torch.tensor(model.intercept_) - observer.child.weight @ mean)
    checkpoints.ship("child", observer.child)


if __name__ == "__main__":
    main()
