"""What an MP4 or one of its kin says of itself. That needs no decoder, and often only its first bytes."""

import struct
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from photoveil.media.mp4_boxes import Mp4Box, boxes, size_of

_MOST_BOXES = 256
_UNKNOWN = (2**32 - 1, 2**64 - 1)
_CONTENT_IDENTIFIER = b"com.apple.quicktime.content.identifier"


def movie_seconds(file: BinaryIO) -> float:
    """0 if it does not say."""
    header = _start_of(file, _find(file, b"moov", b"mvhd"))
    with suppress(struct.error, ZeroDivisionError):
        scale, length = struct.unpack_from(">20xIQ" if header[:1] == b"\1" else ">12xII", header)
        return 0 if length in _UNKNOWN else float(length / scale)
    return 0


def content_identifier(file: BinaryIO) -> str | None:
    """What ties a Live Photo's film to its photo. `keys` numbers the names, and `ilst` has a value for each number."""
    for meta in (b"moov", b"meta"), (b"moov", b"udta", b"meta"):  # Apple writes the first, and FFmpeg the second
        if keys := _find(file, *meta, b"keys"):
            for number, key in enumerate(islice(boxes(file, keys.body + 8, keys.end), _MOST_BOXES), 1):
                if _start_of(file, key) == _CONTENT_IDENTIFIER:
                    value = _start_of(file, _find(file, *meta, b"ilst", number.to_bytes(4), b"data"))
                    return value[8:].decode(errors="replace").strip("\0 ").upper() or None
    return None


def _find(file: BinaryIO, *kinds: bytes) -> Mp4Box | None:
    box: Mp4Box | None = Mp4Box(b"", 0, 0, size_of(file))
    for kind in kinds:
        if box:
            has_version = box.kind == b"meta" and _start_of(file, box).startswith(bytes(4))  # in an MP4, not in a MOV
            children = islice(boxes(file, box.body + 4 * has_version, box.end), _MOST_BOXES)
            box = next((child for child in children if child.kind == kind), None)
    return box


def _start_of(file: BinaryIO, box: Mp4Box | None) -> bytes:
    if not box:
        return b""
    file.seek(box.body)
    return file.read(min(box.end - box.body, 128))
