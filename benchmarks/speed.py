"""How long protection takes at the default settings: by stage, against a floor and against a plain baseline."""

import argparse
import io
import json
import os
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import psutil
from PIL import Image

from benchmarks import startup
from benchmarks.running_daemon import PHOTOVEIL, running_daemon, temporary_home
from benchmarks.timed_photos import PHOTOS
from photoveil import Options, Protector, Result
from photoveil_daemon.config.home import Home
from photoveil_daemon.config.settings import engine_options
from photoveil_daemon.config.settings_file import load_settings
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Worker

T = TypeVar("T")
Photos = Mapping[str, bytes]
Stages = dict[str, float]
STAGES = ("reading", "finding faces", "cloaking faces", "hiding from image search", "saving", "checking")


def _floor(photo: bytes) -> float:
    started = time.perf_counter()
    Image.open(io.BytesIO(photo)).save(io.BytesIO(), "JPEG", quality=92)
    return time.perf_counter() - started


def _watched(work: Callable[[], T]) -> tuple[float, float, T]:
    """Its seconds, the most gigabytes that our child processes held together, and its result."""

    def timed() -> tuple[float, T]:
        started, result = time.perf_counter(), work()
        return time.perf_counter() - started, result

    peak = 0
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(timed)
        while not wait([job], 0.05).done:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(child.memory_info().rss for child in psutil.Process().children(recursive=True)))
    seconds, result = job.result()
    return seconds, peak / 1e9, result


def _by_stage(protect: Callable[..., Result]) -> tuple[Stages, Result]:
    marks: list[tuple[str, float]] = []
    result = protect(progress=lambda stage, _: marks.append((stage, time.perf_counter())))
    stages: Stages = defaultdict(float)
    for (stage, start), end in zip(marks, [*(moment for _, moment in marks[1:]), time.perf_counter()], strict=True):
        stages[stage] += end - start
    return stages, result


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print(flush=True)


def _through_a_daemon(home: Home, photos: Photos, runs: int) -> dict[str, tuple[float, float, Any]]:
    """The median seconds from bytes to bytes, the most memory, and the last job. The first photo warms it."""
    figures = {}
    with running_daemon(home) as client:
        client.protect(next(iter(photos.values())))
        for name, photo in photos.items():
            seconds, peaks, answers = zip(*(_watched(partial(client.protect, photo)) for _ in range(runs)), strict=True)
            figures[name] = statistics.median(seconds), max(peaks), answers[-1][1]
    return figures


def _tuned_stages(home: Home, photos: Photos, options: Options) -> dict[str, tuple[Stages, Result]]:
    with Worker(home) as worker:
        call = partial(worker.call, engine_calls.protect)
        call(next(iter(photos.values())), options)
        return {name: _by_stage(partial(call, photo, options)) for name, photo in photos.items()}


def _plain_stages(photos: Photos, options: Options) -> dict[str, tuple[Stages, Result]]:
    from benchmarks.plain import written_plainly

    protector = Protector(options)
    protector.warm()
    with written_plainly(protector.device):
        protector.protect(PHOTOS["portrait"]())
        return {name: _by_stage(partial(protector.protect, photo)) for name, photo in photos.items()}


def measure_photos(home: Home, photos: Photos, runs: int, *, baseline: bool) -> None:
    options = engine_options(home, load_settings(home))
    warm = _through_a_daemon(home, photos, runs)
    ways = {"": _tuned_stages(home, photos, options)}
    if baseline:
        ways[", baseline"] = _plain_stages(photos, options)
    rows = []
    for name, (seconds, peak, job) in warm.items():
        floor = min(_floor(photos[name]) for _ in range(5))
        row = [name, f"{job['status']}, {len(job['faces'])}", seconds, peak, f"{floor:.3f}", round(seconds / floor)]
        if baseline:
            plain = sum(ways[", baseline"][name][0].values())
            row += [plain, f"{plain / seconds:.1f}"]
        rows.append(row)
    head = ["Case", "Status, faces", "Seconds", "GB", "Floor, s", "Times the floor"]
    _table(head + ["Baseline, s", "Speed-up"] * baseline, rows)
    _table(
        ["Seconds by stage", "Faces", *STAGES],
        (
            [name + way, len(cases[name][1].report.faces), *(cases[name][0][stage] for stage in STAGES)]
            for name in photos
            for way, cases in ways.items()
        ),
    )


def measure_folder(home: Home, name: str, count: int) -> None:
    """`photoveil protect FOLDER` with no daemon, its start included."""
    photo = PHOTOS[name]()
    with TemporaryDirectory() as source, TemporaryDirectory() as out:
        for number in range(count):
            Path(source, f"{number}.jpg").write_bytes(photo)
        command = [*PHOTOVEIL, "protect", source, "--out", out, "--json"]
        environment = os.environ | {"PHOTOVEIL_HOME": str(home.root)}
        seconds, peak, run = _watched(partial(subprocess.run, command, env=environment, stdout=subprocess.PIPE))
    protected = sum(json.loads(line)["status"] == "protected" for line in run.stdout.splitlines())
    floor = count * min(_floor(photo) for _ in range(5))
    row = [f"{count} of {name}", protected, seconds, count / seconds, peak, floor]
    _table(["Folder", "Protected", "Seconds", "Photos a second", "GB", "Floor, s"], [row])


@contextmanager
def _home(device: str, *, resnet100: bool) -> Iterator[Home]:
    with TemporaryDirectory() as models:
        if resnet100:
            from benchmarks.resnet100 import write_resnet100

            write_resnet100(Path(models))
        with temporary_home(device=device, models=models if resnet100 else None) as home:
            yield home


def main() -> None:
    cases = [*PHOTOS, "folder", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or mps")
    parser.add_argument("--resnet100", action="store_true", help="cloak with a ResNet-100 too, as a GPU does")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("--folder-of", choices=PHOTOS, default="portrait")
    parser.add_argument("--folder-size", type=int, default=200)
    args = parser.parse_args()
    with _home(args.device, resnet100=args.resnet100) as home:
        if photos := {name: make() for name, make in PHOTOS.items() if name in args.cases}:
            measure_photos(home, photos, args.runs, baseline=not args.no_baseline)
        if "folder" in args.cases:
            measure_folder(home, args.folder_of, args.folder_size)
        if "start" in args.cases:
            _table(["Start", "Seconds"], startup.measure(home, args.runs).items())


if __name__ == "__main__":
    main()
