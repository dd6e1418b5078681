"""What would be found in a photo, and a picture that numbers it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from PIL import Image, ImageDraw, ImageFont

from photoveil.imaging import decode, preview
from photoveil.options import Box, Options
from photoveil.regions.plan import plan
from photoveil.regions.reading import find_details
from photoveil.runtime.model_set import load_models

_LONGEST, _SHORTEST = 2400, 1000
"""The picture's longer side lies between these, so that a crowd's numbers have room."""
_SURE, _DOUBTFUL, _DETAIL = "#00e676", "#ffb300", "#40c4ff"


@dataclass(frozen=True)
class Find:
    number: int
    kind: str
    box: Box
    doubtful: bool = False
    person: str | None = None


@torch.no_grad()
def survey(data: bytes, options: Options) -> tuple[list[Find], bytes]:
    """The first frame's faces in the order of a report, then its details; and a JPEG of it, unprotected."""
    frame = next(iter(decode(data)))
    finds = [
        Find(number, "face", target.face.box, target.face.doubtful, target.person.name if target.person else None)
        for number, target in enumerate(plan(load_models(options), frame.pixels, options, ()).targets, 1)
    ]
    details = [] if options.details == "keep" else find_details(frame)
    finds += [Find(number, detail.kind, detail.box) for number, detail in enumerate(details, len(finds) + 1)]
    return finds, _numbered(preview(data, _LONGEST), frame.pixels.shape[1], finds)


def _numbered(jpeg: bytes, full_width: int, finds: Sequence[Find]) -> bytes:
    picture = Image.open(io.BytesIO(jpeg)).convert("RGB")
    enlarged = max(1, _SHORTEST / max(picture.size))
    picture = picture.resize((round(picture.width * enlarged), round(picture.height * enlarged)))
    draw, scale, unit = ImageDraw.Draw(picture), picture.width / full_width, max(picture.size) / 1000
    marks = []
    for find in finds:
        x, y, width, height = (value * scale for value in find.box)
        colour = _DETAIL if find.kind != "face" else _DOUBTFUL if find.doubtful else _SURE
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=round(2 * unit))
        marks.append((str(find.number), x, y, min(max(0.5 * width, 13 * unit), 26 * unit), colour))
    for number, x, y, size, colour in marks:  # after all the outlines, so that none crosses a number
        font = ImageFont.load_default(size)
        width, height = font.getlength(number) + size / 3, 1.1 * size
        x, y = min(x, picture.width - width), max(0, y - height)
        draw.rectangle((x, y, x + width, y + height), colour)
        draw.text((x + width / 2, y + height / 2), number, "black", font, anchor="mm")
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()
