"""Where this installation came from, and bringing a checkout up to date."""

import json
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
START = CHECKOUT / "installer" / "start.py"


class UpdateError(Exception):
    """What the user has to do instead."""


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", "-C", CHECKOUT, *arguments], capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise UpdateError("Updating needs git. Install it from https://git-scm.com, and run this again.") from None
    if done.returncode:
        raise UpdateError(f"Nothing was updated. git says: {done.stderr.strip()}")
    return done.stdout.strip()


def _pip_advice() -> str:
    origin = json.loads(distribution("photoveil").read_text("direct_url.json") or "{}")
    source = f"{origin['vcs_info']['vcs']}+{origin['url']}" if "vcs_info" in origin else "THE-NEW-WHEEL-OR-FOLDER"
    return f'pip installed this copy. Run `photoveil stop`, then: "{sys.executable}" -m pip install --upgrade {source}'


def is_behind() -> bool:
    """Asks the checkout's remote, and changes no file of the program."""
    if not START.exists():
        raise UpdateError(_pip_advice())
    if not (CHECKOUT / ".git").exists():
        raise UpdateError(
            f"{CHECKOUT} is not a git checkout. Run `photoveil stop`, put the new version's files in its place, "
            "and run installer/start.py. Your settings and the vault are kept elsewhere."
        )
    _git("fetch", "--quiet")
    return _git("rev-list", "--count", "HEAD..@{upstream}") != "0"


def move_forward() -> None:
    """Never over the user's own changes or commits."""
    _git("merge", "--ff-only", "--quiet", "@{upstream}")


def new_command(*arguments: str) -> list[str]:
    """Runs the new version, once its packages are installed."""
    if Path(sys.prefix).resolve() == (CHECKOUT / ".venv").resolve():
        return [getattr(sys, "_base_executable", sys.executable), str(START), *arguments]
    return [sys.executable, "-P", "-m", "photoveil_daemon", *arguments]  # The user looks after this environment.
