"""The product's hiding against image search by other people's models, each named as in the loss or not."""

from collections import Counter
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from PIL import Image
from skimage.metrics import structural_similarity

from benchmarks.judging import whole_photos
from benchmarks.searchers import MODELS, Searcher
from benchmarks.searching import parser, row
from photoveil import Options, Protector
from photoveil.media.image import as_posted, decode, shrink
from photoveil.options import Strength
from photoveil.protections.hiding import load_hider
from tests.photos import saved
from training.retrieval_sets import Photos, load_photos

CLASSES, GALLERY = 16, 16


def _ssim(first: np.ndarray, second: np.ndarray) -> float:
    return float(structural_similarity(first, second, channel_axis=2))


def _with_noise(photo: np.ndarray, ssim: float) -> np.ndarray:
    noise, level = np.random.default_rng(0).normal(size=photo.shape), 3.0
    for _ in range(4):
        noisy = (photo + level * noise).round().clip(0, 255).astype(np.uint8)
        level *= ((1 - ssim) / (1 - _ssim(photo, noisy))) ** 0.6
    return noisy


def _cropped(photo: np.ndarray) -> np.ndarray:
    margin = photo.shape[1] // 10
    return photo[:, margin:-margin]


def _with_cars(shared: Path, gallery: Photos) -> tuple[Photos, list[np.ndarray], torch.Tensor]:
    """The gallery with one more class, and the other photos of cars at the size that a site shows, to be protected."""
    cars = [shrink(decode(data).frames[0]) for _, data in whole_photos(shared, "plates")]
    labels = torch.full((len(cars),), CLASSES)
    known = Photos("gallery-cars", gallery.pixels + cars[::3], torch.cat([gallery.labels, labels[::3]]))
    return known, cars[1::3] + cars[2::3], labels[len(cars[::3]) :]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--private", type=int, default=2, help="photos a class to protect")
    arguments.add_argument("--skip", type=int, default=2, help="photos a class to leave out: they guided the design")
    arguments.add_argument("--strength", nargs="*", choices=get_args(Strength), default=["balanced", "strong"])
    arguments.add_argument("--retrieval", choices=("auto", "hide"), default="auto")
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments.add_argument("--noise", action="store_true", help="add a row for random noise")
    arguments.add_argument("--cars", action="store_true", help="protect large photos, which are all of cars")
    args = arguments.parse_args()
    test = load_photos(args.shared, "retrieval", "test", GALLERY + args.skip + args.private)
    gallery = Photos("gallery", test.pixels[: GALLERY * CLASSES], test.labels[: GALLERY * CLASSES])
    originals, labels = test.pixels[-args.private * CLASSES :], test.labels[-args.private * CLASSES :]
    if args.cars:
        gallery, originals, labels = _with_cars(args.shared, gallery)
    searchers = {name: Searcher.of(name, gallery, args.cache) for name in args.models}

    def report(label: str, photos: list[np.ndarray], ssim: float | str, in_loss: tuple[str, ...] = ()) -> None:
        posted = [as_posted(photo) for photo in photos]
        figures = {name: searcher.accuracy(posted, labels) for name, searcher in searchers.items()}
        row(label, ssim, *(f"{share:.2f}{', in the loss' * (name in in_loss)}" for name, share in figures.items()))

    row("After JPEG 75", "SSIM", *searchers)
    report("Unprotected", originals, "1")
    if args.noise:
        report("Random noise", [_with_noise(photo, 0.95) for photo in originals], 0.95)
    for strength in args.strength:
        protector = Protector(Options(faces="keep", retrieval=args.retrieval, strength=strength, seed=0, device="cpu"))
        turns = tuple(net.name for net in load_hider(None, "cpu").turns(strength))
        results = [protector.protect(saved(Image.fromarray(photo), "PNG")) for photo in originals]
        photos = [decode(result.data).frames[0] for result in results]
        verdicts = Counter(result.report.retrieval.verdict for result in results if result.report.retrieval)
        print(f"{strength}: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.items())}")
        report(f"`{strength}`", photos, float(np.mean(list(map(_ssim, originals, photos)))), turns)
        report(f"`{strength}`, then cropped to 4:5", list(map(_cropped, photos)), "", turns)


if __name__ == "__main__":
    main()
