"""Set Photoveil up in .venv, then run it.

python installer/start.py             start the daemon and open its page
python installer/start.py test ...    run the tests; the other arguments go to pytest
python installer/start.py ARGS...     run `photoveil ARGS...`
"""

# Keeps this file readable by an old Python, for long enough to tell the user which one is needed.
from __future__ import annotations

import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
STATE = VENV / "start"
SCRIPTS, EXE = (VENV / "Scripts", ".exe") if sys.platform == "win32" else (VENV / "bin", "")
PYTHON = SCRIPTS / f"python{EXE}"
TORCH_INDEX = "https://download.pytorch.org/whl"
SMALL, LARGE = "about 0.4 GB", "about 3 GB"


def say(words: str) -> None:
    print(words, file=sys.stderr, flush=True)


def succeeds(*command: str | Path) -> bool:
    """Run a step of the set-up. Its output goes to stderr, because stdout may be on its way to a JSON reader."""
    try:
        return subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode == 0
    except OSError:
        return False


def output_of(*command: str | Path) -> str:
    """What a program prints; nothing if it is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""


def pip_install(*arguments: str) -> bool:
    return succeeds(PYTHON, "-m", "pip", "install", "--disable-pip-version-check", *arguments)


def torch_builds(platform: str, cards: str) -> list[str]:
    """The builds on PyTorch's index that suit the hardware better than the plain package does, best first.

    `cards` has nvidia-smi's compute capability and driver version, a line for each card. The plain package is for
    CUDA 13 on Linux, for the CPU on Windows, and for Apple's GPU on macOS.
    """
    try:
        capability, driver = max(
            (float(card.split(",")[0]), int(card.split(",")[1].split(".")[0])) for card in cards.splitlines()
        )
    except (ValueError, IndexError):
        capability, driver = 0, 0
    if capability >= 7.5 and driver >= 580:
        return ["cu132", "cu130"] if platform == "win32" else []
    if capability >= 10:
        return ["cu128"]
    if capability >= 5 and driver >= 528:
        return ["cu126"]
    return ["cpu"] if platform == "linux" else []


def answers(url: str) -> bool:
    """Asked before pip is, which would retry an unreachable index for minutes."""
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except OSError:
        return False
    return True


def install_torch() -> None:
    """Install the build that suits the hardware. If there is none, the plain one comes with Photoveil's packages."""
    cards = output_of("nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader")
    for build in torch_builds(sys.platform, cards):
        if answers(f"{TORCH_INDEX}/{build}/torch/"):
            say(f"Installing with PyTorch's {build} build: a download of {SMALL if build == 'cpu' else LARGE}, once.")
            if pip_install("--index-url", f"{TORCH_INDEX}/{build}", "torch", "torchvision"):
                return
        say(f"PyTorch's {build} build cannot be had.")
    say(f"Installing with the plain PyTorch: a download of {LARGE if sys.platform == 'linux' else SMALL}, once.")
    if cards and sys.platform == "win32":
        say(f"That one leaves your NVIDIA card unused. To try again, delete {VENV} and run this command.")


def make_venv() -> None:
    for leftover in set(VENV.iterdir()) - {STATE}:
        if leftover.is_dir() and not leftover.is_symlink():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()
    if not succeeds(getattr(sys, "_base_executable", sys.executable), "-m", "venv", VENV):
        sys.exit(f"Python could not make {VENV}. On Debian and Ubuntu, install the package python3-venv first.")


def fingerprint(*names: str) -> str:
    """Changes when one of these files does, or when the checkout moves."""
    contents = [(ROOT / name).read_bytes() for name in names if (ROOT / name).exists()]
    return hashlib.sha256(b"\0".join([os.fsencode(ROOT), *contents])).hexdigest()


def install_packages(*, dev: bool) -> None:
    unfinished = STATE / "unfinished"
    receipts = [STATE / f"{kind}-{fingerprint('pyproject.toml')}" for kind in ("app", "dev")[: 1 + dev]]
    # pip takes a half-unpacked package for a whole one, so what an interrupted run left cannot be built on.
    sound = not unfinished.exists() and output_of(PYTHON, "-I", "-c", "import pip; print('ok')") == "ok"
    if sound and all(receipt.exists() for receipt in receipts):
        return
    unfinished.touch()
    for stale in [*STATE.glob("app-*"), *STATE.glob("dev-*")]:
        if not sound or stale not in receipts:
            stale.unlink()
    if not sound:
        make_venv()
        install_torch()
    installed = pip_install("--editable", ".[dev]" if dev else ".")
    if installed:
        for receipt in receipts:
            receipt.touch()
    # An update that pip gave up on, offline for example, is no reason to fetch everything again.
    if installed or sound:
        unfinished.unlink()
    if not installed:
        sys.exit(
            "Photoveil could not be installed; the cause is above. Check the network and the disk, then run this again."
        )


def install_npm_packages() -> None:
    receipt = ROOT / "node_modules" / f".start-{fingerprint('package.json', 'package-lock.json')}"
    if receipt.exists():
        return
    npm = shutil.which("npm") or sys.exit("The tests need Node.js 20 or newer: install it from https://nodejs.org.")
    if not succeeds(npm, "ci" if (ROOT / "package-lock.json").exists() else "install", "--no-audit", "--no-fund"):
        sys.exit("npm could not install the tests' packages; the cause is above.")
    receipt.touch()


def find_browser() -> str | None:
    """A Chromium that loads an unpacked extension: Google Chrome does not, and a snap cannot see the tests' files."""
    if chosen := os.environ.get("PHOTOVEIL_BROWSER"):
        return shutil.which(chosen) or sys.exit(f"PHOTOVEIL_BROWSER is {chosen}, which is not a program.")
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    if found and not Path("/snap/bin/chromium").exists():
        return found
    ask = "from playwright.sync_api import sync_playwright as s\nwith s() as p: print(p.chromium.executable_path)"
    return shutil.which(output_of(PYTHON, "-c", ask))


def install_browser() -> str:
    say("Installing Chromium for the tests: a download of about 0.2 GB, once.")
    downloaded = succeeds(PYTHON, "-m", "playwright", "install", "--no-shell", "chromium")
    if not downloaded and hasattr(os, "geteuid") and os.geteuid() == 0 and succeeds("apt-get", "update"):
        succeeds("apt-get", "install", "--yes", "chromium")
    return find_browser() or sys.exit("The tests need Chromium. Install it, or put its path in PHOTOVEIL_BROWSER.")


@contextmanager
def only_one_set_up() -> Iterator[None]:
    """SQLite has the standard library's one lock that works on every system and dies with its process."""
    STATE.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(STATE / "lock", timeout=1)) as lock:
        waiting = False
        while True:
            try:
                lock.execute("BEGIN EXCLUSIVE")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                if not waiting:
                    say("Waiting for another start to finish setting up.")
                waiting = True
        yield


def become(*command: str) -> NoReturn:
    if sys.platform != "win32":
        os.execv(command[0], command)
    # Windows has no exec. The child gets Ctrl+C too, and needs time to stop cleanly.
    child = subprocess.Popen(command)
    while True:
        with suppress(KeyboardInterrupt):
            sys.exit(child.wait())


def main(arguments: list[str]) -> NoReturn:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Photoveil needs Python 3.11 or newer, not {sys.version.split()[0]}: see https://www.python.org.")
    testing = arguments[:1] == ["test"]
    try:
        with only_one_set_up():
            install_packages(dev=testing)
            if testing:
                install_npm_packages()
                os.environ["PHOTOVEIL_BROWSER"] = find_browser() or install_browser()
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command to finish setting up.")
    except (OSError, sqlite3.Error) as error:
        sys.exit(f"Photoveil could not be set up in {VENV}: {error}")
    if testing:
        os.chdir(ROOT)
        os.environ["PATH"] = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", os.defpath)])
        become(str(PYTHON), "-m", "pytest", "-n", "2", "--dist", "worksteal", *arguments[1:])
    become(str(SCRIPTS / f"photoveil{EXE}"), *(arguments or ["serve"]))


if __name__ == "__main__":
    main(sys.argv[1:])
