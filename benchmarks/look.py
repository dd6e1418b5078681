"""Make the blind look test: faces under neutral names, a random half of them cloaked, and a key to hold back."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.judging import group_photos, opened, pairs, posted
from photoveil import Options, Protector
from photoveil.options import Box

STUDIO, FROM_GROUPS = 14, 46
LEAST_WIDTH = 48


def _as_on_a_phone(photo: Image.Image, box: Box) -> Image.Image:
    """The head, from a posted copy. It is never shown at under 300 px, as someone who cares would zoom in."""
    small = posted(photo)
    x, y, width, height = (value * small.width / photo.width for value in box)
    reach = 0.85 * max(width, height)
    left, top = round(x + width / 2 - reach), round(y + height / 2 - reach)
    head = small.crop((left, top, left + round(2 * reach), top + round(2 * reach)))
    return head.resize((max(300, head.width),) * 2, Image.Resampling.BICUBIC)


def _faces(protector: Protector, data: bytes, most: int) -> Iterator[list[Image.Image]]:
    """The largest cloaked faces, before and after."""
    result = protector.protect(data)
    cloaked = [face.box for face in result.report.faces if face.action == "cloak" and face.box[2] >= LEAST_WIDTH]
    for box in sorted(cloaked, key=lambda box: -box[2])[:most]:
        yield [_as_on_a_phone(opened(each), box) for each in (data, result.data)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("out", type=Path, help="gets alone/, pairs/ and key.json")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    protector, chance = Protector(Options(retrieval="keep", seed=args.seed)), random.Random(args.seed)
    faces: list[tuple[str, list[Image.Image]]] = []
    # Family photos come first, and give up to four faces each, as they have the children.
    for name, data in sorted(group_photos(args.shared), key=lambda photo: "Family" not in photo[0]):
        if len(faces) < FROM_GROUPS:
            faces += [(name, face) for face in _faces(protector, data, 4 if "Family" in name else 1)]
    for data, _ in pairs(args.shared, "studio", 30):
        if len(faces) < FROM_GROUPS + STUDIO:
            faces += [("studio", face) for face in _faces(protector, data, 1)]
    chance.shuffle(faces)
    altered, key = set(chance.sample(range(len(faces)), len(faces) // 2)), {}
    for folder in ("alone", "pairs"):
        (args.out / folder).mkdir(parents=True)
    for number, (source, versions) in enumerate(faces):
        name = f"{number:02}.png"
        key[name] = {"source": source, "cloaked": number in altered}
        versions[number in altered].save(args.out / "alone" / name)
        if number in altered:
            Image.fromarray(np.hstack(list(map(np.asarray, versions)))).save(args.out / "pairs" / name)
    (args.out / "key.json").write_text(json.dumps(key, indent=1))


if __name__ == "__main__":
    main()
