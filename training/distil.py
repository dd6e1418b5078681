"""Train the probe or the attribute reader's trunk on the lessons. Run it again to resume."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil_models.nets.face import ARCHITECTURES, FaceNet
from training import checkpoints
from training.muon import Muon

Lesson = dict[str, Tensor]


class Pupil(nn.Module):
    """A recogniser, with the projections that predict the teacher's feature maps while it trains."""

    def __init__(self, architecture: str) -> None:
        super().__init__()
        self.net = FaceNet(architecture)
        self.hints = nn.ModuleList(nn.Conv2d(width, 128, 1) for width in self.net.widths[1:])
        self.targets = nn.ModuleList(nn.BatchNorm2d(128, affine=False) for _ in self.hints)

    def forward(self, lesson: Lesson) -> Tensor:
        """The embedding's cosine distance from the teachers', and each feature map's unexplained variance."""
        _, *maps = self.net.maps(lesson["faces"].contiguous(memory_format=torch.channels_last))
        losses = [1 - F.cosine_similarity(self.net.head(maps[-1]), lesson["embedding"]).mean()]
        for ours, name, hint, standardise in zip(maps, ("middle", "late"), self.hints, self.targets, strict=True):
            losses.append(F.mse_loss(hint(ours), standardise(lesson[name])))
        return torch.stack(losses)


def batches(folder: Path, size: int, device: str) -> Iterator[Lesson]:
    while True:
        shards = sorted(folder.glob("*.safetensors"))
        if not shards:
            raise SystemExit(f"No lessons in {folder}: run training.lessons first")
        for index in torch.randperm(len(shards)):
            shard = load_file(shards[index], device)
            for rows in torch.randperm(len(shard["faces"])).split(size):
                yield {name: column[rows].float() for name, column in shard.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="folder for lessons and checkpoints")
    parser.add_argument("architecture", choices=ARCHITECTURES)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rate", type=float, default=0.01)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    student = Pupil(args.architecture).to(args.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    path = args.work / f"{args.architecture}.safetensors"
    first = checkpoints.resume(path, student)
    optimiser = Muon(student.parameters())
    recent = []
    lessons = batches(args.work / "lessons", args.batch, args.device)
    for step, lesson in zip(range(first, args.steps), lessons, strict=False):
        losses = student(lesson)
        # The feature maps teach fastest at first; in the end only the embedding is used.
        hint_weight = 1 - 0.85 * step / args.steps
        (losses[0] + hint_weight * losses[1:].sum()).backward()
        optimiser.step(args.rate * checkpoints.rate_share(step, args.steps))
        recent.append(losses.detach())
        if (step + 1) % 100 == 0 or step + 1 == args.steps:
            checkpoints.save(path, student, step + 1)
            means = " ".join(f"{loss:.3f}" for loss in torch.stack(recent).mean(0))
            print(f"step {step + 1}: losses {means}, {time.process_time() / 60:.1f} CPU minutes", flush=True)
            recent.clear()


if __name__ == "__main__":
    main()
