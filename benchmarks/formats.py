"""Runs a corpus of ordinary files through the public API, and has Pillow and exiftool judge the outputs.

python -m benchmarks.formats SHARED [--only TEXT]
"""

import argparse
import csv
import gzip
import io
import json
import re
import subprocess
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

from photoveil import FaceChoice, Options, PhotoveilError, Protector

# A cover on the corner pixel makes the engine write the file from its pixels, as a cloak does.
WAYS = {"metadata only": (), "from pixels": (FaceChoice((0, 0, 1, 1), "cover"),)}
COVERED = 4
COLOUR_LIMIT = 3.0
"""Mean difference in sRGB levels, between copies at most 64 px wide."""

# Anything that exiftool finds beyond these counts as a leak.
HARMLESS = re.compile(
    r"""SourceFile|(ExifTool|System):.*|Composite:(ImageSize|Megapixels|AvgBitrate|Rotation)
    |(ICC-header|ICC_Profile):(?!Device(Mfg|Model)Desc|Calibration|MakeAndModel).*
    |File:(FileType.*|MIMEType|Image(Width|Height)|ExifByteOrder|EncodingProcess|BitsPerSample|ColorComponents
        |YCbCrSubSampling|BMPVersion|Planes|BitDepth|Compression|ImageLength|PixelsPerMeter.|Num.*Colors)
    |JFIF:(JFIFVersion|ResolutionUnit|.Resolution)|Adobe:(DCTEncodeVersion|APP14Flags.|ColorTransform)
    |PNG(-pHYs)?:(Image(Width|Height)|BitDepth|ColorType|Compression|Filter|Interlace|Palette|Transparency|Gamma
        |(WhitePoint|Red|Green|Blue)[XY]|SRGBRendering|ProfileName|Pixel.*Unit.*|Animation.*)
    |GIF:(GIFVersion|Image(Width|Height)|HasColorMap|ColorResolutionDepth|BitsPerPixel|BackgroundColor
        |AnimationIterations|FrameCount|Duration|TransparentColor|PixelAspectRatio)
    |RIFF:(WebP_Flags|Image(Width|Height)|VP8Version|.*Scale|Alpha.*|BackgroundColor|AnimationLoopCount|Duration)
    |IFD\d+:(Orientation|Image(Width|Height)|BitsPerSample|Compression|PhotometricInterpretation|Strip.*|RowsPerStrip
        |SamplesPerPixel|PlanarConfiguration|Predictor|ColorMap|ExtraSamples|.Resolution|ResolutionUnit)
    |Meta:(PrimaryItemReference|MetaImageSize)
    |QuickTime:(.*Brands?|MinorVersion|HandlerType|ImageSpatialExtent|ImagePixelDepth|Rotation|Mirroring|CleanAperture
        |PixelAspectRatio|AuxiliaryImageType|MediaData.*|(HEVC|AV1)Configuration.*|Gen(eral)?(Profile|Tier|Level).*
        |Constraint.*|MinSpatial.*|ParallelismType|Chroma.*|BitDepth.*|.*FrameRate|.*Temporal.*|Color.*|Transfer.*
        |Matrix.*|VideoFullRangeFlag|Seq(Profile|Level|Tier).*|HighBitDepth|TwelveBit|InitialDelaySamples|Unknown_imir)""",
    re.VERBOSE,
)


def _rgba(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        deep = np.asarray(image)
        alpha = 255 * (deep != image.info.get("transparency"))
        image = Image.fromarray(np.dstack([deep >> 8, alpha]).astype(np.uint8))
    return image.convert("RGBA")


def as_seen(data: bytes) -> Image.Image:
    """The main frame, upright and in sRGB, by Pillow alone."""
    image: Image.Image = Image.open(io.BytesIO(data))
    with suppress(ValueError):  # One file's EXIF makes Pillow raise.
        image = ImageOps.exif_transpose(image)
    seen = _rgba(image)
    if profile := image.info.get("icc_profile"):
        colours = image if image.mode == "CMYK" else seen.convert("RGB")
        converted = ImageCms.profileToProfile(
            colours, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
        assert converted
        seen = Image.merge("RGBA", [*converted.split(), seen.getchannel("A")])
    return seen


def colour_difference(first: Image.Image, second: Image.Image) -> float:
    small = []
    for image in (first, second):
        shown = Image.alpha_composite(Image.new("RGBA", image.size, "magenta"), image).convert("RGB")
        shown.paste(0, (0, 0, COVERED, COVERED))
        shown.thumbnail((64, 64))
        small.append(np.asarray(shown, float))
    return float(np.abs(small[0] - small[1]).mean())


def faults(row: dict[str, str], data: bytes, output: bytes, answer: list[int] | None, copied: bool) -> Iterator[str]:
    """`answer` is PngSuite's own RGBA for the file."""
    before, after = Image.open(io.BytesIO(data)), Image.open(io.BytesIO(output))
    if after.format != {"MPO": "JPEG"}.get(before.format or "", before.format):
        yield f"became {after.format}"
    second_images = before.format in ("JPEG", "MPO") or "spatial" in row["file"]
    if getattr(after, "n_frames", 1) != (1 if second_images else int(row["frames"])):
        yield "lost frames"
    expected, got = as_seen(data), as_seen(output)
    if "{}x{}".format(*got.size) != row["upright_size"]:
        yield f"is {got.size}, not {row['upright_size']}"
        return
    if answer:
        levels = np.array(answer) >> (8 if row["bits"] == "16" else 0)
        expected = Image.fromarray(levels.astype(np.uint8).reshape(got.height, got.width, 4))
        if copied and "differs" in row["note"]:  # Pillow misreads this file, and so its exact copy.
            expected = as_seen(data)
    if (difference := colour_difference(expected, got)) > COLOUR_LIMIT:
        yield f"colours differ by {difference:.1f}"
    if copied and after.format in ("JPEG", "PNG"):
        old, new = np.asarray(_rgba(before)), np.asarray(_rgba(after))
        if not np.array_equal(old[old[..., 3] > 0], new[new[..., 3] > 0]):
            yield "pixels changed"


def leaks(folder: Path) -> dict[str, list[str]]:
    """By file, each tag that is not known to be harmless."""
    command = ["exiftool", "-json", "-a", "-G1", "-ee", "-unknown", "-ext", "*", str(folder)]
    files = json.loads(subprocess.run(command, capture_output=True).stdout)
    found = {Path(tags["SourceFile"]).name: [tag for tag in tags if not HARMLESS.fullmatch(tag)] for tags in files}
    return {name: tags for name, tags in found.items() if tags}


def measure(corpus: zipfile.ZipFile, rows: list[dict[str, str]], way: str) -> int:
    answers = json.loads(gzip.decompress(corpus.read("pngsuite/expected_rgba.json.gz")))
    protector = Protector(Options(faces="keep", retrieval="keep"))
    refused: Counter[str] = Counter()
    wrong: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as outputs:
        for row in rows:
            name, data = row["file"], corpus.read(row["file"])
            try:
                output = protector.protect(data, choices=WAYS[way]).data
            except PhotoveilError as error:
                refused[error.message] += 1
                wrong[name] = [] if error.code == "unsupported_format" else [error.message]
                continue
            for folder, content in ((inputs, data), (outputs, output)):
                Path(folder, name.replace("/", "-")).write_bytes(content)
            answer = answers.get(name.removeprefix("pngsuite/"))
            wrong[name] = list(faults(row, data, output, answer, copied=not WAYS[way]))
        before, after = leaks(Path(inputs)), leaks(Path(outputs))
    wrong = {name: found for name, found in wrong.items() if found}
    print(f"{way}: {len(rows)} files, {refused.total()} refused, {len(wrong)} wrong")
    print(f"  exiftool finds metadata in {len(before)} inputs and {len(after)} outputs")
    for message, count in refused.items():
        print(f"  {count} refused: {message}")
    for name, found in [*wrong.items(), *after.items()]:
        print(f"  {name}: {', '.join(found)}")
    return len(wrong) + len(after)


def growth(shared: Path, corpus: zipfile.ZipFile) -> None:
    originals = zipfile.ZipFile(shared / "data" / "photos.zip")
    files = [originals.read(name) for name in originals.namelist() if name.endswith(".jpg")]
    files += [corpus.read(name) for name in corpus.namelist() if re.fullmatch(r"camera/.*\.jpg", name)]
    ratios = [len(Protector(Options(seed=0)).protect(data).data) / len(data) for data in files]
    print(f"{len(files)} camera JPEGs, default protection: size x{np.median(ratios):.2f}, at most x{max(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/formats.zip and data/photos.zip")
    parser.add_argument("--only", default="", help="only the files whose name contains this")
    arguments = parser.parse_args()
    pillow_heif.register_heif_opener()
    corpus = zipfile.ZipFile(arguments.shared / "data" / "formats.zip")
    index = csv.DictReader(corpus.read("INDEX.tsv").decode().splitlines(), delimiter="\t")
    rows = [row for row in index if arguments.only in row["file"]]
    failures = sum(measure(corpus, rows, way) for way in WAYS)
    if not arguments.only:
        growth(arguments.shared, corpus)
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
