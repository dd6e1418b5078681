"""What tells one photo from another, and what its owner has tagged it with. No pixel is decoded."""

import hashlib
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree import ElementTree

from photoveil.errors import PhotoveilError
from photoveil.media.image.containers import Block, gif, heif, heif_index, heif_items, jpeg, png, webp
from photoveil.media.image.formats import identify

_DAMAGE = (PhotoveilError, struct.error, LookupError, ValueError, ElementTree.ParseError)
_SPLITTERS = {"jpeg": jpeg.split, "png": png.split, "webp": webp.split, "gif": gif.split}
_ORIENTATION, _RATING, _EXIF_DIRECTORY, _MAKER_NOTE, _WINDOWS_KEYWORDS = 0x112, 0x4746, 0x8769, 0x927C, 0x9C9E
_APPLE, _APPLE_HEADER_BYTES, _CONTENT_IDENTIFIER = b"Apple iOS\0", 14, 0x11
_WIDTHS = {3: 2, 4: 4, 13: 4}
"""In bytes, of TIFF's types of whole number. The other types that are read here are bytes or text."""
_XMP = "{http://ns.adobe.com/xap/1.0/}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"


@dataclass(frozen=True)
class Identity:
    picture: str | None = None
    """A digest that no tag changes. None for a damaged file."""
    live_id: str | None = None
    """Apple's content identifier, which a Live Photo shares with its film."""


@dataclass
class Tags:
    """What a photo manager adds to a file."""

    keywords: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)
    """The rating, the colour label, the title and the caption, by their names in XMP."""

    def as_sidecar(self) -> bytes:
        root = ElementTree.Element("{adobe:ns:meta/}xmpmeta")
        about = _nested(root, f"{_RDF}RDF", f"{_RDF}Description")
        about.set(f"{_RDF}about", "")
        for name, value in self.values.items():
            element = _nested(about, name, *[f"{_RDF}Alt", f"{_RDF}li"] * name.startswith(_DC))
            element.text = value
            if name.startswith(_DC):
                element.set("xml:lang", "x-default")
        if self.keywords:
            bag = _nested(about, f"{_DC}subject", f"{_RDF}Bag")
            for keyword in self.keywords:
                _nested(bag, f"{_RDF}li").text = keyword
        for prefix, name in ("x", "{adobe:ns:meta/}"), ("xmp", _XMP):
            ElementTree.register_namespace(prefix, name[1:-1])
        return bytes(ElementTree.tostring(root, "utf-8"))


def identity_of(data: bytes) -> Identity:
    try:
        picture, blocks = _split(data)
    except _DAMAGE:
        return Identity()
    exif = _exif(blocks)
    hasher = hashlib.sha256(picture)
    hasher.update(repr([block for block in blocks if block[0] == "icc"]).encode())
    hasher.update(repr(exif.get(_ORIENTATION, 1)).encode())
    note, live_id = exif.get(_MAKER_NOTE), None
    if isinstance(note, bytes) and note.startswith(_APPLE):
        live_id = _directory(note, _APPLE_HEADER_BYTES, note[_APPLE_HEADER_BYTES - 2 :]).get(_CONTENT_IDENTIFIER)
    return Identity(hasher.hexdigest(), (isinstance(live_id, bytes) and _text(live_id).upper()) or None)


def tags_of(versions: Iterable[bytes]) -> Tags:
    """Of several versions of one photo, oldest first. Keywords add up, and of other values the latest counts."""
    keywords: list[str] = []
    values: dict[str, str] = {}
    for data in versions:
        with suppress(*_DAMAGE):
            blocks = _split(data)[1]
            exif = _exif(blocks)
            if _RATING in exif:
                values[f"{_XMP}Rating"] = str(exif[_RATING])
            if isinstance(listed := exif.get(_WINDOWS_KEYWORDS), bytes):
                keywords += _text(listed, "utf-16-le").split(";")
            for kind, block in blocks:
                keywords += _iptc_keywords(block) if kind == "iptc" else ()
                if kind == "xmp" and (packet := re.search(rb"<(x:xmpmeta|rdf:RDF).*</\1>", block, re.DOTALL)):
                    root = ElementTree.fromstring(packet[0])
                    keywords += _texts(root, f"{_DC}subject")
                    for name in f"{_XMP}Rating", f"{_XMP}Label", f"{_DC}title", f"{_DC}description":
                        if text := next(_texts(root, name), None):
                            values[name] = text
    return Tags(list(dict.fromkeys(filter(None, keywords))), values)


def _split(data: bytes) -> tuple[bytes, list[Block]]:
    """The file without its metadata, and that metadata. A TIFF or a BMP stays whole."""
    format = identify(data)
    if format in _SPLITTERS:
        parts = _SPLITTERS[format](data)
        return parts.picture, list(parts.blocks)
    if format not in ("heic", "avif"):
        return data, [("exif", data)] * (format == "tiff")
    heif.split(data)  # It refuses a file that would unpack to too much.
    blocks: list[Block] = []
    index = heif_index.read(heif.body(data, b"meta"))
    for item, kind in index.kinds.items() if index else ():
        if index and kind in (b"Exif", b"mime"):
            body = index.content(item, data)
            blocks.append(("exif", body[4 + int.from_bytes(body[:4]) :]) if kind == b"Exif" else ("xmp", body))
    return heif_items.copy(data, None) or data, blocks


def _exif(blocks: Iterable[Block]) -> dict[int, int | bytes]:
    tiff = next((block.removeprefix(b"Exif\0\0") for kind, block in blocks if kind == "exif"), b"")
    main = _directory(tiff, int.from_bytes(tiff[4:8], "little" if tiff[:2] == b"II" else "big"), tiff)
    inner = main.get(_EXIF_DIRECTORY)
    return main | (_directory(tiff, inner, tiff) if isinstance(inner, int) else {})


def _directory(data: bytes, start: int, byte_order: bytes) -> dict[int, int | bytes]:
    """The wanted entries of a TIFF directory, as far as it is whole. `byte_order` begins with II or MM."""
    wanted = {_ORIENTATION, _RATING, _EXIF_DIRECTORY, _MAKER_NOTE, _WINDOWS_KEYWORDS, _CONTENT_IDENTIFIER}
    order = "<" if byte_order.startswith(b"II") else ">"
    entries: dict[int, int | bytes] = {}
    with suppress(struct.error):
        for number in range(struct.unpack_from(f"{order}H", data, start)[0]):
            tag, kind, count, value = struct.unpack_from(f"{order}HHI4s", data, start + 2 + 12 * number)
            if tag not in wanted or tag in entries:
                continue
            (offset,) = struct.unpack(f"{order}I", value)
            if kind in _WIDTHS:
                entries[tag] = int.from_bytes(value[: _WIDTHS[kind]], "little" if order == "<" else "big")
            elif count <= 4 or offset + count <= len(data):
                entries[tag] = data[offset : offset + count] if count > 4 else value[:count]
    return entries


def _iptc_keywords(block: bytes) -> Iterator[str]:
    for found in re.finditer(rb"\x1c\x02\x19(..)", block, re.DOTALL):
        yield _text(block[found.end() : found.end() + int.from_bytes(found[1])])


def _texts(root: ElementTree.Element, name: str) -> Iterator[str]:
    """A property may be written as an attribute or as an element."""
    for element in root.iter():
        texts = element.itertext() if element.tag == name else [element.get(name, "")]
        yield from filter(None, map(str.strip, texts))


def _text(data: bytes, encoding: str = "utf-8") -> str:
    return "".join(filter(str.isprintable, data.decode(encoding, "replace").partition("\0")[0])).strip()


def _nested(parent: ElementTree.Element, *names: str) -> ElementTree.Element:
    for name in names:
        parent = ElementTree.SubElement(parent, name)
    return parent
