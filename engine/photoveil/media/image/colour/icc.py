"""Writes ICC profiles (ICC.1:2022) that hold colour numbers and nothing else."""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

Chromaticities = tuple[float, ...]
"""x and y of white, red, green and blue."""

_D50 = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_COLOUR_TAGS = b"wtpt chad rXYZ gXYZ bXYZ rTRC gTRC bTRC kTRC A2B0 A2B1 A2B2 B2A0 B2A1 B2A2 gamt cicp".split()


def _numbers(values: Sequence[float] | np.ndarray) -> bytes:
    return np.round(np.ravel(values) * 65536).astype(">i4").tobytes()


def _text(text: str) -> bytes:
    return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", 2 * len(text), 28) + text.encode("utf-16-be")


def _assemble(kind: bytes, tags: Mapping[bytes, bytes]) -> bytes:
    """`kind` is the header's version, class, colour space and connection space."""
    start = 132 + 12 * len(tags)
    table, body = b"", b""
    offsets: dict[bytes, int] = {}
    for name, value in tags.items():
        if value not in offsets:
            offsets[value] = start + len(body)
            body += value + b"\0" * (-len(value) % 4)
        table += struct.pack(">4sII", name, offsets[value], len(value))
    head = struct.pack(
        ">I4x16s3H6x4s28x12s48xI", start + len(body), kind, 2000, 1, 1, b"acsp", _numbers(_D50), len(tags)
    )
    return head + table + body


def power_curve(gamma: float, *linear_foot: float) -> bytes:
    """`linear_foot` is a, b, c and d of the parametric curve of type 3."""
    return struct.pack(">4s4xH2x", b"para", 3 if linear_foot else 0) + _numbers([gamma, *linear_foot])


def build(name: str, chromaticities: Chromaticities, curve: bytes) -> bytes:
    x, y = np.reshape(chromaticities, (4, 2)).T
    points = np.stack([x, y, 1 - x - y])
    white, primaries = points[:, 0] / y[0], points[:, 1:]
    adapt = np.linalg.inv(_BRADFORD) @ np.diag((_BRADFORD @ _D50) / (_BRADFORD @ white)) @ _BRADFORD
    matrix = adapt @ (primaries * np.linalg.solve(primaries, white))
    tags = {b"desc": _text(name), b"cprt": _text("CC0"), b"chad": b"sf32\0\0\0\0" + _numbers(adapt)}
    for tag, colour in zip((b"wtpt", b"rXYZ", b"gXYZ", b"bXYZ"), (_D50, *matrix.T), strict=True):
        tags[tag] = b"XYZ \0\0\0\0" + _numbers(colour)
    return _assemble(b"\x04\x30\0\0mntrRGB XYZ ", tags | dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve))


def strip(profile: bytes) -> bytes:
    """The same colours, without names, serial numbers, dates, calibration data or private tags."""
    if profile[8] >= 4:
        tags = {b"desc": _text("Custom"), b"cprt": _text("-")}
    else:
        tags = {b"desc": struct.pack(">4s4xI7s78x", b"desc", 7, b"Custom"), b"cprt": b"text\0\0\0\0-\0"}
    table = profile[132 : 132 + 12 * int.from_bytes(profile[128:132])]
    places = {name: place for name, *place in struct.iter_unpack(">4sII", table) if name in _COLOUR_TAGS}
    tags |= {name: profile[start : start + length] for name, (start, length) in places.items()}
    return _assemble(profile[8:24], tags)
