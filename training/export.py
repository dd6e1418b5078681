"""Write trained recognisers into the package, each with a threshold from people who were left out of training."""

import argparse
from pathlib import Path

import numpy as np

from photoveil_models.cards import RecogniserCard
from photoveil_models.catalogue import WEIGHTS, catalogue
from photoveil_models.recognisers import Recogniser, unit
from training import checkpoints
from training.celeba import load_faces
from training.distil import Pupil
from training.recogniser_graphs import graphs_of
from training.student_nets import DESIGNS, Student

FALSE_MATCHES = 0.001


def calibrate(embeddings: np.ndarray, people: np.ndarray) -> tuple[float, float]:
    """The threshold for one false match in 1,000 pairs, and the share of true pairs above it."""
    first, second = np.triu_indices(len(people), 1)
    cosines, same = (embeddings @ embeddings.T)[first, second], people[first] == people[second]
    threshold = float(np.quantile(cosines[~same], 1 - FALSE_MATCHES))
    return threshold, float((cosines[same] > threshold).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("nets", nargs="*", default=list(DESIGNS), help="students, or `separable`")
    args = parser.parse_args()

    faces = load_faces(args.shared, held_out=True)
    for short_name in args.nets:
        saved, name = Student(short_name) if short_name in DESIGNS else Pupil(short_name), f"photoveil-{short_name}"
        if not (steps := checkpoints.resume(args.work / f"{short_name}.safetensors", saved)):
            raise SystemExit(f"{args.work} holds no checkpoint of {short_name}")
        card = catalogue()[name]
        assert isinstance(card, RecogniserCard)
        graphs = graphs_of(saved.net if isinstance(saved, Pupil) else saved)
        for file, data in zip((card.file, card.gradient_file), graphs, strict=True):
            if file:
                (WEIGHTS / file).write_bytes(data)
        recogniser = Recogniser(name, card.model_copy(update={"sha256": None}), WEIGHTS)
        threshold, true_matches = calibrate(unit(recogniser.raw(faces.aligned().numpy())), faces.people.numpy())
        checkpoints.update_card(name, threshold=round(threshold, 3))
        print(f"{name}: {steps} steps, threshold {threshold:.3f}, true matches {true_matches:.1%}")


if __name__ == "__main__":
    main()
