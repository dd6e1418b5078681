"""How long the user waits at the start: for the help, for the daemon's first answer, and for a first photo."""

import argparse
import io
import statistics
import subprocess
import time

from PIL import Image
from skimage import data

from benchmarks.running_daemon import PHOTOVEIL, running_daemon, temporary_home


def group_photo(size: tuple[int, int] = (4000, 3000), faces: int = 3) -> bytes:
    photo, side = Image.fromarray(data.coffee()).resize(size), size[0] // 3
    for place in range(faces):
        photo.paste(Image.fromarray(data.astronaut()).resize((side, side)), (place * side, size[1] // 3))
    photo.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def measure(photo: bytes) -> dict[str, float]:
    started = time.perf_counter()
    subprocess.run([*PHOTOVEIL, "--help"], stdout=subprocess.DEVNULL, check=True)
    seconds = {"photoveil --help": time.perf_counter() - started}
    with temporary_home() as home:
        started = time.perf_counter()
        with running_daemon(home) as client:
            seconds["daemon answering"] = time.perf_counter() - started
            client.protect(photo)
            return seconds | {"first photo from cold": time.perf_counter() - started}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    photo = group_photo()
    runs = [measure(photo) for _ in range(parser.parse_args().runs)]
    for name in runs[0]:
        print(f"{name:24}{statistics.median(run[name] for run in runs):6.2f} s")


if __name__ == "__main__":
    main()
