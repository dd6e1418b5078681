"""Draw the docs' pictures: before and after, and the trade-off from the table of docs/cloak.md."""

import io
import re
from pathlib import Path
from typing import get_args

import matplotlib.pyplot as plt
from PIL import Image
from skimage import data

from photoveil import Options, Protector
from photoveil.options import Strength

DOCS = Path(__file__).parents[1] / "docs"
_ROW = re.compile(r"^\| `(\w+)` \| (LFW|studio) \| ([\d.]+)% \| ([\d.]+)% \| ([\d.]+) \|", re.MULTILINE)


def before_and_after(name: str, ways: dict[str, Options]) -> None:
    photo, file = Image.fromarray(data.astronaut()), io.BytesIO()
    photo.save(file, "PNG")
    versions = {"original": photo}
    for title, options in ways.items():
        versions[title] = Image.open(io.BytesIO(Protector(options).protect(file.getvalue()).data))
    figure, panels = plt.subplots(1, len(versions), figsize=(10, 3.1), layout="constrained")
    for panel, (title, version) in zip(panels, versions.items(), strict=True):
        panel.imshow(version.crop((140, 25, 310, 215)), interpolation="bicubic")
        panel.set_title(title)
        panel.axis("off")
    figure.savefig(DOCS / "images" / name, pil_kwargs={"quality": 92})


def trade_off() -> None:
    lines: dict[str, list[tuple[float, float, str]]] = {}
    for strength, faces, first, second, ssim in _ROW.findall((DOCS / "cloak.md").read_text("utf-8")):
        lines.setdefault(faces, []).append((float(ssim), min(float(first), float(second)), strength))
    figure, plot = plt.subplots(figsize=(6, 3.6), layout="constrained")
    for name, points in lines.items():
        plot.plot([point[0] for point in points], [point[1] for point in points], "o-", label=name)
    for ssim, protection, strength in next(iter(lines.values())):
        plot.annotate(strength, (ssim, protection), (-4, 7), textcoords="offset points")
    plot.set(xlabel="Face SSIM (1 is unchanged)", ylabel="Protection on the harder judge, %", ylim=(0, 110))
    plot.invert_xaxis()
    plot.legend(loc="lower right")
    figure.savefig(DOCS / "images" / "trade-off.png")


if __name__ == "__main__":
    cloaks = {strength: Options(strength=strength, retrieval="keep", seed=0) for strength in get_args(Strength)}
    others = {f"seed {seed}": Options(faces="anonymize", retrieval="keep", seed=seed) for seed in range(3)}
    before_and_after("before-after.jpg", cloaks)
    before_and_after("replaced.jpg", others)
    trade_off()
