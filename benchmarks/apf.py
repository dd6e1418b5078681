"""The APF paper's comparison of its modules, on the judges: attack success rate and face SSIM."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.judging import Scraper, aligned, posted, similarity
from photoveil.find.align import Face
from photoveil.optimize.descent import unit
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.protections.cloak.growth import PROBE_STEPS
from photoveil.render.warps import paint_warp
from photoveil.runtime.model_set import probe as the_probe
from photoveil_models.nets.instant import load_instant


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--people", type=int, default=60)
    parser.add_argument("--ssim", type=float, default=0.98)
    args = parser.parse_args()

    device, scraper = torch.device("cpu"), Scraper(args.shared, "judges")
    net, generator = load_instant(device), torch.Generator().manual_seed(0)
    successes, ssims = defaultdict(list), defaultdict(list)
    for _, (_, a, in_a), (_, b, in_b) in scraper.found_pairs(args.shared, "lfw", args.people):
        reference = scraper.embed(b, in_b)
        before = scraper.matches(scraper.embed(a, in_a), reference).astype(int)
        face = Face.from_landmarks((0, 0, *a.size), (in_a * a.size + 0.5) @ np.array([1, 1j]))
        probe = Attack.against([the_probe()], Canvases.cut(np.asarray(a), [face], device), generator)
        noises: dict[str, torch.Tensor] = {"u": net.universal}
        for kind, steps in (("one-step", 0), ("iterative", PROBE_STEPS)):
            g = unit(probe.iterate(probe.one_step(), args.ssim, steps))
            noises |= {f"g, {kind}": g, f"T(g), {kind}": net.transfer(g), f"s, {kind}": net(g)}
        for name, noise in noises.items():
            pixels = np.array(a)
            paint_warp(pixels, warp_of(face, probe.canvases.cloaks(probe.fit(unit(noise), args.ssim))[0]))
            cloaked = Image.fromarray(pixels)
            successes[name].append(before - scraper.matches(scraper.embed(posted(cloaked), in_a), reference))
            ssims[name].append(similarity(aligned(a, in_a), aligned(cloaked, in_a)))

    print(f"ASR on {len(ssims['u'])} people".ljust(20), *(f"{r.name:>22}" for r in scraper.recognisers), " face SSIM")
    for name, rows in successes.items():
        print(f"{name:20}", *(f"{rate:22.1%}" for rate in np.mean(rows, 0)), f"{np.mean(ssims[name]):10.3f}")


if __name__ == "__main__":
    main()
