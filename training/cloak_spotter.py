"""The cloak classifier's spotter: a cloaking recogniser that is trained further, to tell a cloak and nothing else."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil.find.cloak_classifier import readers
from photoveil.optimize.visibility import to_tensor
from photoveil_models.nets.face import Layer
from training import checkpoints
from training.cloak_samples import Versions, edited, is_held_out
from training.cloaked_faces import Portrait
from training.recogniser_graphs import graphs_of, load_graph
from training.student_nets import Pooling, Student

STEPS, _RATES = 3000, (2e-4, 4e-3)
"""The rates are the trunk's and the new head's."""
_PAIRS, _OTHERS = 7, 2
"""In a batch: faces with and without their cloak, which differ in nothing else, and further bare ones."""
_DOSES, _GAINS, _GREY = (0.8, 1.3), (0.85, 1.1), 0.08
"""Of a cloak and of each colour, and the share of grey faces. They keep the net from learning its faces by heart."""


def _start() -> Student:
    first = readers()[0]
    net = Student(first.name.removeprefix("photoveil-"))
    load_graph(net, first.card.read(first.folder))
    net.head = nn.Sequential(Layer(128, 128, 1), Pooling(128, 128, 7, 7, groups=128), nn.Flatten(), nn.Linear(128, 1))
    nn.init.constant_(net.head.get_parameter("1.weight"), 3 / 7**2)
    return net.to(memory_format=torch.channels_last)


def _varied(portrait: Portrait, cloaked: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
    """Its bare square, and that of one of its `cloaked` photos, under the same edits."""
    bare, seed = portrait.pixels().astype(np.float32), random.random()
    photos = [bare, *([bare + random.uniform(*_DOSES) * (random.choice(cloaked) - bare)] if cloaked else [])]
    colours = np.full((3, 3), 1 / 3) if random.random() < _GREY else np.diag([random.uniform(*_GAINS) for _ in "rgb"])
    tinted = ((each @ colours).round().clip(0, 255).astype(np.uint8) for each in photos)
    return [edited(each, portrait.face, random.Random(seed))[0] for each in tinted]


def trained_spotter(faces: Sequence[Portrait], cloaked: Sequence[Versions], path: Path) -> bytes:
    """As an ONNX file. It learns from none of the held-out faces, and goes on from the checkpoint at `path`."""
    net, recent = _start().eval(), defaultdict[str, list[Tensor]](list)
    pairs = [each for each in cloaked if not is_held_out(each.number)]
    others = [each for number, each in enumerate(faces) if not is_held_out(number)]
    optimiser = torch.optim.AdamW([{"params": part.parameters()} for part in (net.stages, net.head)])
    labels = torch.tensor([0.0, 1] * _PAIRS + [0] * _OTHERS)
    net.head.train()
    for step in range(checkpoints.resume(path, net), STEPS):
        squares = [square for each in random.sample(pairs, _PAIRS) for square in _varied(each.portrait, each.photos)]
        squares += [square for each in random.sample(others, _OTHERS) for square in _varied(each)]
        loss = F.binary_cross_entropy_with_logits(net(to_tensor(np.stack(squares)))[:, 0], labels)
        for group, rate in zip(optimiser.param_groups, _RATES, strict=True):
            group["lr"] = rate * min((step + 1) / 30, 1 - step / STEPS)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        recent["loss"].append(loss.detach())
        if (step + 1) % 100 == 0:
            checkpoints.save_and_print(path, net, step + 1, recent)
    return graphs_of(net.eval())[0]
