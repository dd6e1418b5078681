"""Photoveil's engine: bytes in, bytes and a report out. `__all__` is the whole public API."""

from photoveil.errors import PhotoveilError
from photoveil.options import FaceChoice, Options, Person
from photoveil.protector import Protector
from photoveil.report import FaceReport, Report, Result

__all__ = ["FaceChoice", "FaceReport", "Options", "Person", "PhotoveilError", "Protector", "Report", "Result"]
