"""CWDM: hide the whole photo from deep-hash image retrieval."""

from photoveil.hiding.hider import Hider, HidingUnavailable, load_hider

__all__ = ["Hider", "HidingUnavailable", "load_hider"]
