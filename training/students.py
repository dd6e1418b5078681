"""Distil one student from its teachers, block by block, from random weights. Run it again to resume."""

import argparse
import time
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil_models.catalogue import WEIGHTS, catalogue
from photoveil_models.nets.face import Layer, Residual
from training import checkpoints
from training.augment import shrunk, vary
from training.celeba import load_faces
from training.everyday import load_everyday
from training.muon import Muon
from training.recogniser_graphs import load_graph
from training.student_nets import DESIGNS, Student
from training.teachers import BlockTeacher

EVERYDAY = 0.25
"""The share of each batch that comes from event photos."""
HINT_WEIGHT = 4
"""Of the blocks' mean error beside the embedding's, once the student runs on its own outputs."""


def _unexplained(ours: Tensor, theirs: Tensor) -> Tensor:
    sample = theirs[:4]
    return F.mse_loss(ours.float(), theirs) / (sample - sample.mean((0, 2, 3), keepdim=True)).square().mean()


def losses(student: Student, faces: Tensor, embedding: Tensor, maps: list[Tensor], *, apart: bool) -> Tensor:
    """The embedding's relative error, then each block's. `apart`, a block is given its teacher's input, not ours."""
    inputs, errors = student.scaled(faces), []
    for block, theirs in zip(student.stages, maps, strict=True):
        ours = block(inputs)
        errors.append(_unexplained(ours, theirs))
        inputs = theirs if apart else ours
    # The length counts too: the cloak's loss is linear in the embedding.
    error = F.mse_loss(student.head(inputs).float(), embedding) / embedding.square().mean()
    return torch.stack([error, *errors])


@torch.no_grad()
def _match_scales(student: Student, maps: list[Tensor]) -> None:
    """Start each block's output at the size of its teacher's, which small steps would take long to reach."""
    for block, before, after in zip(student.stages, [maps[0], *maps], maps, strict=False):
        added = after - before if isinstance(block, Residual) else after
        *_, gain, bias = [layer for layer in block.children() if isinstance(layer, Layer)][-1].parameters()
        gates = 2 if student.design.gated else 1  # A new gate lets half through.
        gain.copy_(gates * 0.5 * added.std((0, 2, 3)))
        bias.copy_(gates * added.mean((0, 2, 3)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="folder for checkpoints")
    parser.add_argument("student", choices=DESIGNS)
    parser.add_argument("--steps", type=int, nargs=2, default=(4000, 14000), metavar=("APART", "TOGETHER"))
    parser.add_argument("--rates", type=float, nargs=2, default=(0.02, 0.0015), metavar=("APART", "TOGETHER"))
    parser.add_argument("--batch", type=int, default=16, help="from 16, a CPU uses its quicker kernels")
    parser.add_argument("--from-built-in", action="store_true", help="go on from the weights that ship")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    device = torch.device(args.device)
    teachers = [BlockTeacher(args.shared, name, device) for name in DESIGNS[args.student].teachers]
    sets = load_faces(args.shared, held_out=False).pixels, load_everyday(args.shared)
    half = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    @torch.no_grad()
    def lesson(size: int) -> tuple[Tensor, Tensor, list[Tensor]]:
        counts = size - round(size * EVERYDAY), round(size * EVERYDAY)
        faces = torch.cat([each[torch.randint(len(each), (n,))] for each, n in zip(sets, counts, strict=True)])
        faces = shrunk(vary(faces.float())).to(device).contiguous(memory_format=torch.channels_last)
        embedding, *maps = teachers[0].with_maps(faces)
        if teachers[1:]:  # Each teacher gets the same say, and the first one's length is kept.
            length = embedding.norm(dim=1, keepdim=True)
            embedding = torch.cat(
                [embedding, *(F.normalize(each.embedding(faces)) * length for each in teachers[1:])], 1
            )
        return faces, embedding, maps

    student = Student(args.student).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    _match_scales(student, lesson(32)[2])
    if args.from_built_in:
        load_graph(student, catalogue()[f"photoveil-{args.student}"].read(WEIGHTS))
    path, (steps_apart, steps_together) = args.work / f"{args.student}.safetensors", args.steps
    optimiser, recent, steps = Muon(student.parameters(), half), [], steps_apart + steps_together
    for step in range(checkpoints.resume(path, student), steps):
        apart, given = step < steps_apart, lesson(args.batch)
        student.train(apart)  # Together, the statistics of so small a batch would add up to much noise.
        with torch.autocast(device.type, torch.bfloat16, half):
            errors = losses(student, *given, apart=apart)
        (errors[0] + (errors[1:].sum() if apart else HINT_WEIGHT * errors[1:].mean())).backward()
        if apart:
            optimiser.step(args.rates[0] * max(0.1, checkpoints.rate_share(step, steps_apart)))
        else:
            optimiser.step(args.rates[1] * checkpoints.rate_share(step - steps_apart, steps_together))
        recent.append(errors.detach())
        if (step + 1) % 100 == 0 or step + 1 == steps:
            checkpoints.save(path, student, step + 1)
            means = " ".join(f"{error:.3f}" for error in torch.stack(recent).mean(0))
            print(f"step {step + 1}: errors {means}, {time.process_time() / 60:.1f} CPU minutes", flush=True)
            recent.clear()


if __name__ == "__main__":
    main()
