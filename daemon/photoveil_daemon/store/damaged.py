"""A stored file that cannot be read is set aside, never deleted, so that work goes on and the user is told."""

import tempfile
import time
from pathlib import Path

FOLDER = "damaged"


def set_aside(path: Path) -> Path:
    """Move it below the folder for damaged files next to it, and return where it is."""
    (path.parent / FOLDER).mkdir(mode=0o700, exist_ok=True)
    place = tempfile.mkdtemp(dir=path.parent / FOLDER, prefix=time.strftime("%Y-%m-%d-"))
    return path.replace(Path(place, path.name))


def set_aside_copies(path: Path) -> list[Path]:
    """Those that the user has not deleted yet."""
    return sorted((path.parent / FOLDER).glob(f"*/{path.name}"))
