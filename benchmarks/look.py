"""Make the blind look test: faces under neutral names, a random half of them altered, and a key to hold back."""

import argparse
import dataclasses
import json
import math
import random
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.judging import group_photos, opened, pairs, posted, whole_photos
from photoveil import FaceChoice, Options, Protector
from photoveil.media.image import decode, shrink
from photoveil.options import Box
from photoveil.protections.replace import finishing

STUDIO, FROM_GROUPS, SCREEN = 14, 46, 1600
THUMBNAILS = 64
Shown = tuple[dict[str, object], list[Image.Image]]
"""What the key says of a face, and the face before and after."""


def _as_on_a_phone(photo: Image.Image, box: Box) -> Image.Image:
    """The head, from a posted copy. It is never shown at under 300 px, as someone who cares would zoom in."""
    small = posted(photo)
    x, y, width, height = (value * small.width / photo.width for value in box)
    reach = 0.85 * max(width, height)
    left, top = round(x + width / 2 - reach), round(y + height / 2 - reach)
    head = small.crop((left, top, left + round(2 * reach), top + round(2 * reach)))
    return head.resize((max(300, head.width),) * 2, Image.Resampling.BICUBIC)


def _faces(options: Options, widths: range, source: str, data: bytes, most: int) -> Iterator[Shown]:
    """The largest faces, whatever became of them. The others of a crowd would only take time."""
    finds = [find for find in Protector(options).find(data) if find.box[2] in widths and not find.doubtful]
    choices = [FaceChoice(find.box, options.faces) for find in sorted(finds, key=lambda find: -find.box[2])[:most]]
    result = Protector(dataclasses.replace(options, faces="keep")).protect(data, choices=choices)
    for face in (face for face in result.report.faces if face.chosen):
        facts = {"source": source, "width": face.box[2], "got": face.method or face.action, "ssim": face.ssim}
        yield facts, [_as_on_a_phone(opened(each), face.box) for each in (data, result.data)]


def _main_faces(args: argparse.Namespace) -> list[Shown]:
    options = Options(faces="anonymize" if args.replace else "cloak", retrieval="keep", fallback="none", seed=args.seed)
    widths = range(*args.widths)
    faces: list[Shown] = []
    # Family photos come first, and give up to four faces each, as they have the children.
    for name, data in sorted(group_photos(args.shared), key=lambda photo: "Family" not in photo[0]):
        if len(faces) < FROM_GROUPS:
            faces += _faces(options, widths, name, data, 4 if "Family" in name else 1)
    for data, _ in pairs(args.shared, "studio", 30):
        if len(faces) < FROM_GROUPS + STUDIO:
            faces += _faces(options, widths, "studio", data, 1)
    return faces


def _whole_photos(shared: Path, seed: int) -> Iterator[Shown]:
    """Photos and thumbnails, at their own size or a large screen's, where the default tries to hide them."""
    small = [photo for photo in whole_photos(shared, "retrieval") if photo[0].startswith("test/")]
    large = chain(*(whole_photos(shared, name) for name in ("plates", "photos", "groups")))
    for file, data in chain(large, small[:: len(small) // THUMBNAILS]):
        result = Protector(Options(faces="keep", seed=seed)).protect(data)
        if (retrieval := result.report.retrieval) and retrieval.tried:
            versions = (shrink(decode(each).frames[0], SCREEN) for each in (data, result.data))
            yield {"source": file, "got": retrieval.verdict}, list(map(Image.fromarray, versions))


def _write(out: Path, faces: list[Shown], altered: set[int]) -> None:
    key = {}
    for folder in ("alone", "pairs"):
        (out / folder).mkdir(parents=True)
    for number, (facts, versions) in enumerate(faces):
        name = f"{number:02}.png"
        key[name] = facts | {"altered": number in altered}
        versions[number in altered].save(out / "alone" / name)
        # Of every face, or a list of the files would tell a rater which were altered.
        Image.fromarray(np.hstack(list(map(np.asarray, versions)))).save(out / "pairs" / name)
    (out / "key.json").write_text(json.dumps(key, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("out", type=Path, help="gets alone/, pairs/ and key.json")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--replace", choices=("auto", "plain", "finished"), help="in place of a cloak")
    parser.add_argument("--hiding", action="store_true", help="whole photos, hidden from image search, and no faces")
    parser.add_argument("--halves", type=int, choices=(1, 2), default=1, help="2: OUT/other alters the other half")
    parser.add_argument("--widths", type=int, nargs=2, default=(48, 10_000), help="of the faces shown, in pixels")
    args = parser.parse_args()
    finishing.SMALLEST = {"plain": math.inf, "finished": 0}.get(args.replace, finishing.SMALLEST)

    faces = list(_whole_photos(args.shared, args.seed)) if args.hiding else _main_faces(args)
    chance = random.Random(args.seed)
    chance.shuffle(faces)
    altered = set(chance.sample(range(len(faces)), len(faces) // 2))
    _write(args.out, faces, altered)
    if args.halves == 2:
        _write(args.out / "other", faces, set(range(len(faces))) - altered)


if __name__ == "__main__":
    main()
