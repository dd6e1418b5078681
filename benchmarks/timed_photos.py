"""The photos that are timed. All are real, but the data has none of 12 MP, so those are enlarged."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageOps

_FAMILY = "20_Family_Group_Family_Group_20_{}.jpg"
CASES = {
    "portrait": ("faces-lfw", [f"00{person}_a.jpg" for person in range(5)]),
    "12mp-0": ("photos", ["Apple_iPhone_5.jpg", "Samsung_SM-J327T1.jpg"]),
    "12mp-3": ("groups", [_FAMILY.format(193), _FAMILY.format(227), "13_Interview_Interview_On_Location_13_33.jpg"]),
    "12mp-20": ("groups", [_FAMILY.format(101), _FAMILY.format(33)]),
    "camera": ("photos", ["Canon_PowerShot_A560.jpg", "Olympus_S760.jpg"]),
}
"""The archive and the files of each. A name ends in about how many faces its photos have."""


def _read(shared: Path, source: str, names: Iterable[str]) -> list[bytes]:
    with zipfile.ZipFile(shared / "data" / f"{source}.zip") as archive:
        return [archive.read(name) for name in names]


def _enlarged(data: bytes) -> bytes:
    photo = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    scale = (12e6 / (photo.width * photo.height)) ** 0.5
    photo = photo.resize((round(photo.width * scale), round(photo.height * scale)), Image.Resampling.LANCZOS)
    photo.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def photos_of(shared: Path, case: str) -> list[bytes]:
    files = _read(shared, *CASES[case])
    return list(map(_enlarged, files)) if case.startswith("12mp") else files


def portraits(shared: Path, count: int) -> list[bytes]:
    """Of different people, and in no case."""
    return _read(shared, "faces-lfw", (f"{person:03}_b.jpg" for person in range(count)))
