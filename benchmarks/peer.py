"""`--faces cover` beside deface, command against command, on the same photos. Each finds faces and paints them over."""

import argparse
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.costs import cost_of_command, table
from benchmarks.running_daemon import PHOTOVEIL, temporary_home
from benchmarks.timed_photos import CASES, photos_of


def _run(command: list[str], photos: list[bytes]) -> tuple[float, ...]:
    """Both write each result beside its photo."""
    with TemporaryDirectory() as folder, temporary_home(device="cpu") as home:
        paths = [Path(folder, f"{number}.jpg") for number in range(len(photos))]
        for path, photo in zip(paths, photos, strict=True):
            path.write_bytes(photo)
        cost, run = cost_of_command(home, *command, *paths)
        if len(list(Path(folder).glob("*.jpg"))) != 2 * len(photos):
            raise SystemExit(f"{' '.join(command)} left out a photo: {run.stderr.decode()}")
    return astuple(cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--deface", default="deface", help="its command, installed with onnx and onnxruntime")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["portrait", "12mp-3"])
    args = parser.parse_args()
    commands = {
        "Photoveil": [*PHOTOVEIL, "protect", "--faces", "cover", "--retrieval", "keep"],
        "deface": [args.deface, "--replacewith", "solid"],
    }

    def rows() -> Iterator[list[object]]:
        for case in args.cases:
            photos = photos_of(args.shared, case)
            for name, command in commands.items():
                yield [f"{len(photos)} of {case}", name, *_run(command, photos)]

    table(["Photos", "Program", "Seconds", "CPU seconds", "GB"], rows())


if __name__ == "__main__":
    main()
