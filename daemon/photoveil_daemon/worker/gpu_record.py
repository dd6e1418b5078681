"""The GPU's last fault, kept where the next worker, the page and `doctor` find it."""

import json
from contextlib import suppress
from dataclasses import asdict

from photoveil.runtime.gpu_fault import GpuFault
from photoveil_daemon.files.replace import write_private
from photoveil_daemon.store.home import Home

_VERSION = 1


def gpu_fault(home: Home) -> GpuFault | None:
    """While it holds. Without a readable record the GPU is merely tried again."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(home.gpu_fault.read_bytes())
        if stored["version"] == _VERSION and (fault := GpuFault(str(stored["message"]), stored["until"])).holds:
            return fault
    return None


def record_gpu_fault(home: Home, fault: GpuFault) -> None:
    with suppress(OSError):  # a full disk must not cost the photo that was just saved from the GPU
        write_private(home.gpu_fault, json.dumps({"version": _VERSION} | asdict(fault)))
