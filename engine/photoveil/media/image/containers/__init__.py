"""Each format's envelope, taken apart without decoding a pixel.

For JPEG, PNG, WebP and GIF, `split` keeps only what is on an allow-list. The decoder gets that part alone, so that
damaged metadata cannot stop sound pixels, and what we have never heard of cannot reach the output.
"""

from collections.abc import Sequence
from dataclasses import dataclass

Block = tuple[str, bytes]
"""Metadata: `exif`, `xmp`, `iptc`, `icc`, `cicp` or `trailer` with its bytes, or else the word that users see."""

OTHER = "other metadata"
VIDEO_SIGNATURES = (b"ftypmp4", b"ftypiso", b"ftypqt  ")


@dataclass(frozen=True)
class Parts:
    picture: bytes
    """A file of the same format, for the decoder."""
    blocks: Sequence[Block]
    missing_end: bytes = b""
    """The end mark, if the file stopped without one. Only a decoder can tell whether pixels are missing too."""
    pixels: int = 0
    """Of one frame, where opening the picture already takes memory for them."""
    bits: int = 8
    lossless: bool = False
    full_chroma: bool = False


@dataclass(frozen=True)
class Patch:
    """A frame of an animation: a still file that replaces a rectangle of the frame before."""

    still: bytes
    corner: tuple[int, int]
    size: tuple[int, int]
    duration: float
