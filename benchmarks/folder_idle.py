"""What watching a large folder costs while nothing happens: `python -m benchmarks.folder_idle`."""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from PIL import Image

from photoveil_daemon.store.settings import Folder
from photoveil_daemon.watching.records.store import Store
from photoveil_daemon.watching.scan import scan
from tests.daemon_process import DaemonProcess, wait_for
from tests.photos import with_gps


def run(root: Path, files: int, seconds: float) -> None:
    library, photo = root / "library", with_gps(Image.new("RGB", (16, 16)))
    for number in range(files):
        path = library / f"album {number // 100}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(photo)

    with DaemonProcess(root) as daemon:
        began = time.perf_counter()
        daemon.api("POST", "/folders", json={"path": str(library)})
        print(f"Adding {files:,} files, 100 to a directory: {time.perf_counter() - began:.1f} s")
        (library / "new.jpg").write_bytes(photo)
        wait_for(lambda: daemon.api("GET", "/folders").json()["folders"][0]["counts"].get("done"))

        with closing(Store(daemon.home)) as store:
            took = []
            for _ in range(3):
                began = time.perf_counter()
                found = scan(store, Folder(path=library))
                took.append(time.perf_counter() - began)
                assert (found.files, found.changed) == (files + 1, {})
        print(f"A rescan, with the directories cached: {statistics.median(took):.2f} s (median of 3)")

        processes = [psutil.Process(daemon.pid), *psutil.Process(daemon.pid).children()]
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(seconds)
        used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
        print(f"Idle for {seconds:.0f} s, daemon and worker, rescans included: {used / seconds:.2%} of a core")
        print(f"The daemon's memory: {processes[0].memory_info().rss / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--seconds", type=float, default=400, help="Long enough for two rescans.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        run(Path(root).resolve(), arguments.files, arguments.seconds)


if __name__ == "__main__":
    main()
