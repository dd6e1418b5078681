"""The product's hiding against its own hash model, and against two whose backbones took no part."""

from typing import get_args

import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

from benchmarks.searching import Adversary, parser, row
from photoveil import Options, Protector
from photoveil.imaging import as_posted, decode
from photoveil.options import Strength
from photoveil_models.hash_models import HELD_OUT, IN_LOSS, SIDES
from tests.photos import saved
from training.hash_models import PER_CLASS
from training.retrieval_sets import load_photos

CLASSES = 16
MODELS = {name: (SIDES[name], PER_CLASS[name]) for name in (IN_LOSS, HELD_OUT)} | {"dinov2": (168, 15)}
"""Input size, and training photos a class."""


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


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--private", type=int, default=4, help="photos a class to protect")
    arguments.add_argument("--queries", type=int, default=28, help="photos a class that the adversary has")
    arguments.add_argument("--strength", nargs="*", choices=get_args(Strength), default=["balanced", "strong"])
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    args = arguments.parse_args()
    test = load_photos(args.shared, "retrieval", "test", args.private + args.queries)
    originals = test.pixels[: args.private * CLASSES]
    adversaries = {
        name: Adversary.train(
            name, side, load_photos(args.shared, "retrieval", "train", count), test, len(originals), args.cache
        )
        for name, (side, count) in MODELS.items()
        if name in args.models
    }

    def report(label: str, photos: list[np.ndarray], ssim: float) -> None:
        for name, adversary in adversaries.items():
            codes = adversary.codes([as_posted(photo) for photo in photos])
            queries = adversary.queries(codes, int(adversary.head.threshold), strong=True)
            row(label, ssim, name, adversary.accuracy(codes), queries, adversary.safe_share(codes))

    row("After JPEG 75", "SSIM", "Model", "Accuracy", "Queries, strong adversary", "Safe share")
    report("unprotected", originals, 1.0)
    report("noise", [_with_noise(photo, 0.95) for photo in originals], 0.95)
    for strength in args.strength:
        protector = Protector(Options(faces="keep", strength=strength, seed=0))
        results = [protector.protect(saved(Image.fromarray(photo), "PNG")) for photo in originals]
        photos = [decode(result.data).frames[0] for result in results]
        ssim = float(np.mean(list(map(_ssim, originals, photos))))
        report(strength, photos, ssim)
        report(f"{strength}, cropped to 4:5", list(map(_cropped, photos)), ssim)
        print(f"{strength}: {sum(result.report.status == 'protected' for result in results)} of {len(results)} pass")


if __name__ == "__main__":
    main()
