"""JPEG's marker segments (ITU-T T.81, annex B)."""

import re
import struct

from photoveil.imaging.containers import OTHER, Block, Parts
from photoveil.imaging.formats import damaged, unsupported
from photoveil.imaging.limits import check_pixels

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _JFIF, _EXIF, _ICC, _ADOBE = 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
_TABLES = {0xC4, 0xCC, 0xDB, 0xDD}
_FRAMES = set(range(0xC0, 0xD0)) - _TABLES - {0xC8}
_READABLE_FRAMES = {0xC0, 0xC1, 0xC2, 0xC9, 0xCA}
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")  # Restart markers and stuffed bytes are part of a scan.
_ICC_NAME = b"ICC_PROFILE\0"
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


def _check_frame(marker: int, body: bytes) -> None:
    bits, height, width = struct.unpack_from(">BHH", body)
    check_pixels(width * height)
    if bits in (12, 16):
        raise unsupported(f"a {bits}-bit JPEG")
    if marker not in _READABLE_FRAMES:
        raise unsupported("a lossless or hierarchical JPEG")


def split(data: bytes) -> Parts:
    kept: list[bytes | memoryview] = [_START]
    blocks: list[Block] = []
    profile: list[bytes] = []
    position, marker, frames = 2, 0, 0
    while True:
        found = _MARKER.search(data, position)
        start = found.start() if found else len(data)
        if marker == _SCAN:
            kept.append(memoryview(data)[position:start])
        elif data[position:start].strip(b"\xff\0"):
            blocks.append((OTHER, b""))
        if not found or found[0] == _END:
            break
        marker, length = struct.unpack_from(">xBH", data, start)
        position = start + 2 + max(length, 2)
        body = data[start + 4 : position]
        frames += marker in _FRAMES
        if position > len(data) or found[0] == _START or frames > 1:
            raise damaged()
        if marker in _FRAMES:
            _check_frame(marker, body)
        if marker in _FRAMES or marker in _TABLES or marker == _SCAN:
            kept.append(data[start:position])
        elif marker == _JFIF and body.startswith(b"JFIF\0") and len(body) >= 14:
            kept.insert(1, _segment(_JFIF, body[:12] + b"\0\0"))
            blocks += [("thumbnail", b"")] if body[14:] else []
        elif marker == _ADOBE and body.startswith(b"Adobe") and len(body) >= 12:
            kept.append(_segment(_ADOBE, b"Adobe\0\x64\0\0\0\0" + body[11:12]))  # Says RGB, YCbCr or YCCK.
        elif marker == _ICC and body.startswith(_ICC_NAME):
            profile.append(body[len(_ICC_NAME) :])
        else:
            kind = next((kind for (at, name), kind in _KINDS.items() if at == marker and body.startswith(name)), OTHER)
            blocks.append((kind, body[6:] if kind == "exif" else body))
    if profile:
        blocks.append(("icc", b"".join(piece[2:] for piece in sorted(profile))))
    if not found:
        return Parts(b"".join(kept), blocks, missing_end=_END)
    return Parts(b"".join([*kept, _END]), [*blocks, ("trailer", data[found.end() :])])


def join(picture: bytes, profile: bytes | None, exif: bytes) -> bytes:
    segments = [_segment(_EXIF, b"Exif\0\0" + exif)] if exif else []
    if profile:
        pieces = [profile[start : start + _ICC_PIECE] for start in range(0, len(profile), _ICC_PIECE)]
        segments += [
            _segment(_ICC, _ICC_NAME + bytes([number, len(pieces)]) + piece) for number, piece in enumerate(pieces, 1)
        ]
    head = 20 if picture[3] == _JFIF else 2  # The JFIF segment must stay first.
    return b"".join([picture[:head], *segments, memoryview(picture)[head:]])
