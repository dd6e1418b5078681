"""Train the detector's second look: people's faces, against what the first look wrongly takes for faces."""

import argparse
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from photoveil.find.align import SIDE, Face, crop
from photoveil.find.detect import Detection, closer, find_candidates, suppress_overlaps
from photoveil_models.cards import DetectorCard
from photoveil_models.catalogue import WEIGHTS, catalogue
from photoveil_models.detectors import SECOND_LOOK_SIDE, Detector, load_detector
from training.finder_nets import levelled, second_look_net, ship_second_look
from training.muon import Muon
from training.onnx_files import shipped_weights
from training.scenes import between, photos_in, relit, training_faces

_KEPT_SIDE, _ZOOM = 48, SIDE / 128
_DOGS_LEFT_OUT = (32, 33, 41, 54, 63, 75, 81, 87, 93, 105)
"""Model-labelled: these show people, but for 87, which is one of the hard cases."""
_WITH_PEOPLE = ("fish", "french-horn", "chain-saw")
_WITHOUT_FACES = ("buildings", "cassette-player", "church", "forest", "glacier", "mountain", "sea")


def _square(pixels: np.ndarray, face: Face) -> np.ndarray:
    return crop(pixels, face, _KEPT_SIDE, _ZOOM)


def _detected_squares(finder: Detector, photo: Image.Image, least: float = 0) -> Iterator[tuple[Detection, np.ndarray]]:
    pixels = np.asarray(photo)
    for find in find_candidates(finder, photo, pixels.shape):
        if find.score > least and max(find.face.box[2:]) >= 12:
            yield find, _square(pixels, (closer(finder, pixels, find.face) or find).face)


def _varied(photo: Image.Image, side: float) -> Image.Image:
    photo = relit(photo.resize((round(side * between(0.85, 1.18)), round(side)), Image.Resampling.BICUBIC), 0.3)
    angle = random.gauss(0, 15) + 90 * random.choice([0, 0, 0, 0, 1, 2, 3])
    return photo.rotate(angle, Image.Resampling.BILINEAR)


def _fur(finder: Detector, photos: dict[str, Image.Image]) -> Tensor:
    """The noses, eyes and ears of dogs that look even faintly like a face. There are too few real mistakes."""
    squares = []
    for name, photo in photos.items():
        if name.startswith("train/dog/") and int(Path(name).stem) not in _DOGS_LEFT_OUT:
            for _ in range(8):
                pixels = np.asarray(_varied(photo, between(130, 300)))
                for row in suppress_overlaps(finder.detect(pixels, 0.05), 0.2)[:6]:
                    find = Detection.of(row, 0, 1 + 0j)
                    squares.append(_square(pixels, (closer(finder, pixels, find.face) or find).face))
    return torch.from_numpy(np.stack(squares))


def _collect_squares(shared: Path) -> dict[str, Tensor]:
    """Squares with a margin, by their kind."""
    card = catalogue()["photoveil-finder"]
    assert isinstance(card, DetectorCard)
    finder, photos = load_detector(card, WEIGHTS), photos_in(shared / "data" / "retrieval.zip", "train/")
    kinds: dict[str, list[np.ndarray]] = {kind: [] for kind in ("aligned", "people", "dogs", "animals", "things")}
    for face in training_faces(shared):
        pixels, guess = np.asarray(face), Face((24, 14, 80, 100), 64 + 64j, 1)
        if (find := closer(finder, pixels, guess)) and find.score > 0.6:
            kinds["aligned"].append(_square(pixels, guess))
    for name, photo in photos.items():
        kind = name.split("/")[1]
        if kind == "dog" and int(Path(name).stem) not in _DOGS_LEFT_OUT:
            kinds["dogs"] += [
                square for _ in range(40) for _, square in _detected_squares(finder, _varied(photo, between(60, 220)))
            ]
        elif kind in _WITHOUT_FACES:
            kinds["things"] += [
                square for _ in range(3) for _, square in _detected_squares(finder, _varied(photo, between(96, 250)))
            ]
        elif kind in (*_WITH_PEOPLE, "golf-ball"):
            pixels = np.asarray(photo)
            finds = list(_detected_squares(finder, photo))
            kinds["people"] += [square for find, square in finds if find.score > 0.8 and kind in _WITH_PEOPLE]
            for _ in range(8):  # Hands, clothes, fish and brass: whatever is taken for a face, far from any real one.
                side = round(between(40, 120))
                x, y = (random.randrange(length - side) for length in photo.size)
                guess = Face.from_box((x, y, side, side))
                guess = replace(guess, step=guess.step * 1j ** random.uniform(0, 4))
                clear = all(
                    abs(guess.centre - find.face.centre) > 0.6 * side + find.face.box[3]
                    for find, _ in finds
                    if find.score > 0.6
                )
                if clear:
                    kinds["things"].append(
                        _square(pixels, find.face if (find := closer(finder, pixels, guess)) else guess)
                    )
    for animal in ("cat", "dog"):
        for photo in photos_in(shared / "data" / "cifar10.zip", f"train/{animal}").values():
            kinds["animals"] += [
                square for _ in range(6) for _, square in _detected_squares(finder, _varied(photo, between(40, 96)))
            ]
    return {kind: torch.from_numpy(np.stack(squares)) for kind, squares in kinds.items()} | {
        "fur": _fur(finder, photos)
    }


def _degraded(square: Tensor, things: Tensor) -> np.ndarray:
    """Faces and others alike: small, smeared, partly hidden, cut by the photo's edge, and badly aligned."""
    image = Image.fromarray(square.numpy())
    if random.random() < 0.25:
        side = round(between(10, 26))
        patch = Image.fromarray(things[random.randrange(len(things))].numpy()).resize(
            (side, round(side * between(0.6, 1.4)))
        )
        image.paste(patch, (random.randrange(48 - side), random.randrange(8, 40)))
    if random.random() < 0.35:
        image = image.resize((round(between(13, 36)),) * 2, Image.Resampling.BOX).resize(
            image.size, Image.Resampling.BILINEAR
        )
    elif random.random() < 0.1:
        image = image.filter(ImageFilter.BoxBlur((between(0.5, 3), 0)))
    pixels = np.array(relit(image, 0.06))
    if random.random() < 0.12:
        np.rot90(pixels, random.randrange(4))[: random.randrange(8, 27)] = 0
    centre = complex(random.gauss(24, 1.2), random.gauss(24, 1.2))
    step = 48 / 128 * between(0.85, 1.08) * np.exp(1j * random.gauss(0, 0.13))
    pixels = crop(pixels, Face((0, 0, 1, 1), centre, step), SECOND_LOOK_SIDE)
    return pixels[:, :: random.choice([1, -1])]


def _folded(net: nn.Sequential) -> nn.Sequential:
    layers: list[nn.Module] = []
    for layer in net.eval():
        layers.append(fuse_conv_bn_eval(layers.pop(), layer) if isinstance(layer, nn.BatchNorm2d) else layer)  # type: ignore[type-var]
    return nn.Sequential(*layers)


def train(kinds: dict[str, Tensor], steps: int, from_built_in: bool) -> nn.Sequential:
    net = second_look_net(training=not from_built_in).to(memory_format=torch.channels_last)
    if from_built_in:
        net.load_state_dict(shipped_weights("photoveil-second-look"))
    optimiser, losses = Muon(net.parameters()), []
    shares = {"aligned": 29, "people": 3, "dogs": 7, "fur": 14, "animals": 4, "things": 7}
    drawn = [kind for kind, share in shares.items() for _ in range(share)]
    # The labels on both sides are a model's, and a few in a hundred are wrong.
    labels = torch.tensor([0.995 if kind in ("aligned", "people") else 0.005 for kind in drawn])
    for step in range(steps):
        squares = [_degraded(kinds[kind][random.randrange(len(kinds[kind]))], kinds["things"]) for kind in drawn]
        logits = net(levelled(torch.from_numpy(np.stack(squares)).permute(0, 3, 1, 2).float())).flatten()
        (loss := F.binary_cross_entropy_with_logits(logits, labels)).backward()
        optimiser.step((0.012 if from_built_in else 0.02) * min((step + 1) / 40, 1 - step / steps))
        losses.append(loss.item())
        if (step + 1) % 200 == 0:
            print(f"step {step + 1}, {time.process_time():.0f} s: {np.mean(losses[-200:]):.3f}", flush=True)
    return _folded(net)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=1400)
    parser.add_argument("--from-built-in", action="store_true", help="start from the weights that ship")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    random.seed(0)
    if not (path := args.work / "second-look-squares.safetensors").exists():
        save_file(_collect_squares(args.shared), path)
    kinds = load_file(path)
    print({kind: len(squares) for kind, squares in kinds.items()}, f"{time.process_time():.0f} s", flush=True)
    random.seed(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    ship_second_look(train(kinds, args.steps, args.from_built_in))


if __name__ == "__main__":
    main()
