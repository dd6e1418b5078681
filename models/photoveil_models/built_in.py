"""Which face models ship in the package, and where. Importing this loads nothing."""

from pathlib import Path

from photoveil_models.cards import Role

BUILT_IN_ROLES: dict[str, Role] = {
    "student-a": "cloak",
    "student-b": "cloak",
    "separable": "cloak",
    "bottleneck": "check",
    "dense": "check",
}
PROBE = "photoveil-separable"


def built_in_path(name: str) -> Path:
    return Path(__file__).with_name("weights") / f"face-{name}.safetensors"
