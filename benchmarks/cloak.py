"""How often recognisers that took no part fail on a cloaked face, after a site has recompressed it."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from benchmarks.judging import Scraper, aligned, opened, pairs, posted, similarity
from photoveil import Options, Protector
from photoveil.options import Retrieval, Strength


def _warm_filter(image: Image.Image) -> Image.Image:
    vivid = ImageEnhance.Contrast(ImageEnhance.Color(image).enhance(1.3)).enhance(1.15)
    return Image.blend(vivid, Image.new("RGB", image.size, (255, 160, 60)), 0.12)


AFTERWARDS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "400 px profile picture": lambda image: posted(image, 400),
    "WebP 75": lambda image: posted(image, format="WEBP"),
    "colour filter": lambda image: posted(_warm_filter(image)),
    "blur, sigma 1": lambda image: posted(image).filter(ImageFilter.GaussianBlur(1)),
    "median 3 x 3": lambda image: posted(image).filter(ImageFilter.MedianFilter(3)),
}


def _with_noise(image: Image.Image, landmarks: np.ndarray, face_ssim: float) -> Image.Image:
    noise = np.random.default_rng(0).normal(size=(image.height, image.width, 3))
    level = 4.0
    for _ in range(4):
        noisy = Image.fromarray((np.asarray(image) + noise * level).round().clip(0, 255).astype(np.uint8))
        level *= ((1 - face_ssim) / (1 - similarity(aligned(image, landmarks), aligned(noisy, landmarks)))) ** 0.6
    return noisy


def measure(args: argparse.Namespace) -> None:
    options = Options(strength=args.strength, retrieval=args.retrieval, models=args.models, device=args.device, seed=0)
    protector = Protector(options)
    judges = Scraper(args.shared, "judges")
    everyone = Scraper(args.shared, "judges", "teachers") if args.all else judges
    rows: dict[str, list[np.ndarray]] = defaultdict(list)
    known, face_ssims, whole_ssims, broken_promises = [], [], [], []
    for number, (first, second) in enumerate(pairs(args.shared, args.set, args.people)):
        a, b = opened(first), opened(second)
        in_a, in_b = judges.landmarks(a), judges.landmarks(b)
        if in_a is None or in_b is None:
            continue
        scraper = everyone if number < args.all else judges
        reference = scraper.embed(b, in_b)
        known.append(scraper.matches(scraper.embed(a, in_a), reference))
        result = protector.protect(first)
        cloaked = opened(result.data)
        face_ssims.append(similarity(aligned(a, in_a), aligned(cloaked, in_a)))
        whole_ssims.append(similarity(np.asarray(a), np.asarray(cloaked)))
        scraped = scraper.embed(posted(cloaked), in_a)
        rows["cloaked"].append(scraper.matches(scraped, reference))
        if result.report.faces and not any(reason.startswith("face") for reason in result.report.reasons):
            broken_promises.append((rows["cloaked"][-1] & known[-1])[: len(judges.recognisers)].any())
        if number < args.all:
            versions = {name: change(cloaked) for name, change in AFTERWARDS.items()}
            versions["unprotected"] = posted(a)
            versions["random noise of the same SSIM"] = posted(_with_noise(a, in_a, face_ssims[-1]))
            for name, version in versions.items():
                rows[name].append(scraper.matches(scraper.embed(version, in_a), reference))
            other = posted(opened(protector.protect(second).data))
            rows["cloaked against cloaked"].append(scraper.matches(scraped, scraper.embed(other, in_b)))

    makers = ", ".join(model.name for model in protector.warm() if model.role == "cloak")
    print(f"{args.set}, {len(known)} people, {args.strength}, retrieval {args.retrieval}, cloaked with {makers}")
    print(f"Face SSIM {np.mean(face_ssims):.4f}, whole-image SSIM {np.mean(whole_ssims):.4f}")
    print(f"Called protected: {len(broken_promises)}, of which a judge still matches {sum(broken_promises)}")
    print(f"{'Protection (people matched before)':36}", *(f"{r.name:>26}" for r in everyone.recognisers))
    for name, matches in rows.items():
        cells = []
        for column in range(len(everyone.recognisers)):
            after = [row[column] for row, was in zip(matches, known, strict=False) if was[column : column + 1].any()]
            cells.append(f"{1 - np.mean(after):.1%} ({len(after)})")
        print(f"{name:36}", *(f"{cell:>26}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--set", choices=("lfw", "studio"), default="lfw")
    parser.add_argument("--people", type=int, default=305)
    parser.add_argument("--all", type=int, default=0, metavar="N", help="every row, and the teachers, on N people")
    parser.add_argument("--strength", choices=get_args(Strength), default="balanced")
    parser.add_argument("--retrieval", choices=get_args(Retrieval), default="keep")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--device", default="auto")
    measure(parser.parse_args())


if __name__ == "__main__":
    main()
