"""PNG's chunks, with those of animated PNG."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction

from photoveil.media.image.containers import OTHER, Block, Parts, Patch
from photoveil.media.image.formats import damaged
from photoveil.media.image.limits import check_size, check_unpacked, counted

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE, GREY_ALPHA, RGB_ALPHA = 0, 2, 3, 4, 6
_ESSENTIAL = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"}
_APPEARANCE = {b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"cICP": 4, b"pHYs": 9}  # With the only length that each can have.
_KINDS = {b"eXIf": "exif", b"tIME": "time", b"caBX": "content credentials", b"gdAT": "gain map"}
_KEYWORDS = {
    b"XML:com.adobe.xmp": "xmp",
    b"Raw profile type xmp": "xmp",
    b"Raw profile type exif": "exif",
    b"Raw profile type APP1": "exif",
    b"Raw profile type iptc": "iptc",
    b"Raw profile type 8bim": "iptc",
    b"Author": "author",
    b"Copyright": "copyright",
    b"Description": "caption",
    b"Creation Time": "time",
    b"date:create": "time",
    b"date:modify": "time",
    b"Software": "software",
    b"Source": "camera",
}
_LARGEST_INFLATED = 4_000_000
_MOST_RATIO = 1032  # Deflate's limit.


def chunk(name: bytes, body: bytes | memoryview) -> bytes:
    return b"".join([struct.pack(">I", len(body)), name, body, struct.pack(">I", zlib.crc32(body, zlib.crc32(name)))])


END = chunk(b"IEND", b"")


def chunks(data: bytes) -> Iterator[tuple[bytes, memoryview, int]]:
    """Each chunk's name, body and end."""
    position = len(SIGNATURE)
    while position + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, position)
        position += length + 12
        yield name, memoryview(data)[position - length - 4 : position - 4], position
        if name == b"IEND":
            return


def find(picture: bytes, name: bytes) -> bytes:
    return b"".join(body for found, body, _ in chunks(picture) if found == name)


def header(picture: bytes) -> tuple[int, int, int, int]:
    """Width, height, bits a sample and colour type."""
    return struct.unpack_from(">IIBB", picture, 16)


def _unpacked(name: bytes, text: bytes) -> bytes:
    """What follows a chunk's keyword."""
    if name == b"iTXt":
        compressed, text = text[0], text[2:].split(b"\0", 2)[2]
    else:
        compressed, text = (False, text) if name == b"tEXt" else (True, text[1:])
    return zlib.decompressobj().decompress(text, _LARGEST_INFLATED) if compressed else text


def _block(name: bytes, body: bytes) -> tuple[Block, int]:
    """With the bytes that unpacking it added."""
    if name not in (b"iCCP", b"iTXt", b"tEXt", b"zTXt"):
        return (_KINDS.get(name, OTHER), body), 0
    keyword, _, text = body.partition(b"\0")
    added = min(_MOST_RATIO * len(text), _LARGEST_INFLATED)  # A stream may break only at its very end.
    with suppress(zlib.error, ValueError, IndexError):
        text = _unpacked(name, text)
        added = max(len(text) - len(body), 0)
        if name == b"iCCP":
            return ("icc", text), added
        if keyword.startswith(b"Raw profile type"):  # ImageMagick's: a name, a length, then hex.
            _, length, *lines = text.split()
            text = bytes.fromhex(b"".join(lines)[: 2 * int(length)].decode())
        return (_KEYWORDS.get(keyword, "comments"), text), added
    return (OTHER, b""), added


def split(data: bytes) -> Parts:
    if data[12:16] != b"IHDR":
        raise damaged()
    width, height, bits, colour_type = header(data)
    check_size(width, height)
    kept = [SIGNATURE]
    blocks: list[Block] = []
    sound, growth = 0, 0  # The end of the last intact chunk, and what unpacking has added.
    for name, body, end in counted(chunks(data)):
        if name == b"IEND":
            if not any(whole[4:8] == b"IDAT" for whole in kept):
                raise damaged()
            return Parts(b"".join([*kept, END]), [*blocks, ("trailer", data[end:])], bits=bits, lossless=True)
        whole = chunk(name, body)
        intact = whole[-4:] == data[end - 4 : end]
        sound = end if intact else sound
        if name == b"PLTE" and colour_type != PALETTE:
            blocks.append((OTHER, b""))
        elif name in _ESSENTIAL or (intact and len(body) == _APPEARANCE.get(name)):
            if not intact:
                raise damaged()
            kept.append(whole)
            blocks += [("cicp", bytes(body))] if name == b"cICP" else []
        else:
            block, added = _block(name, bytes(body))
            check_unpacked(growth := growth + added)
            blocks.append(block)
    return Parts(b"".join(kept), [*blocks, ("trailer", data[sound:])], missing_end=END, bits=bits, lossless=True)


def insert(picture: bytes, extra: bytes) -> bytes:
    after_header = 33
    return b"".join([picture[:after_header], extra, memoryview(picture)[after_header:]])


def join(picture: bytes, profile: bytes | None, exif: bytes, xmp: bytes) -> bytes:
    extra = chunk(b"iCCP", b"ICC\0\0" + zlib.compress(profile)) if profile else b""
    extra += chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp) if xmp else b""
    return insert(picture, extra + (chunk(b"eXIf", exif) if exif else b""))


def animate(patches: Iterable[Patch], plays: int) -> bytes:
    """One animation from still PNGs of one colour type."""
    head: list[bytes] = []
    body: list[tuple[bytes, bytes]] = []
    frames = 0
    for frames, patch in enumerate(patches, 1):
        delay = Fraction(patch.duration / 1000).limit_denominator(max(1, int(65535 / max(patch.duration / 1000, 1))))
        control = struct.pack(">4IHHxx", *patch.size, *patch.corner, min(delay.numerator, 65535), delay.denominator)
        body.append((b"fcTL", control))
        body.append((b"IDAT" if frames == 1 else b"fdAT", find(patch.still, b"IDAT")))
        head = head or [SIGNATURE, chunk(b"IHDR", find(patch.still, b"IHDR"))]
    head.append(chunk(b"acTL", struct.pack(">II", frames, plays)))
    numbers = iter(range(len(body)))
    for name, content in body:
        head.append(chunk(name, content if name == b"IDAT" else struct.pack(">I", next(numbers)) + content))
    return b"".join([*head, END])
