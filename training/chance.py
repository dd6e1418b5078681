"""Fit how likely a search is to find a saved face, on pairs of different photos of people whom no training saw.

For each judge, a logistic model reads the checker's view of a face, and says whether that judge matches it with the
likest other photo of its owner. The judges give only those answers: no net learns from them.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed
from PIL import Image, ImageFilter
from safetensors.numpy import load_file, save_file
from sklearn.linear_model import LogisticRegression

from photoveil import Options
from photoveil.find.align import FACE_WIDTH, Face
from photoveil.find.detect import find_again
from photoveil.find.embed import describe, embed
from photoveil.find.plan import Target
from photoveil.judge.chance import features
from photoveil.judge.preview import preview_of
from photoveil.judge.verdict import MOST_CHANCE
from photoveil.media.image import as_posted
from photoveil.options import Strength
from photoveil.protections.contract import Scene, Still, protection_of
from photoveil.render import paint
from photoveil.render.edits import Defocus, Edit, Warp
from photoveil.render.surfaces import RgbSurface
from photoveil.runtime.model_set import ModelSet, built_in_checker, load_models
from photoveil_models.recognisers import Recogniser, unit
from training import checkpoints
from training.celeba import load_faces

TWIN = 0.85
"""A large face is taken to have a near twin online, which the checker finds this like it."""
VETO = "photoveil-student-c"
"""Of the recognisers in the loss, it tells best whom the hardest judge still finds."""
WIDTHS = (12, 16, 20, 26, 34, 44, 60, 80, 80, 80, 80, 80)
STRENGTHS: tuple[Strength, ...] = ("balanced", "light", "balanced", "balanced", "strong")
DOSES = (0, 0.6, 0.8, 1, 1.25)
SPOILT = 0.3
"""The share of the faces that get some flaw."""
_PADDING = 32


def _spoilt(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As faces in event photos are, and CelebA's seldom: blurred, half hidden, seen from the side, or in the dark."""
    image, side = Image.fromarray(crop), len(crop)
    for flaw in random.choice(4, random.integers(1, 3), replace=False):
        if flaw == 0:
            image = image.filter(ImageFilter.GaussianBlur(random.uniform(1.5, 4)))
        elif flaw == 1:
            x, y = random.integers(0, side // 2, 2).tolist()
            image.paste(image.crop((0, 0, side, side // 4)).resize((side // 2, side // 2)), (x, y + side // 8))
        elif flaw == 2:
            squeeze, shift = random.uniform(1.3, 1.8), random.uniform(0, 1)
            image = image.transform(
                image.size, Image.Transform.AFFINE, (squeeze, 0, (1 - squeeze) * side * shift, 0, 1, 0)
            )
        else:
            levels = np.asarray(image) * random.uniform(0.1, 0.3) + random.normal(0, 4, crop.shape)
            image = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    return np.asarray(image)


def _photo(crop: np.ndarray, width: int) -> tuple[np.ndarray, Face]:
    """A training face as it would be in a photo in which it has that width."""
    padded = Image.fromarray(np.pad(crop, ((_PADDING,) * 2, (_PADDING,) * 2, (0, 0)), "edge"))
    side, height = round(padded.width * width / FACE_WIDTH), round(1.25 * width)
    box = (side - width) // 2, (side - height) // 2, width, height
    face = Face(box, side * (0.5 + 0.5j), complex(side / padded.width))
    return np.array(padded.resize((side, side), Image.Resampling.LANCZOS)), face


def _versions(models: ModelSet, pixels: np.ndarray, target: Target, number: int) -> Iterator[Sequence[Edit]]:
    """The face bare, under fainter and stronger cloaks, softened, and now and then replaced or under a mosaic."""

    def edits(action: str, **options: str) -> Sequence[Edit]:
        asked, still = (
            replace(target, action=action),
            Still(pixels, partial(preview_of, models, pixels, pixels), number),
        )
        scene = Scene(pixels.shape, [asked], models, Options(**options), lambda _: None, number, still=still)  # type: ignore[arg-type]
        return protection_of(action).changes(scene, [asked])[0].edits

    (cloak,), (blur,) = edits("cloak"), edits("soften")
    assert isinstance(cloak, Warp) and isinstance(blur, Defocus)
    yield from ([replace(cloak, shift=cloak.shift * dose, added=cloak.added * dose)] for dose in DOSES)
    yield [replace(blur, sigma=blur.sigma * (0.5, 0.75, 1)[number % 3])]
    yield (
        edits("anonymize")
        if number % 7 < 2
        else edits("cover", cover=("mosaic", "blur")[number % 2], coarseness="fine")
    )


@torch.no_grad()
def _observe(shared: Path, device: str, numbers: range) -> dict[str, np.ndarray]:
    """A row for each version of the faces with those numbers.

    `found` is -1 where no judge matches the clean photos, as CelebA has mistakes.
    """
    models, gauge = load_models(Options(device=device)), built_in_checker()
    judges = load_models(Options(device="cpu", models=shared / "models" / "judges")).in_role("cloak")
    scraper = load_models(Options(device="cpu", models=shared / "models" / "detector")).detector
    faces = load_faces(shared, held_out=True)
    columns: dict[str, list[object]] = defaultdict(list)
    crops, people = faces.pixels.permute(0, 2, 3, 1).numpy(), faces.people.numpy()
    ours = [gauge, *(each for each in models.recognisers if each.name == VETO)]
    everyone = [*ours, *judges]

    def scraped(recognisers: Sequence[Recogniser], pixels: np.ndarray, face: Face) -> dict[str, np.ndarray]:
        return {name: unit(row) for name, row in embed(recognisers, pixels, find_again(scraper, pixels, face)).items()}

    firsts = [rows for person in np.unique(people) if len(rows := np.flatnonzero(people == person)) > 1]
    for number in numbers:
        random = np.random.default_rng(number)
        own, *others = np.roll(firsts[number % len(firsts)], number // len(firsts))
        clean, *gallery = (scraped([gauge], *_photo(crops[row], FACE_WIDTH)) for row in (own, *others))
        eases = [float(clean[gauge.name] @ other[gauge.name]) for other in gallery]
        clean, other = (scraped(judges, *_photo(crops[row], FACE_WIDTH)) for row in (own, others[np.argmax(eases)]))
        pixels, face = _photo(
            _spoilt(crops[own], random) if random.random() < SPOILT else crops[own], WIDTHS[number % len(WIDTHS)]
        )
        face = find_again(models.detector, pixels, face)
        before = describe(everyone, pixels, face)
        target = Target(face, "cloak", "cloak", STRENGTHS[number % len(STRENGTHS)], before=before)
        for edits in _versions(models, pixels, target, number):
            paint(RgbSurface.of(version := pixels.copy()), edits)
            posted = as_posted(version)
            after, theirs = (
                describe(ours, posted, find_again(models.detector, posted, face)),
                scraped(judges, posted, face),
            )
            after = replace(after, embeddings=after.embeddings | theirs)
            columns["features"].append([features(checker, before, after) for checker in everyone])
            known, found = ([each[j.name] @ other[j.name] > j.threshold for j in judges] for each in (clean, theirs))
            columns["found"].append(np.where(any(known), found, -1))
            columns["ease"].append(max(eases))
    return {name: np.array(column) for name, column in columns.items()}


def _fit(inputs: np.ndarray, found: np.ndarray) -> list[float]:
    model = LogisticRegression(C=30, fit_intercept=False, max_iter=2000).fit(inputs[found >= 0], found[found >= 0])
    return model.coef_[0].round(3).tolist()


def _calibration(inputs: np.ndarray, found: np.ndarray, ease: np.ndarray) -> dict[str, list[list[float]]]:
    with_ease = np.column_stack([inputs, ease - TWIN])
    return {
        "usual": [_fit(inputs, each) for each in found.T],
        "close_up": [_fit(with_ease, each)[:-1] for each in found.T],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="folder that keeps the measurements")
    parser.add_argument("--faces", type=int, default=600)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    if not (path := args.work / "chance.safetensors").exists():
        jobs = cpu_count() if args.device == "cpu" else 1
        numbers = (range(first, args.faces, jobs) for first in range(jobs))
        parts = Parallel(jobs)(delayed(_observe)(args.shared, args.device, each) for each in numbers)
        save_file({name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, path)
    seen = load_file(path)
    (own, of_veto, *of_judges), found, ease = seen["features"].swapaxes(0, 1), seen["found"], seen["ease"]
    calibration = _calibration(own, found, ease)
    # A further checker only has to say whether it would find the face itself. Each judge stands in for one.
    of_others = _calibration(np.concatenate(of_judges), found.T.reshape(-1, 1), np.tile(ease, len(of_judges)))
    checkpoints.update_card(built_in_checker().name, calibration=calibration, calibration_of_others=of_others)
    checkpoints.update_card(VETO, calibration=_calibration(of_veto, found, ease))
    stated = 1 / (1 + np.exp(-(own @ np.array(calibration["usual"]).T).max(1)))
    for low, high in zip(edges := (0, 0.05, MOST_CHANCE, 0.3, 0.6, 1), edges[1:], strict=False):
        rows = found[(low < stated) & (stated <= high)]
        shares = ", ".join(f"{column[column >= 0].mean():.0%}" for column in rows.T)
        print(f"Stated {low:.0%} to {high:.0%}: {len(rows)} faces, of which each judge finds {shares}")


if __name__ == "__main__":
    main()
