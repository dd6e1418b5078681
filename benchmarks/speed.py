"""How long protection takes at the default settings, against a floor and against a plain baseline."""

import argparse
import io
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks import startup
from benchmarks.costs import cost_of, cost_of_command, table
from benchmarks.running_daemon import PHOTOVEIL, running_daemon, temporary_home
from benchmarks.timed_photos import CASES, photos_of, portraits
from photoveil import Protector, Result
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import engine_options
from photoveil_daemon.store.settings.file import load_settings
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Worker

STAGES = ("reading", "finding faces", "cloaking faces", "hiding from image search", "saving", "checking")


def _floor(photo: bytes) -> float:
    """It runs on one thread, so its CPU seconds are its time on a quiet machine."""

    def once() -> float:
        started = time.thread_time()
        Image.open(io.BytesIO(photo)).save(io.BytesIO(), "JPEG", quality=92)
        return time.thread_time() - started

    return min(once() for _ in range(3))


def measure_photos(home: Home, cases: Mapping[str, Sequence[bytes]], warming: bytes) -> None:
    """Medians, from bytes to bytes, of photos that the daemon has not seen."""

    def row(name: str) -> list[object]:
        costs, answers = zip(*(cost_of(partial(client.protect, photo)) for photo in cases[name]), strict=True)
        jobs, floors = [job for _, job in answers], list(map(_floor, cases[name]))
        return [
            name,
            ", ".join(str(sum(face["asked"] != "keep" for face in job["faces"])) for job in jobs),
            sum(job["status"] == "protected" for job in jobs),
            median(cost.seconds for cost in costs),
            round(median(cost.seconds / floor for cost, floor in zip(costs, floors, strict=True))),
            median(cost.seconds - job["seconds"] for cost, job in zip(costs, jobs, strict=True)),
            median(cost.cpu_seconds for cost in costs),
            f"{median(floors):.3f}",
            max(cost.gigabytes for cost in costs),
        ]

    head = ["Case", "Faces", "Protected", "Seconds", "Times the floor", "Outside the engine", "CPU seconds", "Floor"]
    with running_daemon(home) as client:
        client.protect(warming)
        table([*head, "GB"], map(row, cases))


def _by_stage(protect: Callable[..., Result], photo: bytes) -> list[float]:
    marks: list[tuple[str, float]] = []
    protect(photo, progress=lambda stage, _: marks.append((stage, time.perf_counter())))
    stages: dict[str, float] = defaultdict(float)
    for (stage, start), end in zip(marks, [*(moment for _, moment in marks[1:]), time.perf_counter()], strict=True):
        stages[stage] += end - start
    return [*(stages[stage] for stage in STAGES), sum(stages.values())]


def measure_baseline(home: Home, photos: Sequence[bytes], warming: bytes) -> None:
    """Means, of the engine alone on both sides."""
    from benchmarks.plain import written_plainly

    def stages(protect: Callable[..., Result]) -> list[float]:
        protect(warming)
        return [mean(column) for column in zip(*(_by_stage(protect, photo) for photo in photos), strict=True)]

    options = engine_options(home, load_settings(home))
    with Worker(home) as worker:
        tuned = stages(
            lambda photo, progress=None: worker.call(engine_calls.protect, photo, options, progress=progress)
        )
    protector = Protector(options)
    with written_plainly(protector.device):
        plain = stages(protector.protect)
    table(["Seconds", *STAGES, "In all"], [["Photoveil", *tuned], ["Baseline", *plain]])


def measure_folder(home: Home, photos: Sequence[bytes]) -> None:
    """`photoveil protect FOLDER` with no daemon, its start included."""
    with TemporaryDirectory() as source, TemporaryDirectory() as out:
        for number, photo in enumerate(photos):
            Path(source, f"{number}.jpg").write_bytes(photo)
        cost, run = cost_of_command(home, *PHOTOVEIL, "protect", source, "--out", out, "--json")
    protected = sum(json.loads(line)["status"] == "protected" for line in run.stdout.splitlines())
    row = [len(photos), protected, cost.seconds, len(photos) / cost.seconds, cost.cpu_seconds, cost.gigabytes]
    table(["Photos in a folder", "Protected", "Seconds", "Photos a second", "CPU seconds", "GB"], [row])


@contextmanager
def _home(device: str, *, resnet100: bool) -> Iterator[Home]:
    with TemporaryDirectory() as models:
        if resnet100:
            from benchmarks.resnet100 import write_resnet100

            write_resnet100(Path(models))
        with temporary_home(device=device, models=models if resnet100 else None) as home:
            yield home


def main() -> None:
    cases = [*CASES, "baseline", "folder", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or mps")
    parser.add_argument("--resnet100", action="store_true", help="cloak with a ResNet-100 too, as a GPU does")
    parser.add_argument("--baseline-of", choices=CASES, default="12mp-3")
    parser.add_argument("--folder-size", type=int, default=200, help="at most 500")
    parser.add_argument("--starts", type=int, default=3)
    args = parser.parse_args()
    home, (warming,) = partial(_home, args.device, resnet100=args.resnet100), portraits(args.shared, 1)
    if photos := {case: photos_of(args.shared, case) for case in CASES if case in args.cases}:
        with home() as new:
            measure_photos(new, photos, warming)
    if "baseline" in args.cases:
        with home() as new:
            measure_baseline(new, photos_of(args.shared, args.baseline_of), warming)
    if "folder" in args.cases:
        with home() as new:
            measure_folder(new, portraits(args.shared, args.folder_size))
    if "start" in args.cases:
        with home() as new:
            table(["Start", "Seconds"], startup.measure(new, photos_of(args.shared, "12mp-3")[0], args.starts).items())


if __name__ == "__main__":
    main()
