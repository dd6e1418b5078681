"""WebP's RIFF chunks (RFC 9649)."""

import struct
from collections.abc import Iterable, Iterator

from photoveil.media.image.containers import OTHER, Block, Parts, Patch
from photoveil.media.image.formats import damaged
from photoveil.media.image.limits import check_parts, check_pixels, check_size, counted

_PIXELS = {b"ALPH", b"VP8 ", b"VP8L"}
_KINDS = {b"EXIF": "exif", b"XMP ": "xmp", b"ICCP": "icc", b"C2PA": "content credentials"}
_HAS_PROFILE, _HAS_ALPHA, _HAS_EXIF, _HAS_XMP, _ANIMATED = 0x20, 0x10, 0x08, 0x04, 0x02
_NO_BLENDING = b"\x02"
_VP8_START = b"\x9d\x01\x2a"


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        name, length = struct.unpack_from("<4sI", data, position)
        body = data[position + 8 : position + 8 + length]
        if len(body) < length and name not in _KINDS:
            raise damaged()
        yield name, body
        position += 8 + length + length % 2


def _file(*chunks: bytes) -> bytes:
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))


def _three_bytes(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _extended(flags: int, size: tuple[int, int]) -> bytes:
    return _chunk(b"VP8X", struct.pack("<I", flags) + _three_bytes(size[0] - 1, size[1] - 1))


def _pixels(chunks: bytes) -> bytes:
    return b"".join(_chunk(name, body) for name, body in _chunks(chunks) if name in _PIXELS)


def _canvas(data: bytes) -> tuple[int, tuple[int, int]]:
    """The flags and the size, from whichever of the three headers comes first."""
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        return data[20] & (_HAS_ALPHA | _ANIMATED), (width, height)
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return _HAS_ALPHA * (bits >> 28 & 1), ((bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1)
    start_code, width, height = struct.unpack_from("<3sHH", data, 23)
    if start_code != _VP8_START:
        raise damaged()
    return 0, (width & 0x3FFF, height & 0x3FFF)


def split(data: bytes) -> Parts:
    flags, size = _canvas(data)
    check_size(*size)
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data) + 1:  # Some writers leave out the last byte of padding.
        raise damaged()
    kept = [_extended(flags, size)] if data[12:16] == b"VP8X" else []
    blocks: list[Block] = [("trailer", data[end:])]
    lossless, frames, inner = True, 0, 0
    for name, body in counted(_chunks(data[12:end])):
        if name == b"ANMF":
            check_pixels(size[0] * size[1] * (frames := frames + 1), frames)
            check_parts(inner := inner + sum(1 for _ in counted(_chunks(body[16:]))))
            body = body[:16] + _pixels(body[16:])
        if name in _PIXELS or name in (b"ANIM", b"ANMF"):
            kept.append(_chunk(name, body))
            lossless &= name in (b"ANIM", b"VP8L") or (name == b"ANMF" and body[16:20] == b"VP8L")
        elif name != b"VP8X":
            blocks.append((_KINDS.get(name, OTHER), body))
    return Parts(_file(*kept), blocks, pixels=size[0] * size[1], lossless=lossless)


def join(picture: bytes, profile: bytes | None, exif: bytes, xmp: bytes) -> bytes:
    if not (profile or exif or xmp):
        return picture
    flags, size = _canvas(picture)
    return _file(
        _extended(flags | _HAS_PROFILE * bool(profile) | _HAS_EXIF * bool(exif) | _HAS_XMP * bool(xmp), size),
        _chunk(b"ICCP", profile) if profile else b"",
        picture[30 if picture[12:16] == b"VP8X" else 12 :],
        _chunk(b"EXIF", exif) if exif else b"",
        _chunk(b"XMP ", xmp) if xmp else b"",
    )


def animate(patches: Iterable[Patch], plays: int) -> bytes:
    """One animation from still WebPs whose corners are on even pixels."""
    frames: list[bytes] = []
    flags, canvas = _ANIMATED, (0, 0)
    for patch in patches:
        (x, y), (width, height) = patch.corner, patch.size
        flags |= _canvas(patch.still)[0]
        canvas = canvas if frames else patch.size
        place = _three_bytes(x // 2, y // 2, width - 1, height - 1, min(round(patch.duration), 2**24 - 1))
        frames.append(_chunk(b"ANMF", place + _NO_BLENDING + _pixels(patch.still[12:])))
    return _file(_extended(flags, canvas), _chunk(b"ANIM", struct.pack("<IH", 0, min(plays, 65535))), *frames)
