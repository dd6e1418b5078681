"""Which computers and Pythons can run Photoveil. `start.py` reads it before anything is installed, so it needs only
the standard library of Python 3.8. Run as a script, it prints `ok` or why that Python does not suit.
"""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

PYTHONS = ("3.13", "3.12", "3.11", "3.14")
"""Those for which every pinned package has a wheel, the first choice first."""
OLDEST_MACOS, OLDEST_GLIBC = (14,), (2, 28)
STORE_PACKAGE = "PythonSoftwareFoundation.Python."
"""How the Microsoft Store's Pythons are named. What one writes to AppData lands in its own folder, and goes with it."""

_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}
_BUILT_FOR = {"linux": ("x86_64", "aarch64"), "darwin": ("aarch64",), "win32": ("x86_64",)}


@dataclass(frozen=True)
class Machine:
    system: str
    processor: str
    """The real one, also under emulation."""
    version: tuple[int, ...] = ()
    """Of macOS, or of Linux's glibc."""
    has_visual_cpp: bool = True
    has_media_foundation: bool = True
    """OpenCV cannot be imported without it, and the N editions of Windows come without it."""

    @classmethod
    def this(cls) -> Machine:
        processor = _PROCESSORS.get(platform.machine().lower(), platform.machine().lower())
        if sys.platform == "darwin":
            silicon = _output_of("/usr/sbin/sysctl", "-n", "hw.optional.arm64") == "1"
            version = _output_of("/usr/bin/sw_vers", "-productVersion")
            return cls("darwin", "aarch64" if silicon else processor, _numbers(version))
        if sys.platform == "win32":
            # An emulated Python before 3.12 is told that the machine is AMD64. The processor's own name is not changed.
            arm = "arm" in os.environ.get("PROCESSOR_IDENTIFIER", "").lower()
            visual_cpp, media = _has_dlls("msvcp140", "vcruntime140_1"), _has_dlls("mf", "mfplat", "mfreadwrite")
            return cls("win32", "aarch64" if arm else processor, has_visual_cpp=visual_cpp, has_media_foundation=media)
        library, version = platform.libc_ver()
        return cls(sys.platform, processor, _numbers(version) if library == "glibc" else ())

    @property
    def refusal(self) -> str | None:
        """Why no Python would help."""
        if self.processor not in _BUILT_FOR.get(self.system, ()):
            names = {("darwin", "x86_64"): "a Mac with an Intel processor", ("win32", "aarch64"): "Windows on ARM"}
            name = names.get((self.system, self.processor), f"{self.system} on {self.processor}")
            return (
                f"Photoveil cannot run on {name}: the packages that it needs are not published for it. "
                "It runs on Windows (x64), on Macs with Apple silicon, and on Linux (x64 and ARM64)."
            )
        found = ".".join(map(str, self.version))
        if self.system == "darwin" and self.version < OLDEST_MACOS:
            return f"Photoveil needs macOS {OLDEST_MACOS[0]} or newer, and this is macOS {found}."
        if self.system == "linux" and self.version < OLDEST_GLIBC:
            has = f"glibc {found}" if found else "another C library, as Alpine does"
            return f"Photoveil needs a Linux with glibc 2.28 or newer, and this one has {has}."
        if not self.has_visual_cpp:
            return (
                "Photoveil needs Microsoft's Visual C++ runtime, which this computer lacks. "
                "Install it from https://aka.ms/vs/17/release/vc_redist.x64.exe and run this again."
            )
        if not self.has_media_foundation:
            return (
                "Photoveil needs Microsoft's free Media Feature Pack, which the N editions of Windows lack. "
                'In Settings, look for "Optional features" and add "Media Feature Pack". '
                "Then restart the computer, and run this again. On Windows Server, add the feature Media Foundation."
            )
        return None

    @property
    def python_to_fetch(self) -> str:
        """As uv names it. Left to itself, an emulated uv would fetch an emulated Python."""
        system, libc = {"darwin": ("macos", "none"), "win32": ("windows", "none")}.get(self.system, ("linux", "gnu"))
        return f"cpython-{PYTHONS[0]}-{system}-{self.processor}-{libc}"


@dataclass(frozen=True)
class Python:
    version: tuple[int, ...]
    processor: str
    """The one that it was built for."""
    standard: bool = True
    """CPython, with its global lock."""
    from_the_store: bool = False

    @classmethod
    def this(cls) -> Python:
        processor = "32-bit" if sys.maxsize < 2**32 else platform.machine().lower()
        standard = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
        return cls(sys.version_info[:3], _PROCESSORS.get(processor, processor), standard, is_store_python())

    def flaw_on(self, machine: Machine) -> str | None:
        if ".".join(map(str, self.version[:2])) not in PYTHONS or self.version == (3, 14, 1):  # torchvision excludes it
            return f"PyTorch and its companions are not made for Python {'.'.join(map(str, self.version))}."
        if self.processor != machine.processor:
            return f"This Python is built for {self.processor} processors, and this computer has {machine.processor}."
        if not self.standard:
            return "This Python is not the standard CPython."
        if self.from_the_store:
            return "The Microsoft Store's Python would take Photoveil's data with it when it is removed."
        return None


def is_store_python() -> bool:
    return STORE_PACKAGE in sys.base_prefix


def _has_dlls(*names: str) -> bool:
    system32 = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")
    return all((system32 / f"{name}.dll").exists() for name in names)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def _output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


if __name__ == "__main__":
    print(Python.this().flaw_on(Machine.this()) or "ok")
