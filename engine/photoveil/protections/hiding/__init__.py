"""CWDM: hide the whole photo from deep-hash image retrieval."""

from photoveil.protections.hiding.hider import Hider, HidingUnavailable, load_hider

__all__ = ["Hider", "HidingUnavailable", "load_hider"]
