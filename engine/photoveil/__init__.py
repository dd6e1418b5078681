"""Photoveil's engine: bytes in, bytes and a report out. `__all__` is the whole public API."""

import photoveil_models  # noqa: F401  It switches ONNX Runtime's telemetry off.
from photoveil.errors import PhotoveilError
from photoveil.options import DetailChoice, FaceChoice, Options, Person
from photoveil.protector import Protector
from photoveil.report import DetailReport, FaceReport, Report, Result, VideoResult

__all__ = [
    "DetailChoice",
    "DetailReport",
    "FaceChoice",
    "FaceReport",
    "Options",
    "Person",
    "PhotoveilError",
    "Protector",
    "Report",
    "Result",
    "VideoResult",
]
