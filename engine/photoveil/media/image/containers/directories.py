"""Limits the tag directories of a TIFF or of EXIF before Pillow reads them: it copies all that a tag points to."""

import re
from collections.abc import Iterator
from typing import Literal

from photoveil.media.image.limits import check_parts, check_unpacked

_TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8}
_POINTERS = (34665, 34853, 40965)  # To the directories of EXIF, GPS and interoperability.


def _directories(data: bytes) -> Iterator[tuple[int, int]]:
    """Each one's number of tags, and the bytes that they name. Whatever is damaged is left for the reader to find."""
    order: Literal["little", "big"] = "little" if data.startswith(b"II") else "big"
    head, word = (8, 8) if b"+" in data[2:4] else (2, 4)  # BigTIFF's numbers are wider.
    entry = 4 + 2 * word

    def number(at: int, size: int) -> int:
        return int.from_bytes(data[at : at + size], order)

    waiting, seen = [number(word, word)], {0}
    while waiting:
        if (start := waiting.pop()) in seen:
            continue
        seen.add(start)
        count, named = min(number(start, head), max(len(data) - start - head, 0) // entry), 0
        check_parts(count)
        end = start + head + count * entry
        for at in range(start + head, end, entry):
            size = _TYPE_SIZES.get(number(at + 2, 2), 0)
            length = size * number(at + 4, word)
            place = number(at + 4 + word, word) if length > word else at + 4 + word
            named += length if place + length <= len(data) else 0
            waiting += [number(place, size)] if number(at, 2) in _POINTERS else []
        waiting.append(number(end, word))
        yield count, named


def check(*files: bytes) -> None:
    """Of one photo: a TIFF, or its blocks of EXIF."""
    tags, growth = 0, -sum(map(len, files))
    for data in files:
        for count, named in _directories(re.sub(rb"\A(Exif\0\0)+", b"", data)):
            check_parts(tags := tags + count + 1)
            check_unpacked(growth := growth + named)
