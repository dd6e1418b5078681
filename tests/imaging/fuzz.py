"""Feeds the readers damaged files, under a cap on time and memory. Linux only, and not a part of the pytest suite.

python -m tests.imaging.fuzz [--seconds 60] [--files 20000] [--seed 0] [--keep FOLDER]

A file must give a photo or a refusal that names its fault: no crash, no hang, no other exception, and no lack of
memory. What was written must open again, and hold no metadata.

It ends after so many seconds or files, whichever comes first. The files follow from the seed and from the encoders'
output, so a faster machine tries none that a slower one would not come to.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import re
import resource
import signal
import struct
import sys
import time
import traceback
import zlib
from pathlib import Path

import numpy as np
import psutil

from photoveil import PhotoveilError
from photoveil.media.image import clean, decode, inspect
from photoveil.media.image.colour import icc
from photoveil.media.image.containers import jpeg as jpeg_container
from photoveil.media.image.containers import png, webp
from photoveil.media.image.formats import identify
from photoveil.media.image.metadata import HIDDEN_COLOUR
from tests.imaging.files import (
    P3_GAMUT,
    PILLOW_NAMES,
    SPHERE,
    SRGB_CURVE,
    WITH_METADATA,
    exif,
    file,
    jpeg_with,
    png_with,
    portrait,
    raw_png,
)

CPU_SECONDS, MEMORY = 3, 600_000_000
DECODED_PIXELS = 1_000_000  # A header that honestly asks for more is only inspected: pixels have their own limit.
NUMBERS = [0, 1, 2, 7, 8, 127, 128, 255, 256, 1000, 4096, 16383, 32767, 65535, 65536, 2**24, 2**31 - 1, 2**32 - 1]


def samples():
    image = portrait().reduce(4)
    clear = image.convert("RGBA").rotate(20)
    tags = exif(Make="Maker", Artist="Zoe", Orientation=6, GPSInfo={18: "WGS"}, ExifOffset={36867: "2020:01:02"})
    extras = {"exif": tags, "icc_profile": icc.build("Phone", P3_GAMUT, SRGB_CURVE)}
    frames = {"save_all": True, "append_images": [image.rotate(9), image.rotate(18)], "duration": 30}
    jpeg, video = file(image, "jpeg"), b"\0\0\0\x10ftypmp42\0\0\0\0\xff\xe1\0\4"
    animated_avif = file(image, "avif", **frames)
    made_at = animated_avif[animated_avif.index(b"mvhd") + 8 :][:8]
    return [
        *(file(image, format) for format in PILLOW_NAMES),
        *(file(clear, format) for format in PILLOW_NAMES if format != "jpeg"),
        *(file(image, format, **extras) for format in WITH_METADATA),
        *(file(image, format, xmp=SPHERE) for format in ("jpeg", "webp", "heic", "avif")),
        *(file(image, format, **frames) for format in ("png", "webp", "heic", "tiff", "gif")),
        animated_avif.replace(made_at, bytes(8)),
        *(file(image.convert(mode), format) for mode in "1P" for format in ("png", "bmp", "tiff")),
        *(file(image, "tiff", compression=name, strip_size=400) for name in ("tiff_lzw", "jpeg", "packbits")),
        file(image, "tiff", big_tiff=True),
        file(image, "webp", lossless=True),
        file(image.resize((130, 70)), "heic", tile_size=64, thumbnails=[32]),
        file(image, "heic", color_primaries=9, transfer_characteristics=16),
        file(image, "jpeg", progressive=True),
        file(image.convert("CMYK"), "jpeg", restart_marker_blocks=1),
        jpeg[:-2] + video,
        jpeg_with(jpeg, 0xED, b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x08\x1c\2\x50\0\3Zoe"),
        png_with(
            file(image, "png"), b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(b"exif 99 " + tags.hex().encode())
        ),
        raw_png(np.asarray(clear, int) * 257, 16, 6, (b"cICP", b"\x09\x10\0\1"), (b"gAMA", b"\0\1\0\0")),
    ]


def mutated(data, others, dice):
    # Headers come first, and a length or a size tends to lie beside a chunk's name or a marker.
    marks = [
        found.start() for found in re.finditer(rb"[A-Za-z]{3}[A-Za-z0-9 ]|\xff[\xc0-\xfe]|\0[\3\4]\0", data[:5000])
    ]
    near = [dice.randrange(len(data) + 1), dice.randrange(64), dice.choice(marks or [0]) + dice.randrange(-4, 20)]
    at, way = max(dice.choice(near), 0), dice.randrange(10)
    if way < 4:
        size = dice.choice([1, 2, 4])
        new = (dice.choice(NUMBERS) % 256**size).to_bytes(size, dice.choice(["big", "little"]))
        return data[:at] + new + data[at + size :]
    if way < 6:
        return data[:at] + dice.randbytes(1) + data[at + 1 :]
    if way == 6:
        return data[:at] + data[at + dice.choice([1, 4, 12, len(data)]) :]
    if way == 7:
        other = dice.choice(others)
        return data[:at] + other[dice.randrange(len(other)) :][: dice.choice([8, 64, 4096])] + data[at:]
    # From one mark to another is often a whole chunk, or several.
    start, end = sorted(dice.choices(marks or [0], k=2))
    times = min(dice.choice([2, 2, 3, 30, 30, 1000, 200_000]), 1_000_000 // max(end - start, 1))
    return data[:start] + data[start:end] * times + data[end:]


def with_sound_checksums(data):
    """Or no change would get past a PNG's first check."""
    mended = bytearray(data)
    for name, body, end in itertools.islice(png.chunks(data), 100) if data.startswith(png.SIGNATURE) else ():
        if end <= len(data):
            mended[end - 4 : end] = struct.pack(">I", zlib.crc32(name + body))
    return bytes(mended)


def case(files, seed, number):
    dice = random.Random(f"{seed} {number}")
    data = dice.choice(files)
    for _ in range(dice.choice([1, 1, 2, 4])):
        data = mutated(data, files, dice)
    return with_sound_checksums(data)


def is_large(data):
    """Their decoders answer a lack of memory as they do damage, so under the cap a large one may get either refusal."""
    split = {"jpeg": jpeg_container.split, "webp": webp.split}.get(identify(data))
    return bool(split) and split(data).pixels > DECODED_PIXELS


def try_out(data):
    try:
        if (header := inspect(data)).pixels > DECODED_PIXELS:
            return
        decode(data)
        output = clean(data, "same", keep_credit=header.format not in ("heic", "avif")).data  # Or they are not copied.
    except PhotoveilError as error:
        if error.code == "out_of_memory" and not is_large(data):
            raise
        return
    copy = decode(output)
    assert len(copy) == header.frames
    filled = [] if copy.compression.lossless else [HIDDEN_COLOUR]  # By a lossy encoder, from the pixels nearby.
    assert set(copy.removed_metadata) <= {*copy.credit, *filled}, copy.removed_metadata


def work(files, seed, number, unfinished):
    """Until the end or the first fault. The timer's signal ends the process, also from inside a decoder."""
    cap = psutil.Process().memory_info().vms + MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # libtiff complains there.
    while unfinished():
        data = case(files, seed, number.value)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            try_out(data)
        except Exception:
            print(traceback.format_exc(-4), flush=True)
            sys.exit(1)
        number.value += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="where to write the files that fail")
    arguments = parser.parse_args()
    context, files, faults = multiprocessing.get_context("fork"), samples(), 0
    number, deadline = context.RawValue("q", 0), time.monotonic() + arguments.seconds

    def unfinished():
        return time.monotonic() < deadline and number.value < arguments.files

    while unfinished():
        worker = context.Process(target=work, args=(files, arguments.seed, number, unfinished))
        worker.start()
        worker.join()
        if worker.exitcode:
            why = f"over {CPU_SECONDS} s" if worker.exitcode == -signal.SIGPROF else f"exit code {worker.exitcode}"
            print(f"File {number.value} of seed {arguments.seed} failed: {why}", flush=True)
            if arguments.keep:
                Path(arguments.keep, f"{arguments.seed}-{number.value}").write_bytes(
                    case(files, arguments.seed, number.value)
                )
            faults, number.value = faults + 1, number.value + 1
    print(f"{number.value} files, {faults} faults")
    return bool(faults) or not number.value


if __name__ == "__main__":
    sys.exit(main())
