"""JPEG's marker segments (ITU-T T.81, annex B)."""

import itertools
import re
import struct
from collections.abc import Iterator

from photoveil.media.image.containers import OTHER, VIDEO_SIGNATURES, Block, Parts
from photoveil.media.image.formats import damaged, unsupported
from photoveil.media.image.limits import check_scans, check_size, counted

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _JFIF, _EXIF, _ICC, _ADOBE = 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
_TABLES = {0xC4, 0xCC, 0xDB, 0xDD}
_FRAMES = set(range(0xC0, 0xD0)) - _TABLES - {0xC8}
_READABLE_FRAMES = {0xC0, 0xC1, 0xC2, 0xC9, 0xCA}
_PROGRESSIVE_FRAMES = {0xC2, 0xCA}
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")  # Restart markers and stuffed bytes are part of a scan.
EMBEDDED_VIDEO = re.compile(b"|".join(VIDEO_SIGNATURES))
_ICC_NAME = b"ICC_PROFILE\0"
_XMP_NAME = b"http://ns.adobe.com/xap/1.0/\0"
_ICC_PIECE = 65519

_KINDS = {
    (_JFIF, b"JFXX\0"): "thumbnail",
    (_EXIF, b"Exif\0"): "exif",
    (_EXIF, b"http://ns.adobe.com/"): "xmp",
    (_ICC, b"MPF\0"): "second image",
    (0xEB, b"JP"): "content credentials",
    (0xED, b"Photoshop"): "iptc",
    (0xFE, b""): "comments",
}


def _segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _frame_pixels(marker: int, body: bytes) -> int:
    """Refuses a frame that we cannot read."""
    bits, height, width = struct.unpack_from(">BHH", body)
    check_size(width, height)
    if bits in (12, 16):
        raise unsupported(f"a {bits}-bit JPEG")
    if marker not in _READABLE_FRAMES:
        raise unsupported("a lossless or hierarchical JPEG")
    return width * height


def _segments(data: bytes) -> Iterator[tuple[int, bytes, memoryview]]:
    """From the start marker on: each marker, its body, and the bytes from there to the next marker.

    The last is the end marker, with all that follows it, unless the file breaks off first.
    """
    view, marker, body, position = memoryview(data), _START[1], b"", 2
    while found := _MARKER.search(data, position):
        yield marker, body, view[position : found.start()]
        marker, position = found[0][1], found.end()
        if found[0] == _END:
            body = b""
            break
        end = position + max(int.from_bytes(data[position : position + 2]), 2)
        if end > len(data) or found[0] == _START:
            return
        body, position = data[position + 2 : end], end
    yield marker, body, view[position:]


def _finished_by(scan: bytes, progressive: bool) -> set[tuple[int, int]]:
    """The components and coefficients whose last bit is in this scan."""
    first, last, bits = scan[-3:] if progressive else (0, 63, 0)
    return set() if bits & 15 else set(itertools.product(scan[1:-3:2], range(first, last + 1)))


def _block(marker: int, body: bytes) -> Block:
    kind = next((kind for (at, name), kind in _KINDS.items() if at == marker and body.startswith(name)), OTHER)
    return kind, body[6:] if kind == "exif" else body.removeprefix(_XMP_NAME)


def _closing(segments: Iterator[tuple[int, bytes, memoryview]], scans: int) -> list[Block] | None:
    """What follows the last scan. None unless it is a run of segments up to an end marker, as no video is."""
    blocks: list[Block] = []
    for marker, body, after in segments:
        if marker == _END[1]:
            return [*blocks, ("trailer", bytes(after))]
        check_scans(scans := scans + (marker == _SCAN))
        if marker != _SCAN and bytes(after).strip(b"\xff\0"):
            break
        blocks.append(_block(marker, body))
    return None


def split(data: bytes) -> Parts:
    """With `missing_end`, the last scan may run on into the trailer, which is the last block."""
    jfif = b""
    kept: list[bytes | memoryview] = []
    blocks: list[Block] = []
    profile: list[bytes] = []
    segments = counted(_segments(data))
    frame, pixels, scans, position = 0, 0, 0, -2  # The start marker has no length field.
    unfinished: set[tuple[int, int]] = set()
    for marker, body, after in segments:
        position += 4 + len(body) + len(after)
        if marker == _END[1]:
            closing: list[Block] | None = [("trailer", bytes(after))]
            break
        if marker in _FRAMES:
            if frame:
                raise damaged()
            frame, pixels = marker, _frame_pixels(marker, body)
            unfinished = set(itertools.product(body[6::3], range(64)))
        if marker in _FRAMES or marker in _TABLES or marker == _SCAN:
            kept.append(_segment(marker, body))
        elif marker == _JFIF and body.startswith(b"JFIF\0") and len(body) >= 14:
            jfif = jfif or _segment(_JFIF, body[:12] + b"\0\0")
            blocks += [("thumbnail", b"")] if body[14:] else []
        elif marker == _ADOBE and body.startswith(b"Adobe") and len(body) >= 12:
            kept.append(_segment(_ADOBE, b"Adobe\0\x64\0\0\0\0" + body[11:12]))  # Says RGB, YCbCr or YCCK.
        elif marker == _ICC and body.startswith(_ICC_NAME):
            profile.append(body[len(_ICC_NAME) :])
        elif marker != _START[1]:
            blocks.append(_block(marker, body))
        if marker != _SCAN:
            blocks += [(OTHER, b"")] if bytes(after).strip(b"\xff\0") else []
            continue
        check_scans(scans := scans + 1)
        kept.append(after)
        unfinished -= _finished_by(body, frame in _PROGRESSIVE_FRAMES)
        if not unfinished:
            # The first marker in a video may happen to be an end marker.
            closing = None if EMBEDDED_VIDEO.search(after) else _closing(segments, scans)
            break
    else:
        raise damaged()
    if profile:
        blocks.append(("icc", b"".join(piece[2:] for piece in sorted(profile))))
    if closing is None:
        return Parts(b"".join([_START, jfif, *kept]), [*blocks, ("trailer", data[position:])], _END, pixels)
    return Parts(b"".join([_START, jfif, *kept, _END]), blocks + closing)


def join(picture: bytes, profile: bytes | None, exif: bytes, xmp: bytes) -> bytes:
    segments = [_segment(_EXIF, b"Exif\0\0" + exif)] if exif else []
    segments += [_segment(_EXIF, _XMP_NAME + xmp)] if xmp else []
    if profile:
        pieces = [profile[start : start + _ICC_PIECE] for start in range(0, len(profile), _ICC_PIECE)]
        segments += [
            _segment(_ICC, _ICC_NAME + bytes([number, len(pieces)]) + piece) for number, piece in enumerate(pieces, 1)
        ]
    head = 20 if picture[3] == _JFIF else 2  # The JFIF segment must stay first.
    return b"".join([picture[:head], *segments, memoryview(picture)[head:]])
