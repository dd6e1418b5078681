"""Where the pixels end in a JPEG that has no end marker. It is found by decoding ever shorter parts."""

import hashlib
import io
from bisect import bisect_left
from dataclasses import replace

from PIL.JpegImagePlugin import JpegImageFile

from photoveil.media.image.containers import Parts, jpeg
from photoveil.media.image.formats import damaged

# Two continuations that differ from their first bit. They hold each restart marker, in case the decoder needs one.
_CONTINUATIONS = [
    b"".join(noise + bytes([0xFF, marker]) for marker in range(0xD0, 0xD8)) + noise + b"\xff\xd9"
    for noise in (b"\xb5" + hashlib.shake_128().digest(64).replace(b"\xff", b"\x7f"), bytes(64))
]
_LIKELY_TRAILERS = (2, 4096)


def _pixels(picture: bytes) -> bytes:
    return hashlib.sha1(JpegImageFile(io.BytesIO(picture)).tobytes(), usedforsecurity=False).digest()


def ended(parts: Parts) -> Parts:
    """With the end marker in its place, and what followed the pixels as the trailer, which is the last block."""
    picture = parts.picture
    whole = _pixels(picture + parts.missing_end)

    def suffices(length: int) -> bool:
        """Whether the picture is whole, whatever follows these bytes."""
        return all(_pixels(picture[:length].rstrip(b"\xff") + continuation) == whole for continuation in _CONTINUATIONS)

    if not suffices(len(picture)):
        raise damaged()
    scan = picture.rindex(b"\xff\xda")
    start = scan + 2 + int.from_bytes(picture[scan + 2 : scan + 4])
    guesses = (len(picture) - trailer for trailer in _LIKELY_TRAILERS)
    start = next((guess for guess in guesses if guess > start and not suffices(guess)), start)
    end = bisect_left(range(len(picture)), True, start, key=suffices)
    if jpeg.EMBEDDED_VIDEO.search(picture, scan, end):  # Pixels were missing, and the decoder took the video for them.
        raise damaged()
    *blocks, (_, rest) = parts.blocks
    trailer = (picture[end:] + rest).removeprefix(b"\xff" if rest == b"" else b"")  # Half an end marker is no trailer.
    return replace(
        parts, picture=picture[:end] + parts.missing_end, blocks=[*blocks, ("trailer", trailer)], missing_end=b""
    )
