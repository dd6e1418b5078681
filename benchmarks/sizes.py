"""Time and peak memory by the size of a photo, each run in a process of its own. Linux and macOS.

python -m benchmarks.sizes [--megapixels 12 50 120]
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from skimage.data import astronaut

from photoveil import Options, Protector

WAYS = {
    "metadata only": Options(faces="keep", retrieval="keep"),
    "cover": Options(faces="cover", retrieval="keep"),
    "cloak and hide": Options(seed=0),
}


def write_photo(path: Path, megapixels: float) -> None:
    """A portrait with a sensor's grain, stored on its side as phones do."""
    side = round(megapixels**0.5 * 1000)
    pixels = np.array(Image.fromarray(astronaut().clip(0, 247)).rotate(90).resize((side, side)))
    random = np.random.default_rng(0)
    for row in pixels:
        row += random.integers(0, 8, (side, 1), np.uint8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(pixels).save(path, quality=92, exif=exif)


def run(path: Path, way: str) -> tuple[float, float, int]:
    """Seconds with the models loaded, the process's peak in GB, and the faces found."""
    protector, data = Protector(WAYS[way]), path.read_bytes()
    protector.warm()
    Protector(WAYS["metadata only"]).protect(data)  # Imports the decoders.
    started = time.perf_counter()
    report = protector.protect(data).report
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 1e9, len(report.faces)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, nargs="+", default=[12, 50, 120])
    arguments = parser.parse_args()
    print("| Megapixels | Job | Faces | Seconds | Peak GB |\n|---|---|---|---|---|")
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "photo.jpg")
        for megapixels in arguments.megapixels:
            pool.submit(write_photo, path, megapixels).result()
            for way in WAYS:
                seconds, peak, faces = pool.submit(run, path, way).result()
                print(f"| {megapixels:g} | {way} | {faces} | {seconds:.3f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
