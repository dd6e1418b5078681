"""How long an MP4 or one of its kin says that it is. That needs no decoder, and often only its first bytes."""

import struct
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from photoveil.media.mp4_boxes import boxes, size_of

_MOST_BOXES = 32
_UNKNOWN = (2**32 - 1, 2**64 - 1)


def movie_seconds(file: BinaryIO) -> float:
    """0 if it does not say."""
    start, end = 0, size_of(file)
    for kind in b"moov", b"mvhd":
        box = next((box for box in islice(boxes(file, start, end), _MOST_BOXES) if box.kind == kind), None)
        if not box:
            return 0
        start = box.body
    file.seek(start)
    header = file.read(32)
    with suppress(struct.error, ZeroDivisionError):
        scale, length = struct.unpack_from(">20xIQ" if header[:1] == b"\1" else ">12xII", header)
        return 0 if length in _UNKNOWN else float(length / scale)
    return 0
