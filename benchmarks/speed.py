"""How long a warm daemon takes over a photo, and how much memory it needs."""

import argparse
import io
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
from PIL import Image

from benchmarks.running_daemon import running_daemon, temporary_home
from benchmarks.startup import group_photo
from photoveil_daemon.client import Client
from photoveil_daemon.settings import Overrides

CASES = {"8 MP, 2 faces": ((3264, 2448), 2), "12 MP, 3 faces": ((4000, 3000), 3)}


def _floor(photo: bytes) -> float:
    started = time.perf_counter()
    Image.open(io.BytesIO(photo)).save(io.BytesIO(), "JPEG", quality=92)
    return time.perf_counter() - started


def _measure(client: Client, photo: bytes, overrides: Overrides) -> tuple[float, int, str]:
    """Seconds from bytes to bytes, the most that the daemon and its worker held together, and the summary."""
    processes, peak, started = psutil.Process().children(recursive=True), 0, time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(client.protect, photo, overrides)
        while not wait([job], 0.05).done:
            peak = max(peak, sum(process.memory_info().rss for process in processes))
    return time.perf_counter() - started, peak, job.result()[1]["summary"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with temporary_home() as home, running_daemon(home) as client:
        client.protect(group_photo((1200, 900), 1))
        for name, case in CASES.items():
            photo = group_photo(*case)
            print(f"{name}: Pillow decodes and encodes it in {min(_floor(photo) for _ in range(runs)):.2f} s")
            for overrides in (Overrides(retrieval="keep"), Overrides(retrieval="hide")):
                seconds, peaks, summaries = zip(*(_measure(client, photo, overrides) for _ in range(runs)), strict=True)
                figures = f"{statistics.median(seconds):.2f} s, {max(peaks) / 1e9:.2f} GB"
                print(f"  retrieval {overrides.retrieval}: {figures}. {summaries[-1]}")


if __name__ == "__main__":
    main()
