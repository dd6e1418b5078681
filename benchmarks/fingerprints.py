"""What a fingerprint takes copies of an output, of its original and of near misses for, and what it gives away.

python -m benchmarks.fingerprints SHARED [--photos 20] [--sets lfw studio groups large] [--real] [--leaks 500]
"""

import argparse
import csv
import io
import itertools
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity

from photoveil import Options, Protector
from photoveil.media.image import fingerprints
from photoveil.media.image.fingerprints import keys
from photoveil.media.image.fingerprints.changes import StoredChange
from photoveil.media.image.fingerprints.outline import Outline
from photoveil.options import Box
from tests.imaging.cloaks import again, cloaked, next_shot, pasted, picture, wear

CENTRAL = {"lfw": (78, 65, 96, 124), "studio": (470, 430, 400, 540)}
SMALL = (1500, 900, 36, 46)


def files(shared: Path, name: str, ending: str) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(shared / "data" / f"{name}.zip") as archive:
        yield from ((file, archive.read(file)) for file in sorted(archive.namelist()) if file.endswith(ending))


def faces(shared: Path, size: tuple[int, int]) -> Iterator[Image.Image]:
    x, y, width, height = CENTRAL["lfw"]
    for _, data in files(shared, "faces-lfw", "_c.jpg"):
        yield picture(data).crop((x, y, x + width, y + height)).resize(size)


def photos(shared: Path, name: str) -> Iterator[tuple[bytes, list[Box]]]:
    if name in CENTRAL:
        yield from ((data, [CENTRAL[name]]) for _, data in files(shared, f"faces-{name}", "_a.jpg"))
    elif name == "groups":
        rows = list(csv.DictReader(io.StringIO(next(files(shared, name, ".csv"))[1].decode())))
        for file, data in files(shared, name, ".jpg"):
            boxes = [(int(r["x"]), int(r["y"]), int(r["w"]), int(r["h"])) for r in rows if r["image"] == file]
            yield data, [box for box in boxes if min(box[2:]) >= 20]
    else:  # One small face in a camera's photo.
        for (_, data), face in zip(files(shared, "photos", ".jpg"), faces(shared, SMALL[2:]), strict=False):
            yield again(pasted(picture(data), face, (0, 0, *face.size), SMALL[:2])), [SMALL]


def copies(image: Image.Image) -> Iterator[tuple[str, bytes]]:
    yield "same pixels", again(image, "BMP")
    yield "JPEG 90", again(image, quality=90)
    yield "JPEG 60", again(image, quality=60)
    yield "WebP 80", again(image, "WEBP", 80)
    yield "as posted", again(image, quality=75, scale=min(1, 1080 / max(image.size)))
    yield "half size, bilinear, JPEG 85", again(image, "JPEG", 85, 0.5, Image.Resampling.BILINEAR)


def cases(
    before: Image.Image, after: Image.Image, boxes: list[Box], stranger: Image.Image, random: np.random.Generator
) -> Iterator[tuple[str, bytes]]:
    yield from ((f"Output: {name}", data) for name, data in copies(after))
    yield "Output: turned, JPEG 90", again(after.transpose(Image.Transpose.ROTATE_90), quality=90)
    yield from (("Original: the six ways above", data) for _, data in copies(before))
    yield from (("Next shot: moved 0, 0.3 or 2 px", again(next_shot(before, shift))) for shift in (0, 0.3, 2))
    x, y, width, height = smallest = min(boxes, key=lambda box: box[2])
    corner = (int(random.integers(after.width - stranger.width)), int(random.integers(after.height - stranger.height)))
    for name, image in {
        "Smallest face pasted back": pasted(after, before, smallest),
        "Its eyes and nose pasted back": pasted(
            after, before, (x + width // 8, y + height // 4, width * 3 // 4, height // 2)
        ),
        "A 24 px stranger pasted in": pasted(after, stranger, (0, 0, *stranger.size), corner),
    }.items():
        yield from ((f"{name}: JPEG 90 or 60", again(image, quality=quality)) for quality in (90, 60))


def face_ssim(before: Image.Image, after: Image.Image, box: Box) -> float:
    x, y, side = box[0] + box[2] / 2, box[1] + box[3] / 2, max(box[2:]) / 2
    crops = (image.crop((x - side, y - side, x + side, y + side)).resize((112, 112)) for image in (before, after))
    return structural_similarity(*map(np.asarray, crops), channel_axis=2)


def leaks(shared: Path, people: int) -> None:
    """An attacker who knows the method, against fingerprints of LFW and, as a control, against 8 x 8 thumbnails."""
    x, y, width, height = box = CENTRAL["lfw"]
    seen: dict[str, list[np.ndarray]] = defaultdict(list)
    truth = []
    pairs = zip(files(shared, "faces-lfw", "_a.jpg"), files(shared, "faces-lfw", "_b.jpg"), strict=True)
    for seed, (_, data) in enumerate(itertools.chain(*itertools.islice(pairs, people))):
        before = picture(data).convert("L")
        after = np.array(before.convert("RGB"))
        wear(after, box, np.random.default_rng(seed))
        change = StoredChange.of(before, Image.fromarray(after).convert("L"), box)
        # A remainder is an angle. Each wave has its own column, so which ones were chosen counts too.
        waves = np.zeros(24 * 24, complex)
        waves[change.chosen] = np.exp(2j * np.pi / 256 * change.original)
        sums = np.exp(2j * np.pi / 256 * np.concatenate(Outline.of(before, 512).sums).ravel())
        seen["Fingerprint"].append(np.concatenate([waves.real, waves.imag, abs(waves), sums.real, sums.imag]))
        face = before.crop((x, y, x + width, y + height))
        seen["8 x 8 thumbnail of the face"].append(np.ravel(face.resize((8, 8))) / 64)
        truth.append(np.ravel(face.resize((24, 32))))
    print("| From | Same person or not, AUC | Share of a new face's variance rebuilt |\n|---|---|---|")
    for name, rows in seen.items():
        known, cut = np.array(rows) - np.mean(rows, 0), 2 * (people * 4 // 5)
        auc = roc_auc_score(np.eye(people).ravel(), cosine_similarity(known[::2], known[1::2]).ravel())
        rebuilt = RidgeCV(np.logspace(-2, 4, 7)).fit(known[:cut], truth[:cut]).score(known[cut:], truth[cut:])
        print(f"| {name} | {auc:.2f} | {rebuilt:.2f} |")


def crowding(shared: Path) -> None:
    """How often a look-up finds an unrelated photo, among portraits that are all framed alike."""
    greys = [picture(data).convert("L") for _, data in files(shared, "faces-lfw", ".jpg")]
    stored, asked = Counter(map(keys.of, greys)), [keys.near(grey) for grey in greys]
    strangers = sum(stored[key] for near in asked for key in near) - len(greys)
    print(f"{strangers} of {len(greys) * (len(greys) - 1)} pairs; {np.mean([*map(len, asked)]):.0f} keys a look-up")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--photos", type=int, default=20, help="of each set, at most")
    parser.add_argument("--skip", type=int, default=0, help="the first photos of each set")
    parser.add_argument("--sets", nargs="+", default=["lfw", "studio", "groups", "large"])
    parser.add_argument("--real", action="store_true", help="the product's cloak and hiding, not a faint stand-in")
    parser.add_argument("--leaks", type=int, metavar="PEOPLE", help="attack the fingerprints and the keys instead")
    arguments = parser.parse_args()
    if arguments.leaks:
        leaks(arguments.shared, arguments.leaks)
        crowding(arguments.shared)
        return
    random, strangers = np.random.default_rng(0), itertools.cycle(faces(arguments.shared, (24, 31)))
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for name in arguments.sets:
        sizes, ssims = [], []
        chosen = (photo for photo in photos(arguments.shared, name) if photo[1])
        for seed, (original, boxes) in enumerate(
            itertools.islice(chosen, arguments.skip, arguments.skip + arguments.photos)
        ):
            if arguments.real:
                result = Protector(Options(seed=seed)).protect(original)
                output, report = result.data, result.report
                boxes = [face.box for face in report.faces if face.action != "keep" and face.verdict != "negligible"]
            else:
                output, report = cloaked(original, boxes, seed)
            if not boxes or not (stored := fingerprints.make(original, output, report)):
                continue
            before, after = picture(original), picture(output)
            sizes.append(len(stored.data))
            ssims += [face_ssim(before, after, box) for box in boxes]
            for case, data in cases(before, after, boxes, next(strangers), random):
                (answer,) = fingerprints.compare(data, [stored.data])
                answers[case][answer] += 1
                answers[case]["found"] += bool(set(stored.keys) & set(fingerprints.lookup_keys(data)))
        print(f"{name}: {len(sizes)} photos, {len(ssims)} faces, median face SSIM {np.median(ssims):.3f},", end=" ")
        print(f"median {np.median(sizes):.0f} bytes, at most {max(sizes)}", flush=True)
    columns = [*get_args(fingerprints.Kinship), "found"]
    print("| File |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for case, counts in answers.items():
        print(f"| {case} |", " | ".join(str(counts[column]) for column in columns), "|")


if __name__ == "__main__":
    main()
