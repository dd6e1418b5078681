"""The nested boxes of which an MP4, MOV, HEIC or AVIF is made (ISO/IEC 14496-12)."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple


class Mp4Box(NamedTuple):
    """Its four letters, and where in the file its header starts, its body starts, and it ends."""

    kind: bytes
    start: int
    body: int
    end: int


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def boxes(file: BinaryIO, start: int, end: int) -> Iterator[Mp4Box]:
    """Those that begin in that range. The last may claim to end beyond it."""
    while start + 8 <= end:
        file.seek(start)
        header = file.read(16)
        size, body = int.from_bytes(header[:4]), start + 8
        if size == 1:
            size, body = int.from_bytes(header[8:]), start + 16
        if not any(header[:8]) or 0 < size < body - start or body > end:
            return
        yield Mp4Box(header[4:8], start, body, start + size if size else end)
        start = start + size if size else end


def inside(file: BinaryIO, box: Mp4Box, *path: bytes) -> list[Mp4Box]:
    """The boxes at that path of kinds under `box`; without a path, its children."""
    children = [child for child in boxes(file, box.body, box.end) if child.end <= box.end]
    if not path:
        return children
    found = [child for child in children if child.kind == path[0]]
    return [leaf for child in found for leaf in inside(file, child, *path[1:])] if path[1:] else found


def body_of(file: BinaryIO, box: Mp4Box) -> bytes:
    file.seek(box.body)
    return file.read(box.end - box.body)


def pack_box(kind: bytes, *body: bytes) -> bytes:
    return b"".join([struct.pack(">I4s", 8 + sum(map(len, body)), kind), *body])
