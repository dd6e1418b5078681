"""The engine's options that a user chooses. Settings, overrides, query fields and flags are all made from this list."""

from dataclasses import fields

from photoveil.options import Options

_SUPPLIED = ("people", "models", "pack", "index", "split", "device", "seed")
"""These come from the home and the machine, or, for the seed, from one run alone."""

CHOOSABLE = [field for field in fields(Options) if field.name not in _SUPPLIED]
