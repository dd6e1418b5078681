"""Is the container whole? FFmpeg reads a cut-off or holed file as far as it can, and says nothing."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from photoveil.media.video import damaged

CUT_OFF = "cut off or incomplete"
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675


@dataclass(frozen=True)
class Box:
    """Of an MP4 and its kin."""

    kind: bytes
    start: int
    body: int
    end: int


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def boxes(file: BinaryIO, start: int, end: int) -> Iterator[Box]:
    """Those that begin in that range. The last may claim to end beyond it."""
    while start + 8 <= end:
        file.seek(start)
        header = file.read(16)
        size, body = int.from_bytes(header[:4]), start + 8
        if size == 1:
            size, body = int.from_bytes(header[8:]), start + 16
        if not any(header[:8]) or 0 < size < body - start:
            return
        yield Box(header[4:8], start, body, start + size if size else end)
        start = start + size if size else end


def inside(file: BinaryIO, box: Box, *path: bytes) -> list[Box]:
    """The boxes at that path of kinds under `box`; without a path, its children."""
    children = [child for child in boxes(file, box.body, box.end) if child.end <= box.end]
    if not path:
        return children
    found = [child for child in children if child.kind == path[0]]
    return [leaf for child in found for leaf in inside(file, child, *path[1:])] if path[1:] else found


def body_of(file: BinaryIO, box: Box) -> bytes:
    file.seek(box.body)
    return file.read(box.end - box.body)


def movie_box(file: BinaryIO) -> Box:
    """The index, which a camera writes last: a recording that was broken off has none."""
    size, movie = size_of(file), None
    for box in boxes(file, 0, size):
        if box.end > size and box.kind in (b"mdat", b"moov", b"moof"):
            raise damaged(CUT_OFF)
        movie = movie or (box if box.kind == b"moov" else None)
    if movie is None:
        raise damaged(CUT_OFF)
    return movie


def check_matroska(file: BinaryIO) -> None:
    """Steps over every block. A browser's recording gives no size for the segment or its clusters."""
    place, end = 0, size_of(file)
    while place < end:
        file.seek(place)
        header = file.read(12).ljust(12, b"\xff")
        name = 9 - header[0].bit_length()
        width = 9 - header[name].bit_length()
        if name > 4 or width > 8:
            raise damaged()
        kind, unknown = int.from_bytes(header[:name]), (1 << 7 * width) - 1
        size = int.from_bytes(header[name : name + width]) & unknown
        place += name + width
        if place + (0 if size == unknown else size) > end:
            raise damaged(CUT_OFF)
        if kind == _SEGMENT and size != unknown:
            end = place + size
        elif kind not in (_SEGMENT, _CLUSTER):
            place += size


def check_avi(file: BinaryIO) -> None:
    """Steps over every chunk. Past a gigabyte the file is a row of RIFFs."""
    place, size = 0, size_of(file)
    end = 0
    while place + 8 <= size:
        file.seek(place)
        kind, length = struct.unpack("<4sI", file.read(8))
        if kind != b"RIFF" and place + 8 > end:
            return
        if place + 8 + length > size:
            raise damaged(CUT_OFF)
        if kind == b"RIFF":
            end = place + 8 + length
        elif not all(32 <= letter < 127 for letter in kind):
            raise damaged()
        place += 12 if kind == b"RIFF" or (kind == b"LIST" and file.read(4) == b"movi") else 8 + length + length % 2
