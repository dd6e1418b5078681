"""Write lessons: varied faces with the teachers' answers, so that every student reuses one teacher pass."""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from training.augment import vary
from training.celeba import load_faces
from training.teachers import Teachers

SHARD = 2048


def write_shard(path: Path, faces: Tensor, prepare: Callable[[Tensor], Tensor], teachers: Teachers) -> None:
    device = next(teachers.parameters()).device
    rows = []
    for batch in faces.split(256 if device.type == "cuda" else 8):
        views = prepare(batch.float()).round()
        with torch.no_grad():
            rows.append([views.byte().cpu(), *(answer.half().cpu() for answer in teachers(views.to(device)))])
    columns = (torch.cat(column).contiguous() for column in zip(*rows, strict=True))
    unfinished = path.with_suffix(".part")
    save_file(dict(zip(("faces", "embedding", "middle", "late"), columns, strict=True)), unfinished)
    unfinished.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="folder for lessons and checkpoints")
    parser.add_argument("--shards", type=int, nargs=2, default=(0, 31), metavar=("FIRST", "END"))
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    faces = load_faces(args.shared, held_out=False).pixels
    teachers = Teachers(args.shared).to(args.device)
    order = torch.randperm(len(faces), generator=torch.Generator().manual_seed(0))
    (args.work / "lessons").mkdir(parents=True, exist_ok=True)
    for shard in range(*args.shards):
        path = args.work / "lessons" / f"{shard:04}.safetensors"
        if not path.exists():
            torch.manual_seed(shard)
            chosen = order[(shard * SHARD + torch.randperm(SHARD)) % len(faces)]
            write_shard(path, faces[chosen], vary, teachers)
            print(path.name, flush=True)


if __name__ == "__main__":
    main()
