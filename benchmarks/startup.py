"""How long the user waits at the start: for the help, for the daemon's first answer, and for a first photo."""

import statistics
import subprocess
import time

from benchmarks.running_daemon import PHOTOVEIL, running_daemon
from photoveil_daemon.store.home import Home


def _once(home: Home, photo: bytes) -> dict[str, float]:
    started = time.perf_counter()
    subprocess.run([*PHOTOVEIL, "--help"], stdout=subprocess.DEVNULL, check=True)
    seconds = {"`photoveil --help`": time.perf_counter() - started}
    started = time.perf_counter()
    with running_daemon(home) as client:
        seconds["The daemon answers"] = time.perf_counter() - started
        client.protect(photo)
        return seconds | {"A first 12mp-3, from launching the daemon": time.perf_counter() - started}


def measure(home: Home, photo: bytes, runs: int) -> dict[str, float]:
    """Medians."""
    figures = [_once(home, photo) for _ in range(runs)]
    return {name: statistics.median(each[name] for each in figures) for name in figures[0]}
