"""Finds text, number plates and codes. What they say does not leave this module."""

from functools import cache
from typing import Any

import numpy as np

from photoveil.regions.region import Detail


@cache
def _reader() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})


def _detail(kind: Any, corners: np.ndarray) -> Detail:
    (x, y), (right, bottom) = (
        np.floor(corners.min(0)).astype(int).tolist(),
        np.ceil(corners.max(0)).astype(int).tolist(),
    )
    return Detail(kind, (x, y, right - x + 1, bottom - y + 1))


def find_details(pixels: np.ndarray) -> list[Detail]:
    import zxingcpp

    texts = _reader()(np.ascontiguousarray(pixels[..., ::-1])).boxes
    places = [code.position for code in zxingcpp.read_barcodes(pixels)]
    codes = [[(at.x, at.y) for at in (p.top_left, p.top_right, p.bottom_right, p.bottom_left)] for p in places]
    found = [_detail("text", corners) for corners in (() if texts is None else texts)]
    return found + [_detail("code", np.array(corners)) for corners in codes]
