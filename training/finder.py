"""Distil the built-in detector from YuNet, block by block and then end to end, from random weights."""

import argparse
import random
import time
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.sessions import session_of
from training import checkpoints
from training.finder_nets import FinderNet, ship_finder
from training.muon import Muon
from training.onnx_files import shipped_weights
from training.scenes import Scenes

# The teacher's values that answer to FinderNet's maps, and to the four parts of each of its heads.
_HINTS = ("189", "197", "206", "214", "223", "232", "236", "246", "256")
_HEADS = [[str(first + 2 * level) for first in (258, 270, 264, 276)] for level in range(3)]
_BATCHES = ((8, 128), (8, 128), (4, 192), (2, 288))


class Teacher:
    def __init__(self, shared: Path) -> None:
        model = onnx.load(shared / "models" / "detector" / "face_detection_yunet_2023mar.onnx")
        nodes = [node for node in model.graph.node if node.op_type not in ("Transpose", "Reshape", "Sigmoid")]
        given, *wanted = (
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            for name in ("input", *_HINTS, *np.ravel(_HEADS))
        )
        model.graph.CopyFrom(onnx.helper.make_graph(nodes, "teacher", [given], wanted, model.graph.initializer))
        self._session = session_of(model.SerializeToString(), torch.get_num_threads())

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        values = [*map(torch.from_numpy, self._session.run(None, {"input": pixels.flip(1).contiguous().numpy()}))]
        hints, parts = values[: len(_HINTS)], values[len(_HINTS) :]
        heads = [torch.cat(parts[start : start + 4], 1) for start in (0, 4, 8)]
        return [each.contiguous(memory_format=torch.channels_last) for each in hints + heads]


def _hint_error(own: Tensor, taught: Tensor) -> Tensor:
    """Relative to the teacher's map. Where the teacher's ReLU gives zero, any value below zero is right."""
    taught, energy = taught[: len(own)], taught.square().mean()
    with torch.no_grad():
        target = torch.where(taught > 0, taught, own.clamp(max=0))
    return F.mse_loss(own, target) / energy


def _scores(head: Tensor) -> Tensor:
    """`cell_scores`, in a form whose gradient stays finite near zero."""
    return (F.logsigmoid(head[:, :2]).sum(1) / 2).exp()


def _answer_errors(own: list[Tensor], taught: list[Tensor]) -> Tensor:
    """Of the scores, and of the places where there is something to place."""
    mine, theirs = (torch.cat([head.permute(0, 2, 3, 1).flatten(0, 2) for head in heads]) for heads in (own, taught))
    score, wanted = _scores(mine), _scores(theirs)
    weight = wanted**2
    places = F.smooth_l1_loss(mine[:, 2:], theirs[:, 2:], reduction="none", beta=0.05).mean(1)
    return torch.stack([(score - wanted).square().sum(), places @ weight]) / (weight.sum() + 10)


def _fresh() -> FinderNet:
    net = FinderNet()
    for layer in net.modules():
        if isinstance(layer, nn.Conv2d) and layer.bias is not None:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
            nn.init.zeros_(layer.bias)
            layer.weight.data *= 0.7
    return net.to(memory_format=torch.channels_last)


def train(shared: Path, work: Path, apart: int, joined: int, from_built_in: bool) -> FinderNet:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    net, teacher, scenes, path = _fresh(), Teacher(shared), Scenes(shared), work / "finder.safetensors"
    if from_built_in:
        net.load_state_dict(shipped_weights("photoveil-finder"))
    start, optimiser, log = checkpoints.resume(path, net), Muon(net.parameters()), []
    random.seed(start)
    for step in range(start, apart + joined):
        count, side = _BATCHES[step % len(_BATCHES)]
        pixels = torch.from_numpy(np.stack([scenes.scene(side) for _ in range(count)])).permute(0, 3, 1, 2).float()
        taught = teacher(pixels)
        own = net(pixels, taught if step < apart else None)
        hints = torch.stack([_hint_error(*pair) for pair in zip(own[:-3], taught[:-3], strict=True)])
        answers = _answer_errors(own[-3:], taught[-3:])
        if step < apart:
            loss = hints.sum() + sum(F.mse_loss(*pair) for pair in zip(own[-3:], taught[-3:], strict=True))
            rate = 0.02 * min((step + 1) / 40, 1.03 - step / apart)
        else:
            loss = hints[2:].sum() + 4 * answers[0] + 2 * answers[1]
            rate = 0.002 * min((step - apart + 1) / 40, 1 - (step - apart) / joined)
        loss.backward()
        optimiser.step(rate)
        log.append(torch.cat([hints, answers]).detach())
        if (step + 1) % 200 == 0:
            errors = " ".join(f"{error:.4f}" for error in torch.stack(log[-200:]).mean(0))
            print(f"step {step + 1}, {time.process_time():.0f} s: {errors}", flush=True)
            checkpoints.save(path, net, step + 1)
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, nargs=2, default=(3600, 1000), help="block by block, and end to end")
    parser.add_argument("--from-built-in", action="store_true", help="start from the weights that ship")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    ship_finder(train(args.shared, args.work, args.steps[0], args.steps[1], args.from_built_in))


if __name__ == "__main__":
    main()
