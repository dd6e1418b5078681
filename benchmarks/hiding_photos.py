"""Hiding on whole photos, through the default protection: how many pass, what it adds in time, and how it looks."""

import argparse
import zipfile
from pathlib import Path
from statistics import mean, median

from benchmarks.searching import row
from photoveil import Options, Protector

SETS = ("photos", "groups", "faces-lfw", "faces-studio")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--photos", type=int, default=4, help="of each set")
    parser.add_argument("--faces", choices=("cloak", "cover", "keep"), default="cloak")
    parser.add_argument("--out", type=Path, help="a folder for the results")
    args = parser.parse_args()
    hiding, plain = (Protector(Options(faces=args.faces, retrieval=what, seed=0)) for what in ("hide", "keep"))
    hiding.warm()
    row("Set", "Pass", "Held-out model: bits moved", "SSIM", "Faces hidden, with / without", "Seconds added (median)")
    for name in args.sets:
        with zipfile.ZipFile(args.shared / "data" / f"{name}.zip") as archive:
            files = sorted(file for file in archive.namelist() if file.endswith(".jpg"))
            files = files[:: max(1, len(files) // args.photos)][: args.photos]
            pairs = [(hiding.protect(data), plain.protect(data)) for data in map(archive.read, files)]
        if args.out:
            args.out.mkdir(parents=True, exist_ok=True)
            for file, (result, _) in zip(files, pairs, strict=True):
                (args.out / Path(file).name).write_bytes(result.data)
        searches = [result.report.retrieval for result, _ in pairs if result.report.retrieval]
        hidden = (sum(face.verdict == "hidden" for pair in pairs for face in pair[i].report.faces) for i in (0, 1))
        row(
            name,
            f"{sum(search.verdict == 'hidden' for search in searches)} of {len(pairs)}",
            " ".join(str(model.hamming_distance) for each in searches for model in each.models if not model.in_loss),
            mean(result.report.ssim or 0 for result, _ in pairs),
            " / ".join(map(str, hidden)),
            median(result.report.seconds - without.report.seconds for result, without in pairs),
        )


if __name__ == "__main__":
    main()
