"""Reads the `meta` box of a HEIC or AVIF (ISO/IEC 23008-12): its items, their properties and where their bytes lie."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from photoveil.media.image.formats import damaged
from photoveil.media.image.limits import check_parts, counted
from photoveil.media.mp4_boxes import boxes

Property = tuple[bytes, bytes, bool]
"""Name, body, and whether a reader must understand it."""

Extent = tuple[bool, int, int]
"""Whether it is in the `idat` box, its start and its length."""


class _Fields(io.BytesIO):
    """The body of a box that starts with a version and flags."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.version, self.flags = self.number(1), self.number(3)
        self._entries = 0

    def number(self, size: int) -> int:
        if len(data := self.read(size)) < size:
            raise damaged()
        return int.from_bytes(data)

    def id(self, wide_from_version: int) -> int:
        return self.number(4 if self.version >= wide_from_version else 2)

    def entries(self, count: int) -> Iterator[int]:
        """An entry may take no bytes at all, so the box's length is no limit."""
        for entry in range(count):
            self._entries += 1
            check_parts(self._entries)
            yield entry


def _boxes(data: bytes) -> list[tuple[bytes, bytes]]:
    """Each one's name and body."""
    return [(box.kind, data[box.body : box.end]) for box in counted(boxes(io.BytesIO(data), 0, len(data)))]


def _kinds(iinf: bytes) -> dict[int, bytes]:
    entries = _Fields(iinf)
    entries.id(1)
    kinds = {}
    for _, body in _boxes(entries.read()):
        entry = _Fields(body)
        item, _protection = entry.id(3), entry.number(2)
        kinds[item] = entry.read(4)
    return kinds


def _extents(iloc: bytes) -> dict[int, list[Extent]]:
    table = _Fields(iloc)
    (offset_size, length_size), (base_size, index_size) = divmod(table.number(1), 16), divmod(table.number(1), 16)
    extents: dict[int, list[Extent]] = {}
    for _ in table.entries(table.id(2)):
        item, method = table.id(2), table.number(2) if table.version else 0
        _file, base = table.number(2), table.number(base_size)
        own = extents.setdefault(item, [])
        for _ in table.entries(table.number(2)):
            table.number(index_size if table.version else 0)
            own.append((bool(method), base + table.number(offset_size), table.number(length_size)))
    return extents


def _inputs(iref: bytes) -> dict[int, list[int]]:
    inputs: dict[int, list[int]] = {}
    total = 0
    for name, body in _boxes(iref[4:]):
        if name == b"dimg":
            reference = _Fields(iref[:4] + body)
            item, count = reference.id(1), reference.number(2)
            check_parts(total := total + count)
            inputs.setdefault(item, []).extend(reference.id(1) for _ in range(count))
    return inputs


def _properties(iprp: bytes) -> dict[int, list[Property]]:
    children = _boxes(iprp)
    shared = _boxes(dict(children).get(b"ipco", b""))
    properties: dict[int, list[Property]] = {}
    for table in (_Fields(body) for name, body in children if name == b"ipma"):
        size = 2 if table.flags & 1 else 1
        for _ in table.entries(table.number(4)):
            own = properties.setdefault(table.id(1), [])
            for _ in table.entries(table.number(1)):
                essential, index = divmod(table.number(size), 256**size // 2)
                if index:
                    name, body = shared[index - 1]
                    own.append((name, body, bool(essential)))
    return properties


@dataclass(frozen=True)
class Index:
    main: int
    kinds: Mapping[int, bytes]
    properties: Mapping[int, Sequence[Property]]
    inputs: Mapping[int, Sequence[int]]
    """The images from which each derived one is made, such as a grid's tiles."""
    extents: Mapping[int, Sequence[Extent]]
    idat: bytes

    def find(self, item: int, name: bytes, start: bytes = b"") -> bytes:
        """An image's property, or else that of its first tile."""
        owners = (item, *self.inputs.get(item, ())[:1])
        found = (body for owner in owners for kind, body, _ in self.properties.get(owner, ()) if kind == name)
        return next((body for body in found if body.startswith(start)), b"")

    def length(self, item: int) -> int:
        return sum(length for _, _, length in self.extents.get(item, ()))

    def content(self, item: int, file: bytes) -> bytes:
        """Shorter than `length` if the file is cut."""
        places = self.extents.get(item, ())
        return b"".join((self.idat if inside else file)[start : start + length] for inside, start, length in places)


def read(meta: bytes) -> Index | None:
    """From the box's body. None without a main image, as in some animations."""
    children = dict(_boxes(meta[4:]))
    if b"pitm" not in children:
        return None
    return Index(
        _Fields(children[b"pitm"]).id(1),
        _kinds(children[b"iinf"]),
        _properties(children.get(b"iprp", b"")),
        _inputs(children.get(b"iref", b"")),
        _extents(children[b"iloc"]),
        children.get(b"idat", b""),
    )
