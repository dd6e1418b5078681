"""RapidOCR's two networks, from the files in its wheel. Its own loader would download a file that it found changed."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnxruntime
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.ch_ppocr_rec.utils import CTCLabelDecode

from photoveil_models.errors import ModelError
from photoveil_models.sessions import session_of

STRIDE = 32
"""The sides of a picture in which lines are looked for are multiples of this."""
LINE_HEIGHT = 48
_LEAST_SCORE, _MOST_LINES, _WIDENING = 0.45, 10_000, 1.6
"""Of what is taken for a line. The net marks a line's core, so its outline is widened."""


def _session(name: str) -> onnxruntime.InferenceSession:
    path = Path(str(files("rapidocr") / "models" / name))
    try:
        return session_of(path, keep_memory=False)
    except Exception as error:  # onnxruntime's errors have no common class
        raise ModelError(f"The text reader {path} is missing or damaged. Install Photoveil again.") from error


def _batch(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., ::-1].transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1


@dataclass(frozen=True)
class TextReader:
    _finder: onnxruntime.InferenceSession
    _reader: onnxruntime.InferenceSession
    _letters: CTCLabelDecode

    def lines(self, pixels: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """What looks like a line of text in any script: its 4 x 2 corners from the top left, and a score."""
        (chances,) = self._finder.run(None, {"x": _batch(pixels)})
        outline = DBPostProcess(
            box_thresh=_LEAST_SCORE, max_candidates=_MOST_LINES, unclip_ratio=_WIDENING, use_dilation=True
        )
        return list(zip(*outline(chances, (pixels.shape[0], pixels.shape[1])), strict=True))

    def read(self, line: np.ndarray) -> tuple[str, float]:
        """What a line of `LINE_HEIGHT` says, and how sure that is."""
        (chances,) = self._reader.run(None, {"x": _batch(line)})
        return self._letters(chances)[0][0]


@cache
def text_reader() -> TextReader:
    finder, reader = _session("PP-OCRv6_det_small.onnx"), _session("PP-OCRv6_rec_small.onnx")
    letters = reader.get_modelmeta().custom_metadata_map["character"].splitlines()
    return TextReader(finder, reader, CTCLabelDecode(letters))
