"""What becomes of family and event photos: how many need a look, and what each face ends as."""

import argparse
from collections import Counter
from itertools import permutations
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.judging import Scraper, aligned, group_photos, opened, posted, similarity
from photoveil import Options, Protector
from photoveil.options import Retrieval, Strength


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--strength", choices=get_args(Strength), default="balanced")
    parser.add_argument("--retrieval", choices=get_args(Retrieval), default="keep")
    parser.add_argument("--out", type=Path, help="a folder for the protected photos, to look at")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    protector = Protector(Options(strength=args.strength, retrieval=args.retrieval, device=args.device, seed=0))
    judges = Scraper(args.shared, "judges")
    outcomes: Counter[str] = Counter()
    ends: Counter[str] = Counter()
    ssims, softened, with_softening = [], [], 0
    for name, data in group_photos(args.shared):
        result = protector.protect(data)
        if args.out:
            (args.out / name).write_bytes(result.data)
        before, after, faces = opened(data), opened(result.data), result.report.faces
        outcomes[result.report.outcome] += 1
        with_softening += any(face.action == "soften" for face in faces)
        for face, marks in zip(faces, judges.landmarks_in(before, [face.box for face in faces]), strict=True):
            ends[f"{face.action}, {face.verdict}"] += 1
            if marks is not None and face.action == "cloak" and face.verdict == "hidden":
                ssims.append(similarity(aligned(before, marks), aligned(after, marks)))
            elif marks is not None and face.action == "soften":
                softened.append((judges.embed_at(before, marks), judges.embed_at(posted(after), marks)))

    print(f"{outcomes.total()} photos at {args.strength}: {dict(outcomes)}; {with_softening} have a softened face")
    print(f"Need a look: {outcomes['needs_a_look'] / outcomes.total():.1%}. Faces: {dict(ends)}")
    lowest, tenth, median = np.percentile(ssims, [0, 10, 50])
    print(f"Face SSIM of {len(ssims)} cloaks: median {median:.4f}, tenth percentile {tenth:.4f}, lowest {lowest:.4f}")
    if len(softened) > 1:
        own = np.mean([judges.matches(*pair) for pair in softened], 0).round(2)
        others = np.mean([judges.matches(a[0], b[1]) for a, b in permutations(softened, 2)], 0).round(2)
        print(f"Of {len(softened)} softened faces, each judge matches {own} with the original, {others} with another's")


if __name__ == "__main__":
    main()
