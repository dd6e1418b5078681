"""Run a script on the engine of another checkout."""

import os
import subprocess
import sys
from pathlib import Path


def run_by(release: Path, script: str, *arguments: Path, given: bytes = b"") -> bytes:
    """What it prints, when that is `given` to it."""
    its_code = {"PYTHONPATH": os.pathsep.join(str(release.resolve() / part) for part in ("engine", "models"))}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.check_output(command, input=given, env=os.environ | its_code)
