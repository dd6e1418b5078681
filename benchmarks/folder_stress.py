"""Two watched folders under slow writes, renames and kills: `python -m benchmarks.folder_stress`.

The jobs only remove metadata, since what is tested is the way of the files. The kills fall in the first half, so
that one daemon lives through the second, where its memory is sampled. Exits with 1 if any photo went astray.
"""

import argparse
import io
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import psutil
from PIL import Image

from tests.daemon_process import DaemonProcess, wait_for
from tests.photos import with_gps

_SETTLE = 0.3
_PATIENCE = 1800


def make_photo(number: int) -> bytes:
    """Noise, so that its pixels tell which photo it is."""
    return with_gps(Image.frombytes("RGB", (256, 192), random.Random(number).randbytes(256 * 192 * 3)))


def pixels_of(data: bytes) -> int:
    return hash(Image.open(io.BytesIO(data)).tobytes())


def save(folder: Path, number: int) -> bytes:
    """In one of the ways that programs do, and a third of the time with a rename some moments later."""
    chance, data = random.Random(-number), make_photo(number)
    path = folder / f"album {number % 7}" / f"{number}.jpg"
    path.parent.mkdir(exist_ok=True)
    way = chance.choice(["at once", "by rename", "held open", "reopened"])
    half = len(data) // 2
    if way == "at once":
        path.write_bytes(data)
    elif way == "by rename":
        path.with_suffix(".part").write_bytes(data)
        path.with_suffix(".part").rename(path)
    elif way == "held open":  # and it decodes before its end is there, as a motion photo does
        with path.open("wb", buffering=0) as file:
            for piece in data[:half], data[half:], b"the video":
                time.sleep(chance.uniform(0, 3 * _SETTLE))
                file.write(piece)
        data += b"the video"
    else:
        path.write_bytes(data[:half])
        time.sleep(chance.uniform(0, 3 * _SETTLE))
        with path.open("ab") as file:
            file.write(data[half:])
    if chance.random() < 1 / 3:
        time.sleep(chance.uniform(0, 6 * _SETTLE))
        path.rename(folder / f"{number}.renamed.jpg")
    return data


def contents(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in folder.rglob("*") if path.is_file()]


def astray(name: str, found: Counter[int], wanted: Counter[int]) -> dict[str, int]:
    return {f"{name}: missing": (wanted - found).total(), f"{name}: extra": (found - wanted).total()}


def run(root: Path, files: int, kills: int) -> bool:
    in_place, inbox, out = root / "in place", root / "inbox", root / "out"
    folders, chance, memory = (in_place, inbox), random.Random(0), []
    with DaemonProcess(root) as daemon, ThreadPoolExecutor(16) as writers:

        def done() -> int:
            return sum(folder["counts"].get("done", 0) for folder in daemon.api("GET", "/folders").json()["folders"])

        def wait_until_done(count: int) -> None:
            wait_for(lambda: done() >= count, _PATIENCE)

        for folder, target in (in_place, None), (inbox, str(out)):
            folder.mkdir()
            daemon.api("POST", "/folders", json={"path": str(folder), "out": target, "settle": _SETTLE})
        saved: list[Future[bytes]] = []
        for round in range(1, kills + 6):
            goal = (
                files // 2 * round // kills
                if round <= kills
                else files // 2 + (files - files // 2) * (round - kills) // 5
            )
            least = chance.randrange(len(saved), goal)
            saved += [writers.submit(save, folders[number % 2], number) for number in range(len(saved), goal)]
            if round <= kills:
                wait_until_done(least)
                daemon.kill()
                daemon.start()
            else:
                wait(saved)
                wait_until_done(goal)
                processes = [psutil.Process(daemon.pid), *psutil.Process(daemon.pid).children()]
                memory.append(f"{goal:,} files: " + " + ".join(f"{p.memory_info().rss / 1e6:.0f}" for p in processes))
        originals = [each.result() for each in saved]
        wait_for(lambda: not any(f["waiting"] for f in daemon.api("GET", "/folders").json()["folders"]), _PATIENCE)

        jobs = daemon.api("GET", "/jobs/export", format="json", status="protected").json()
        times = Counter(job["name"].partition(".")[0] for job in jobs)
        faults = {"protected more than once": sum(count > 1 for count in times.values())}
        faults["missing from the history"] = files - len(times)
        for name, folder, wanted in ("in place", in_place, originals[::2]), ("copies", out, originals[1::2]):
            results = contents(folder)
            faults |= astray(name, Counter(map(pixels_of, results)), Counter(map(pixels_of, wanted)))
            faults[f"{name}: with metadata"] = sum(b"SecretCamera" in data for data in results)
        faults |= astray("inbox", Counter(map(hash, contents(inbox))), Counter(map(hash, originals[1::2])))
        faults["drafts left"] = len(list(root.rglob(".photoveil-*")))
        daemon.api("POST", "/restore", json={"path": str(in_place)})
        faults |= astray("restored", Counter(map(hash, contents(in_place))), Counter(map(hash, originals[::2])))

    print(f"{files:,} files, {kills} kills")
    for name, count in faults.items():
        print(f"  {name:<28}{count}")
    print("Memory in MB, daemon + worker:", *memory, sep="\n  ")
    return not any(faults.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        sys.exit(not run(Path(root).resolve(), arguments.files, arguments.kills))


if __name__ == "__main__":
    main()
