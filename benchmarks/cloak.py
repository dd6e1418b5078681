"""How often recognisers that took no part fail on a cloaked face, after a site has recompressed it."""

import argparse
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from benchmarks.judging import Scraper, aligned, opened, posted, save_sheet, similarity, with_further_photos
from photoveil import FaceReport, Options, PhotoveilError, Protector, Report
from photoveil.options import Retrieval, Strength
from photoveil_models.catalogue import catalogue

SHEET = 12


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
        lost = 1 - similarity(aligned(image, landmarks), aligned(noisy, landmarks))
        level *= ((1 - face_ssim) / max(lost, 1e-9)) ** 0.6
    return noisy


def _main_face(report: Report, image: Image.Image) -> FaceReport | None:
    x, y = image.width / 2, image.height / 2
    return next((f for f in report.faces if 0 < x - f.box[0] < f.box[2] and 0 < y - f.box[1] < f.box[3]), None)


def _ranked_first(probes: list[np.ndarray], gallery: list[np.ndarray], judge: int) -> float:
    """The share of people whose own other photo is the nearest of everyone's."""
    rows, columns = (np.stack([each[judge] for each in side]) for side in (probes, gallery))
    return float(((rows @ columns.T).argmax(1) == np.arange(len(rows))).mean())


def _print_promises(faces: list[FaceReport | None], known: np.ndarray, found: np.ndarray) -> None:
    """`known` and `found` have a row for each person and a column for each judge: matched before, and after too."""
    hidden = np.array([face is not None and face.verdict == "hidden" for face in faces])
    stated = np.array([1 if face is None or face.chance is None else face.chance for face in faces])
    each = ", ".join(map(str, found[hidden].sum(0)))
    print(f"Called hidden: {hidden.sum()}; still matched by each judge {each}, by either {found[hidden].any(1).sum()}")
    for name, chosen in (("all", known.any(1)), ("hidden", known.any(1) & hidden)):
        if chosen.any():
            shares = ", ".join(f"{share:.1%}" for share in found[chosen].sum(0) / known[chosen].sum(0))
            print(f"Chance, {name}: stated {stated[chosen].mean():.1%}; each judge finds {shares}")


def measure(args: argparse.Namespace, pack: Path | None) -> None:
    asked = {name: getattr(args, name) for name in ("faces", "strength", "retrieval", "models", "device")}
    protector, seconds = Protector(Options(**asked, pack=pack, seed=0)), []
    protector.warm()
    judges = Scraper(args.shared, "judges")
    everyone = Scraper(args.shared, "judges", "teachers") if args.all else judges
    rows: dict[str, list[np.ndarray]] = defaultdict(list)
    seen: dict[str, list[np.ndarray]] = defaultdict(list)
    known, faces, face_ssims, whole_ssims = [], [], [], []
    sheet: list[np.ndarray] = []
    for number, (first, a, in_a), (second, b, in_b) in judges.found_pairs(args.shared, args.set, args.people):
        scraper = everyone if number < args.all else judges
        reference, bare = scraper.embed_at(b, in_b), scraper.embed_at(a, in_a)
        known.append(scraper.matches(bare, reference))
        started, result = time.process_time(), protector.protect(first)
        seconds.append((time.process_time() - started) / max(1, len(result.report.faces)))
        cloaked = opened(result.data)
        faces.append(face := _main_face(result.report, a))
        face_ssim = similarity(aligned(a, in_a), aligned(cloaked, in_a))
        if face and face.action == args.faces:  # A fallback's SSIM says nothing of the cloak.
            face_ssims.append(face_ssim)
            whole_ssims.append(similarity(np.asarray(a), np.asarray(cloaked)))
            if args.sheet and len(sheet) < SHEET:
                sheet.append(np.hstack([aligned(image, in_a, 300, 0.8) for image in (a, cloaked)]))
        scraped = scraper.embed(posted(cloaked), in_a)
        rows["cloaked"].append(scraper.matches(scraped, reference))
        for name, embeddings in (("gallery", reference), ("bare", bare), ("cloaked", scraped)):
            seen[name].append(embeddings)
        if number < args.all:
            versions = {name: change(cloaked) for name, change in AFTERWARDS.items()}
            versions["unprotected"] = posted(a)
            versions["random noise of the same SSIM"] = posted(_with_noise(a, in_a, face_ssim))
            for name, version in versions.items():
                rows[name].append(scraper.matches(scraper.embed(version, in_a), reference))
            other = posted(opened(protector.protect(second).data))
            rows["cloaked against cloaked"].append(scraper.matches(scraped, scraper.embed(other, in_b)))

    makers = ", ".join(model.name for model in protector.warm() if model.role == "cloak")
    print(f"{args.set}, {len(known)} people, {args.faces}, {args.strength}, retrieval {args.retrieval}; {makers}")
    print(f"Face SSIM of the {len(face_ssims)} that were changed: mean {np.mean(face_ssims):.4f}", end=", ")
    print(f"lowest {min(face_ssims):.4f}; whole-image SSIM {np.mean(whole_ssims):.4f}")
    reported = min(face.ssim for face in faces if face and face.ssim and face.action == args.faces)
    print(f"The five lowest: {np.sort(face_ssims)[:5].round(4)}; the lowest that a report states: {reported}")
    print(f"CPU seconds a face, from bytes to bytes: {np.mean(seconds):.2f}", end="; ")
    print(f"held back by the look: {sum(bool(face and face.held_back) for face in faces)}")
    count = len(judges.recognisers)
    before, after = (np.array([row[:count] for row in each]) for each in (known, rows["cloaked"]))
    _print_promises(faces, before, before & after)
    for name in ("bare", "cloaked"):
        shares = ", ".join(f"{_ranked_first(seen[name], seen['gallery'], judge):.1%}" for judge in range(count))
        print(f"Ranked first in a gallery of {len(known)}, {name}: {shares}")
    if args.sheet:
        save_sheet(args.sheet, sheet, 3)
    print(f"{'Protection (people matched before)':36}", *(f"{r.name:>26}" for r in everyone.recognisers))
    for name, matches in rows.items():
        cells = []
        for column in range(len(everyone.recognisers)):
            still = [row[column] for row, was in zip(matches, known, strict=False) if was[column : column + 1].any()]
            cells.append(f"{1 - np.mean(still):.1%} ({len(still)})")
        print(f"{name:36}", *(f"{cell:>26}" for cell in cells))


def measure_enrolment(args: argparse.Namespace) -> None:
    """Each photo of a person in turn is protected. The next is searched for, and the rest are enrolled."""
    options = Options(strength=args.strength, retrieval=args.retrieval, device=args.device, seed=0)
    judges, rows, cosines = Scraper(args.shared, "judges"), defaultdict(list), defaultdict(list)
    turns = (photos[at:] + photos[:at] for photos in with_further_photos(args.shared) for at in range(len(photos)))
    for first, second, *further in turns:
        try:
            owner = Protector(options).enroll("owner", further, "cloak")
        except PhotoveilError:  # One of them shows several people.
            continue
        a, b = opened(first), opened(second)
        if (in_a := judges.landmarks(a)) is None or (in_b := judges.landmarks(b)) is None:
            continue
        for name, people in ("Not enrolled", ()), ("Enrolled", (owner,)):
            result = Protector(replace(options, people=people)).protect(first)
            face, scraped = _main_face(result.report, a), judges.embed(posted(opened(result.data)), in_a)
            found = judges.matches(scraped, searched := judges.embed_at(b, in_b))
            rows[name].append([bool(face and face.verdict == "hidden"), *found, (face and face.ssim) or np.nan])
            cosines[name].append(list(map(np.dot, scraped, searched)))
    print("Called hidden; still matched by", ", ".join(r.name for r in judges.recognisers))
    for name, values in rows.items():
        *counts, ssims = np.transpose(values)
        print(f"{name}, of {len(values)}:", *(int(each.sum()) for each in counts), f"at SSIM {np.nanmean(ssims):.4f}")
        print("  Mean cosines:", np.mean(cosines[name], 0).round(3))


def stand_in_pack(shared: Path, folder: Path) -> Path:
    """YuNet, and the SFace judge under the card of the pack's SFace. That judge is then no longer an unseen one."""
    for source in shared / "models" / "judges" / "sface.onnx", *(shared / "models" / "detector").glob("*.onnx"):
        shutil.copy(source, folder)
    card = catalogue()["sface"].model_copy(update={"file": "sface.onnx", "sha256": None})
    (folder / "sface.json").write_text(card.model_dump_json())
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--set", choices=("lfw", "studio"), default="lfw")
    parser.add_argument("--people", type=int, default=305)
    parser.add_argument("--all", type=int, default=0, metavar="N", help="every row, and the teachers, on N people")
    parser.add_argument("--faces", choices=("cloak", "soften", "cover"), default="cloak")
    parser.add_argument("--sheet", type=Path, help="save some faces, before and after, as one picture")
    parser.add_argument("--strength", choices=get_args(Strength), default="balanced")
    parser.add_argument("--retrieval", choices=get_args(Retrieval), default="keep")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--pack", action="store_true", help="with the SFace judge standing in for the pack's")
    parser.add_argument("--enrolment", action="store_true", help="measure what enrolling other photos adds")
    args = parser.parse_args()
    if args.enrolment:
        return measure_enrolment(args)
    with tempfile.TemporaryDirectory() as folder:
        measure(args, stand_in_pack(args.shared, Path(folder)) if args.pack else None)


if __name__ == "__main__":
    main()
