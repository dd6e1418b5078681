"""Hiding on whole photos, through the default protection: how many pass, what it adds in time, and how it looks."""

import argparse
import time
import zipfile
from pathlib import Path
from statistics import mean, median

from benchmarks.searching import row
from photoveil import Options, Protector, Result

SETS = ("photos", "groups", "faces-lfw", "faces-studio")


def _timed(protector: Protector, data: bytes) -> tuple[Result, float]:
    started = time.process_time()
    return protector.protect(data), time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--photos", type=int, default=4, help="of each set")
    parser.add_argument("--faces", choices=("cloak", "cover", "keep"), default="cloak")
    parser.add_argument("--only-hiding", action="store_true", help="leave out the run without hiding, and the times")
    parser.add_argument("--out", type=Path, help="a folder for the results")
    args = parser.parse_args()
    hiding, plain = (Protector(Options(faces=args.faces, retrieval=what, seed=0)) for what in ("hide", "keep"))
    hiding.warm()
    added = () if args.only_hiding else ("Faces hidden, with / without", "Seconds added (median)", "CPU seconds added")
    row("Set", "Pass", "Causes", "Held-out model: bits moved", "SSIM", "CPU seconds (median)", *added)
    for name in args.sets:
        with zipfile.ZipFile(args.shared / "data" / f"{name}.zip") as archive:
            files = sorted(file for file in archive.namelist() if file.endswith(".jpg"))
            photos = {file: archive.read(file) for file in files[:: max(1, len(files) // args.photos)][: args.photos]}
        results, spent = zip(*(_timed(hiding, data) for data in photos.values()), strict=True)
        if args.out:
            args.out.mkdir(parents=True, exist_ok=True)
            for file, result in zip(photos, results, strict=True):
                (args.out / Path(file).name).write_bytes(result.data)
        searches = [result.report.retrieval for result in results]
        cells = [
            f"{sum(search.verdict == 'hidden' for search in searches)} of {len(photos)}",
            " ".join(search.cause for search in searches if search.cause),
            " ".join(str(model.hamming_distance) for each in searches for model in each.models if not model.in_loss),
            mean(result.report.ssim or 0 for result in results),
            median(spent),
        ]
        if added:
            bare, less = zip(*(_timed(plain, data) for data in photos.values()), strict=True)
            hidden = (
                sum(face.verdict == "hidden" for one in way for face in one.report.faces) for way in (results, bare)
            )
            cells += [
                " / ".join(map(str, hidden)),
                median(one.report.seconds - other.report.seconds for one, other in zip(results, bare, strict=True)),
                median(one - other for one, other in zip(spent, less, strict=True)),
            ]
        row(name, *cells)


if __name__ == "__main__":
    main()
