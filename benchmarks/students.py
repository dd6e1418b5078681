"""Each student beside its teacher, as the only net that cloaks."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.judging import Scraper, posted
from photoveil.find.align import Face
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.render.warps import paint_warp
from photoveil.runtime.model_set import built_in_recognisers

STEPS, SSIM = 12, 0.98


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--people", type=int, default=100)
    args = parser.parse_args()

    device, judges = torch.device("cpu"), Scraper(args.shared, "judges")
    students = [recogniser for recogniser in built_in_recognisers() if "student" in recogniser.name]
    cloakers, known, found = students + Scraper(args.shared, "teachers").recognisers, [], defaultdict(list)
    for number, (_, a, in_a), (_, b, in_b) in judges.found_pairs(args.shared, "lfw", args.people):
        reference = judges.embed_at(b, in_b)
        known.append(judges.matches(judges.embed_at(a, in_a), reference))
        face = Face.from_landmarks((0, 0, *a.size), (in_a * a.size + 0.5) @ np.array([1, 1j]))
        canvases = Canvases.cut(np.asarray(a), [face], device)
        for cloaker in cloakers:
            attack = Attack.against([cloaker], canvases, torch.Generator().manual_seed(number))
            (cloak,) = canvases.cloaks(attack.iterate(attack.one_step(), SSIM, STEPS))
            paint_warp(pixels := np.array(a), warp_of(face, cloak))
            scraped = judges.embed(posted(Image.fromarray(pixels)), in_a)
            found[cloaker.name].append(known[-1] & judges.matches(scraped, reference))

    print(f"Protection, {len(known)} people".ljust(28), *(f"{judge.name:>22}" for judge in judges.recognisers))
    for name, rows in found.items():
        print(f"{name:28}", *(f"{1 - share:22.1%}" for share in np.sum(rows, 0) / np.sum(known, 0)))


if __name__ == "__main__":
    main()
