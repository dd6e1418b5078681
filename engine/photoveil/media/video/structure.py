"""Is the container whole? FFmpeg reads a file that is cut off or has holes as far as it can, and says nothing."""

import struct
from typing import BinaryIO

from photoveil.media.mp4_boxes import Mp4Box, boxes, size_of
from photoveil.media.video import damaged

CUT_OFF = "cut off or incomplete"
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675


def movie_box(file: BinaryIO) -> Mp4Box:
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
