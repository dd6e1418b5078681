"""Draw the docs' pictures of a face before and after."""

import io
from pathlib import Path
from typing import get_args

import matplotlib.pyplot as plt
from PIL import Image
from skimage import data

from photoveil import Options, Protector
from photoveil.options import Strength

DOCS = Path(__file__).parents[1] / "docs"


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


if __name__ == "__main__":
    cloaks = {strength: Options(strength=strength, retrieval="keep", seed=0) for strength in get_args(Strength)}
    others = {f"seed {seed}": Options(faces="anonymize", retrieval="keep", seed=seed) for seed in range(3)}
    before_and_after("before-after.jpg", cloaks)
    before_and_after("replaced.jpg", others)
