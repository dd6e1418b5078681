"""What a file says besides its pixels: named for the report, with the few things that may stay picked out."""

import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from xml.etree import ElementTree

from PIL import ExifTags, Image

from photoveil.media.image.containers import OTHER, VIDEO_SIGNATURES, Block, directories
from photoveil.media.image.limits import MAX_PARTS
from photoveil.media.image.metadata import spheres

# Pillow warns of each damaged EXIF tag that it skips. We drop them all anyway.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")

HIDDEN_COLOUR = "colour under transparent pixels"
PROFILE_DETAILS = "colour profile details"

_WORDS = (
    *("location", "camera", "time", "author", "copyright", "caption", "people", "keywords", "comments", "software"),
    *("maker notes", "content credentials", "thumbnail", "second image", "layers", "gain map", "depth map", "video"),
    *("trailing bytes", HIDDEN_COLOUR, PROFILE_DETAILS, OTHER),
)
_LOSSES = {
    "gain map": "The HDR gain map was removed, so highlights look less bright on an HDR screen.",
    "depth map": "The depth map was removed, so portrait effects can no longer be changed.",
    "video": "The motion photo's video was removed.",
    "layers": "The layers were flattened.",
}

Tag = ExifTags.Base
_CREDIT_TAGS = {"author": Tag.Artist, "copyright": Tag.Copyright, "caption": Tag.ImageDescription}
_CREDIT_ELEMENTS = {"author": "creator", "copyright": "rights", "caption": "description"}
_LONGEST_CREDIT = 5000  # Characters: three such fields fit a JPEG segment.

# These match the names of EXIF tags and of XMP properties alike.
_NAMES = {
    "location": r"GPS|^(City|State|Country|Location|Sublocation)",
    "camera": r"^(Make|Model)$|Lens|Serial",
    "time": r"Date|Time(Original|Digitized)|OffsetTime",
    "author": r"^(Artist|creator|Credit|XPAuthor|CameraOwnerName)$",
    "copyright": r"^(Copyright|rights)$",
    "caption": r"^(ImageDescription|description)$",
    "people": r"PersonInImage|Region(s|Info)",
    "keywords": r"Keywords|^subject$",
    "comments": r"Comment",
    "software": r"Software|CreatorTool|HostComputer|^History$",
    "maker notes": r"MakerNote",
    "thumbnail": r"^Thumbnails$",
}
_IPTC = {25: "keywords", 55: "time", 80: "author", 90: "location", 92: "location", 101: "location"}
_IPTC |= {110: "author", 116: "copyright", 120: "caption"}
_EMBEDDED = {  # Plain bytes, which are found in a video many times as fast as a pattern is.
    "gain map": (b"hdrgm:", b"HDRGainMap", b"hdrgainmap", b"iso:ts:21496"),
    "depth map": (b"GDepth:", b"depthData:", b"DepthMap", b'Semantic="Depth'),
    "video": VIDEO_SIGNATURES,
}
# What any TIFF needs to lay out its pixels, and what we write ourselves.
_LAYOUT_TAGS = {*range(254, 267), 273, 274, *range(277, 285), 292, 293, 296, 297, 317, 320, *range(322, 326)}
_LAYOUT_TAGS |= {338, 339, 347, 529, 530, 531, 532, Tag.InterColorProfile, Tag.ExifOffset, Tag.XMLPacket}


@dataclass(frozen=True)
class Metadata:
    orientation: int
    adobe_rgb: bool
    """Cameras set to Adobe RGB say so in EXIF, and embed no profile."""
    credit: Mapping[str, str]
    sphere: bytes
    """A panorama's XMP, written afresh; empty for any other photo."""
    words: frozenset[str]


def _words(names: Iterable[str]) -> Iterator[Block]:
    for name in set(names):
        yield next((word for word, pattern in _NAMES.items() if re.search(pattern, name)), OTHER), b""


def _exif_blocks(exif: Image.Exif) -> Iterator[Block]:
    yield "orientation", str(exif.get(Tag.Orientation)).encode()
    for word, tag in _CREDIT_TAGS.items():
        if isinstance(text := exif.get(tag), str):
            yield word, text.encode("latin-1")  # Undoes Pillow's reading: the bytes are often UTF-8.
    yield from _words(ExifTags.TAGS.get(tag, "") for tag in exif.keys() - _LAYOUT_TAGS)
    details = exif.get_ifd(ExifTags.IFD.Exif)
    yield from _words(ExifTags.TAGS.get(tag, "") for tag in details)
    if Tag.JpegIFOffset in exif.get_ifd(ExifTags.IFD.IFD1):
        yield "thumbnail", b""
    if ExifTags.IFD.Interop in details and exif.get_ifd(ExifTags.IFD.Interop).get(1) == "R03":
        yield "adobe rgb", b""


def _xmp_blocks(xmp: bytes) -> Iterator[Block]:
    yield "sphere", (sphere := spheres.fresh_xmp(xmp))
    if xmp == sphere:
        return
    yield OTHER, b""
    names = itertools.islice(re.finditer(rb"[<\s]\w{1,32}:(\w{1,64})[\s=>]", xmp), MAX_PARTS)
    yield from _words(name[1].decode() for name in names)
    yield from _embedded_blocks(xmp)
    end = b"</rdf:RDF>"
    if b"<dc:" in xmp and end in xmp:
        start, end = (b"<x:xmpmeta", b"</x:xmpmeta>") if b"<x:xmpmeta" in xmp else (b"<rdf:RDF", end)
        root = ElementTree.fromstring(xmp[xmp.find(start) : xmp.rfind(end) + len(end)])
        for word, name in _CREDIT_ELEMENTS.items():
            if (element := root.find(f".//{{http://purl.org/dc/elements/1.1/}}{name}")) is not None:
                texts = [text.strip() for text in element.itertext() if text.strip()]
                # Several authors are a list; several captions are translations.
                yield word, "; ".join(texts if word == "author" else texts[:1]).encode()


def _iptc_blocks(resources: bytes) -> Iterator[Block]:
    yield OTHER, b""
    if re.search(rb"8BIM\x04[\x09\x0c]", resources):
        yield "thumbnail", b""
    position = max(resources.find(b"\x1c", max(resources.find(b"8BIM\x04\x04"), 0)), 0)
    while field := re.match(rb"\x1c(.)(.)(..)", resources[position : position + 5], re.DOTALL):
        start, position = position + 5, position + 5 + int.from_bytes(field[3])
        if field[1] == b"\x02" and field[2][0] in _IPTC:
            yield _IPTC[field[2][0]], resources[start:position]


def _embedded_blocks(data: bytes) -> Iterator[Block]:
    return ((word, b"") for word, signs in _EMBEDDED.items() if any(sign in data for sign in signs))


def _unpack(kind: str, data: bytes) -> Iterator[Block]:
    if kind == "exif":
        exif = Image.Exif()
        exif.load(data)
        yield from _exif_blocks(exif)
    elif kind == "xmp":
        yield from _xmp_blocks(data)
    elif kind == "iptc":
        yield from _iptc_blocks(data)
    elif kind == "trailer":
        if data:
            plain = "second image" if data.lstrip(b"\0").startswith(b"\xff\xd8\xff") else "trailing bytes"
            yield from list(_embedded_blocks(data)) or [(plain, b"")]
    else:
        yield kind, data


def _text(data: bytes) -> str:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode("latin-1")  # What EXIF, IPTC and PNG held before UTF-8.
    # Cameras leave old memory behind the terminator.
    return text.partition("\0")[0].strip()[:_LONGEST_CREDIT]


def read(blocks: Iterable[Block], tiff_tags: Image.Exif | None = None) -> Metadata:
    # XMP goes first because the first value counts, and XMP is what editors keep up to date.
    distinct = sorted(dict.fromkeys(blocks), key=lambda block: block[0] != "xmp")
    directories.check(*(data for kind, data in distinct if kind == "exif"))
    readers = [_unpack(*block) for block in distinct]
    found: dict[str, bytes] = {}
    for reader in readers if tiff_tags is None else [*readers, _exif_blocks(tiff_tags)]:
        try:
            for word, value in itertools.islice(reader, MAX_PARTS):
                found[word] = found.get(word) or (value if value.strip(b" \0") else b"")
        except MemoryError:
            raise
        except Exception:  # Damaged metadata makes its parsers raise anything. What was read until then counts.
            found[OTHER] = b""
    orientation = re.fullmatch(rb"[1-8]", found.get("orientation", b""))
    return Metadata(
        orientation=int(orientation[0]) if orientation else 1,
        adobe_rgb="adobe rgb" in found,
        credit={word: text for word in _CREDIT_TAGS if (text := _text(found.get(word, b"")))},
        sphere=found.get("sphere", b""),
        words=frozenset(found).intersection(_WORDS),
    )


def listed(words: Iterable[str]) -> tuple[str, ...]:
    """In the report's order: the most personal first."""
    return tuple(sorted(set(words), key=_WORDS.index))


def losses(words: Iterable[str]) -> tuple[str, ...]:
    """Warnings about what was removed although people could see it."""
    return tuple(_LOSSES[word] for word in listed(words) if word in _LOSSES)


def credit_tags(credit: Mapping[str, str]) -> dict[int, bytes]:
    return {_CREDIT_TAGS[word]: text.encode() for word, text in credit.items()}


def fresh_exif(credit: Mapping[str, str], orientation: int = 1) -> bytes:
    """A new EXIF block with nothing else in it; empty if there is nothing to say."""
    exif = Image.Exif()
    exif.update(credit_tags(credit))
    if orientation != 1:
        exif[Tag.Orientation] = orientation
    return exif.tobytes().removeprefix(b"Exif\0\0") if exif else b""
