"""Training faces under the product's own cloak, at every strength and size."""

import io
import random
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.numpy import load_file, save_file

from photoveil.find.align import CANVAS, FACE_WIDTH, Face
from photoveil.find.plan import Target
from photoveil.options import Options, Strength
from photoveil.protections.cloak.batches import ON_A_CORE
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.protections.cloak.growth import Wearer, grow
from photoveil.protections.contract import Still
from photoveil.render import paint
from photoveil.render.edits import Edit, Warp
from photoveil.render.surfaces import RgbSurface
from photoveil.runtime.model_set import load_models
from training.release import run_by

_STRENGTHS: tuple[Strength, ...] = ("balanced", "light", "balanced", "strong", "balanced")
_WIDTHS = 24, 32, 40, 52, 64, 80, 80, 100, 128, 176
"""Of a face in its photo, in pixels."""
_CHANCES = 0.03, 0.1, 0.2, 0.5
"""What stands in for the judge's answer after a round, so that cloaks stop at every size."""
_IN_A_FILE = 100
_BY_A_RELEASE = """
import sys
from pathlib import Path
from photoveil import Options, Protector

for path in map(Path, sys.argv[2:]):
    options = Options(retrieval="keep", fallback="none", detection="eager", strength=path.stem.split("-")[1], seed=0)
    result = Protector(options).protect(path.read_bytes())
    cloaked = any(face.action == "cloak" and face.ssim and face.ssim < 0.995 for face in result.report.faces)
    (Path(sys.argv[1]) / path.name).write_bytes(result.data if cloaked else b"")
"""


@dataclass(frozen=True)
class Portrait:
    """An aligned training face as a small photo."""

    file: bytes = field(repr=False)
    width: int
    """Of the face."""

    @property
    def face(self) -> Face:
        side = round(CANVAS * self.width / FACE_WIDTH)
        return Face((0, 0, self.width, self.width), side * (0.5 + 0.5j), complex(side / CANVAS))

    def pixels(self) -> np.ndarray:
        side = round(2 * self.face.centre.real)
        return np.array(Image.open(io.BytesIO(self.file)).convert("RGB").resize((side, side), Image.Resampling.LANCZOS))

    def wearing(self, cloak: np.ndarray) -> np.ndarray:
        paint(RgbSurface.of(pixels := self.pixels()), [warp_of(self.face, torch.from_numpy(cloak).float())])
        return pixels


def portraits(shared: Path) -> list[Portrait]:
    """The event photos' faces and twice as many of CelebA's, in a fixed order."""
    dice, found = random.Random(0), list[list[Portrait]]()
    for pattern in "faces-everyday.zip", "faces-train-*.zip":
        found.append([])
        for path in sorted((shared / "data").glob(pattern)):
            with zipfile.ZipFile(path) as archive:
                for name in sorted(name for name in archive.namelist() if name.endswith(".webp")):
                    own = [int(width) for width in Path(name).stem.split("_")[2:]]
                    found[-1].append(Portrait(archive.read(name), min([dice.choice(_WIDTHS), *own])))
    chosen = found[0] + dice.sample(found[1], 2 * len(found[0]))
    return dice.sample(chosen, len(chosen))


def _rounds(batch: Sequence[Portrait], seed: int) -> list[np.ndarray]:
    """For each face, rounds x 3 x CANVAS x CANVAS: every cloak that it wore while that grew."""
    dice, options = random.Random(seed), Options(device="cpu", strength=_STRENGTHS[seed % len(_STRENGTHS)])
    worn: list[list[np.ndarray]] = [[] for _ in batch]

    def wearer(portrait: Portrait, kept: list[np.ndarray]) -> Wearer:
        def preview(edits_for: Callable[[Face], Sequence[Edit]]) -> float:
            (warp,) = edits_for(portrait.face)
            assert isinstance(warp, Warp)
            kept.append(np.concatenate([warp.added, warp.shift]))
            return dice.choice(_CHANCES)

        target = Target(portrait.face, "cloak", "cloak", options.strength)
        return Wearer(target, Still(portrait.pixels(), lambda _: preview, seed))

    wearers, generator = list(map(wearer, batch, worn)), torch.Generator().manual_seed(seed)
    canvases = Canvases.joined([Canvases.cut(w.still.pixels, [w.target.face], torch.device("cpu")) for w in wearers])
    grow(canvases, wearers, load_models(options), options, generator, lambda _: None, print)
    return [np.array(each, np.float16) for each in worn]


def cloaks(faces: Sequence[Portrait], work: Path) -> Iterator[np.ndarray]:
    """Each face's cloaks in turn. They are kept in `work`, so a second run makes only those that it lacks."""
    work.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(faces), _IN_A_FILE):
        if not (path := work / f"cloaks-{first}.safetensors").exists():
            starts = range(first, first + _IN_A_FILE, ON_A_CORE)
            made = [each for start in starts for each in _rounds(faces[start : start + ON_A_CORE], start // ON_A_CORE)]
            save_file({str(number): each for number, each in enumerate(made)}, path)
            print(f"{first + _IN_A_FILE} faces cloaked, {time.process_time() / 60:.1f} CPU minutes", flush=True)
        saved = load_file(path)
        yield from (saved[str(number)] for number in range(len(saved)))


def cloaked_by(release: Path, faces: Sequence[Portrait], work: Path) -> Iterator[np.ndarray | None]:
    """Each face's pixels as the code in that checkout protects them, or None where it finds no face."""
    names = [f"{number}-{_STRENGTHS[number % len(_STRENGTHS)]}.png" for number in range(len(faces))]
    bare, cloaked, margins = work / "bare", work / "cloaked", [len(face.pixels()) // 4 for face in faces]
    for folder in bare, cloaked:
        folder.mkdir(parents=True, exist_ok=True)
    for face, name, margin in zip(faces, names, margins, strict=True):
        Image.fromarray(np.pad(face.pixels(), [(margin, margin)] * 2 + [(0, 0)], "edge")).save(bare / name)
    missing = [bare / name for name in names if not (cloaked / name).exists()]
    run_by(release, _BY_A_RELEASE, cloaked, *missing)
    for name, margin in zip(names, margins, strict=True):
        found = (cloaked / name).stat().st_size
        yield np.array(Image.open(cloaked / name).convert("RGB"))[margin:-margin, margin:-margin] if found else None
