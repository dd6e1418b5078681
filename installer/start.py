"""Set Photoveil up in .venv, then run it.

python installer/start.py             start the daemon and open its page
python installer/start.py test ...    run the tests; the other arguments go to pytest
python installer/start.py ARGS...     run `photoveil ARGS...`
"""

# Python 3.8 has to be able to run this file, which then finds a newer one.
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

from photoveil_installer import machine
from photoveil_installer.steps import Steps, output_of, say

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
STATE = VENV / "start"
SCRIPTS, EXE = ("Scripts", ".exe") if sys.platform == "win32" else ("bin", "")
PYTHON = VENV / SCRIPTS / f"python{EXE}"
CONSTRAINTS = "installer/constraints.txt"
TORCH_INDEX = "https://download.pytorch.org/whl"
SMALL, LARGE = "about 0.4 GB", "about 3 GB"
UV = "uv==0.13.15"
# The lowest compute capability and driver version with which PyTorch's build for each CUDA runs.
CUDA_12_CARD, CUDA_12_DRIVER = 5, 528
CUDA_13_CARD, CUDA_13_DRIVER = 7.5, 580
TOO_NEW_FOR_CUDA_12 = 10

steps = Steps(ROOT, STATE / "log.txt")


def pip_install(*arguments: str, python: Path = PYTHON) -> bool:
    return steps.succeeds(python, "-m", "pip", "install", "--disable-pip-version-check", *arguments)


def best_card(cards: str) -> tuple[float, int]:
    """Its compute capability and its driver's version, from nvidia-smi's line for each card. Zeros without one."""
    try:
        return max((float(card.split(",")[0]), int(card.split(",")[1].split(".")[0])) for card in cards.splitlines())
    except (ValueError, IndexError):
        return 0, 0


def needs_newer_driver(cards: str) -> bool:
    """PyTorch supports the newest cards only with CUDA 13."""
    capability, driver = best_card(cards)
    return capability >= TOO_NEW_FOR_CUDA_12 and driver < CUDA_13_DRIVER


def torch_builds(platform: str, cards: str) -> list[str]:
    """The builds on PyTorch's index that suit the hardware better than the plain package does, best first.

    The plain package is for CUDA 13 on Linux, for the CPU on Windows, and for Apple's GPU on macOS. A card that
    needs a newer driver gets the build that will use it then, and which runs on the CPU until then.
    """
    capability, driver = best_card(cards)
    if (capability >= CUDA_13_CARD and driver >= CUDA_13_DRIVER) or needs_newer_driver(cards):
        return ["cu132", "cu130"] if platform == "win32" else []
    if capability >= CUDA_12_CARD and driver >= CUDA_12_DRIVER:
        return ["cu126"]
    return ["cpu"] if platform == "linux" else []


def is_reachable(url: str) -> bool:
    """Asked before pip is, which would retry an unreachable index for minutes."""
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except OSError:
        return False
    return True


def pinned(name: str) -> str:
    return next(word for word in (ROOT / CONSTRAINTS).read_text().split() if word.startswith(f"{name}=="))


def install_torch() -> None:
    """Install the build that suits the hardware. If there is none, the plain one comes with Photoveil's packages.

    Only the two come from PyTorch's index: it lacks the tested versions of the rest, and older pips reject its copies.
    """
    cards = output_of("nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader")
    if needs_newer_driver(cards):
        say(
            f"Your NVIDIA card needs driver {CUDA_13_DRIVER} or newer: get it from https://www.nvidia.com/drivers. "
            "Until then Photoveil runs without the card, which is slower."
        )
    for build in torch_builds(sys.platform, cards):
        if is_reachable(f"{TORCH_INDEX}/{build}/torch/"):
            say(f"Installing with PyTorch's {build} build: a download of {SMALL if build == 'cpu' else LARGE}, once.")
            if pip_install(
                "--no-deps", "--index-url", f"{TORCH_INDEX}/{build}", *map(pinned, ("torch", "torchvision"))
            ):
                return
        say(f"PyTorch's {build} build cannot be had.")
    say(f"Installing with the plain PyTorch: a download of {LARGE if sys.platform == 'linux' else SMALL}, once.")
    if cards and sys.platform == "win32":
        say(f"That one leaves your NVIDIA card unused. To try again, delete {VENV} and run this command.")


def new_venv(python: str, folder: Path) -> None:
    if not steps.succeeds(python, "-m", "venv", folder):
        advice = "On Debian and Ubuntu, install the package python3-venv first."
        sys.exit(steps.failure(f"Python could not make {folder}. {advice}"))


def fetched_python(this: str) -> str | None:
    """uv fetches it into .venv, and changes nothing outside."""
    folder, wanted = STATE / "python", machine.Machine.this().python_to_fetch
    say(f"Fetching Python {machine.PYTHONS[0]} for Photoveil alone: a download of about 60 MB, once.")
    shutil.rmtree(tools := STATE / "tools", ignore_errors=True)
    new_venv(this, tools)
    if pip_install("--only-binary", ":all:", UV, python=tools / SCRIPTS / f"python{EXE}"):
        flags = ("--no-bin", "--no-registry", "--no-cache", "--system-certs", "--install-dir")
        steps.succeeds(tools / SCRIPTS / f"uv{EXE}", "python", "install", *flags, folder, wanted)
    return first_that_suits(fetched_pythons())


def fetched_pythons() -> list[str]:
    return sorted(map(str, STATE.glob("python/cpython-*/" + ("python.exe" if EXE else "bin/python3"))))


def first_that_suits(pythons: list[str]) -> str | None:
    return next((python for python in pythons if output_of(python, "-I", machine.__file__) == "ok"), None)


def suitable_python() -> str:
    """This one, else another on the PATH, else one that is fetched."""
    this = getattr(sys, "_base_executable", sys.executable)
    flaw = machine.Python.this().flaw_on(machine.Machine.this())
    if not flaw:
        return this
    say(flaw)
    others = [path for version in machine.PYTHONS if (path := shutil.which(f"python{version}"))]
    if python := first_that_suits(fetched_pythons() + others) or fetched_python(this):
        say(f"Photoveil uses {python} instead.")
        return python
    advice = f"Or install Python {machine.PYTHONS[0]} from https://www.python.org, and run this with it."
    sys.exit(f"{steps.failure('No other Python could be fetched.')}\n{advice}")


def make_venv() -> None:
    python = suitable_python()
    for leftover in set(VENV.iterdir()) - {STATE}:
        if leftover.is_dir() and not leftover.is_symlink():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()
    new_venv(python, VENV)


def fingerprint(*names: str) -> str:
    """Changes when one of these files does, or when the checkout moves."""
    contents = [(ROOT / name).read_bytes() for name in names if (ROOT / name).exists()]
    return hashlib.sha256(b"\0".join([os.fsencode(ROOT), *contents])).hexdigest()


def install_packages(*, dev: bool) -> None:
    unfinished = STATE / "unfinished"
    receipts = [STATE / f"{kind}-{fingerprint('pyproject.toml', CONSTRAINTS)}" for kind in ("app", "dev")[: 1 + dev]]
    # pip takes a half-unpacked package for a whole one, so what an interrupted run left cannot be built on.
    usable = not unfinished.exists() and output_of(PYTHON, "-I", "-c", "import pip; print('ok')") == "ok"
    if usable and all(receipt.exists() for receipt in receipts):
        return
    unfinished.touch()
    for stale in [*STATE.glob("app-*"), *STATE.glob("dev-*")]:
        if not usable or stale not in receipts:
            stale.unlink()
    # An earlier set-up may have taken a Python for which there are no wheels of today's versions.
    if usable and not first_that_suits([str(PYTHON)]):
        usable = False
    if not usable:
        make_venv()
    torch_version = output_of(PYTHON, "-I", "-c", "from importlib.metadata import version; print(version('torch'))")
    if f"torch=={torch_version.partition('+')[0]}" != pinned("torch"):
        install_torch()
    else:
        say("Installing Photoveil's packages.")
    installed = pip_install("--constraint", CONSTRAINTS, "--editable", ".[dev]" if dev else ".")
    if installed:
        for receipt in receipts:
            receipt.touch()
    # An update that pip gave up on, offline for example, is no reason to fetch everything again.
    if installed or usable:
        unfinished.unlink()
    if not installed:
        sys.exit(steps.failure("Photoveil could not be installed."))


def install_npm_packages() -> None:
    receipt = ROOT / "node_modules" / f".start-{fingerprint('package.json', 'package-lock.json')}"
    if receipt.exists():
        return
    npm = shutil.which("npm") or sys.exit("The tests need Node.js 20 or newer: install it from https://nodejs.org.")
    say("Installing the tests' npm packages.")
    if not steps.succeeds(npm, "ci" if (ROOT / "package-lock.json").exists() else "install", "--no-audit", "--no-fund"):
        sys.exit(steps.failure("npm could not install the tests' packages."))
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
    downloaded = steps.succeeds(PYTHON, "-m", "playwright", "install", "--no-shell", "chromium")
    if not downloaded and hasattr(os, "geteuid") and os.geteuid() == 0 and steps.succeeds("apt-get", "update"):
        steps.succeeds("apt-get", "install", "--yes", "chromium")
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
                if "locked" not in str(error):
                    raise
                if not waiting:
                    say("Waiting for another start to finish setting up.")
                waiting = True
        yield


def run_and_exit(*command: str) -> NoReturn:
    if sys.platform != "win32":
        os.execv(command[0], command)
    # Windows has no exec. The child gets Ctrl+C too, and needs time to stop cleanly.
    child = subprocess.Popen(command)
    while True:
        with suppress(KeyboardInterrupt):
            sys.exit(child.wait())


def main(arguments: list[str]) -> NoReturn:
    if refusal := machine.Machine.this().refusal:
        sys.exit(refusal)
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
        os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", os.defpath)])
        run_and_exit(str(PYTHON), "-m", "pytest", "-n", "3", "--dist", "worksteal", *arguments[1:])
    # Not through photoveil.exe, which Windows would keep an update from replacing.
    run_and_exit(str(PYTHON), "-P", "-m", "photoveil_daemon", *(arguments or ["serve"]))


if __name__ == "__main__":
    main(sys.argv[1:])
