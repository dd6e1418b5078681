"""The engine's options that a user chooses. Settings, overrides, query fields and flags are all made from this list."""

from dataclasses import fields

from photoveil.options import Options

_SUPPLIED = ("people", "models", "pack", "index", "split", "device", "seed", "preset")
"""These come from the home and the machine, from one run alone (the seed), or stand apart (the preset)."""

CHOOSABLE = [field for field in fields(Options) if field.name not in _SUPPLIED]
