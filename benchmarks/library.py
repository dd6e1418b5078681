"""`photoveil protect` on a large library, killed halfway and run twice more: `python -m benchmarks.library`.

The photos are tiny and only their metadata is removed, so that what shows is the cost of the run itself.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from PIL import Image

from tests.daemon_process import PHOTOVEIL
from tests.photos import with_gps


def protect(root: Path, title: str, kill_after: int | None = None) -> None:
    command = [*PHOTOVEIL, "protect", "library", "--out", "out", "--faces", "keep", "--retrieval", "keep", "--json"]
    env, began = os.environ | {"PHOTOVEIL_HOME": str(root / "home")}, time.perf_counter()
    made, resumed, memory = 0, 0, []
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE) as run:
        assert run.stdout
        for count, line in enumerate(map(json.loads, run.stdout), 1):
            resumed += line["resumed"]
            made += bool(line["output"]) and not line["resumed"]
            if count % 500 == 1:
                memory.append(psutil.Process(run.pid).memory_info().rss / 1e6)
            if count == kill_after:
                run.kill()
    took = time.perf_counter() - began
    print(f"{title}: {made:,} made, {resumed:,} resumed, {took:.0f} s, {memory[0]:.0f} to {max(memory):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for number in range(files):
            path = root / "library" / f"album {number // 500}" / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(with_gps(Image.new("RGB", (8, 8), number), "PNG"))
        protect(root, "Killed halfway", kill_after=files // 2)
        protect(root, "Going on")
        protect(root, "With nothing left to do")
        print(f"{sum(path.is_file() for path in (root / 'out').rglob('*')):,} files in the output folder")


if __name__ == "__main__":
    main()
