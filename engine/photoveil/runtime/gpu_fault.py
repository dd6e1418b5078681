"""Why the GPU is left alone for now. This loads no torch, so that whoever supervises the engine can use it too."""

import time
from collections.abc import Callable
from dataclasses import dataclass

SECONDS_AFTER_A_FAILURE = 24 * 3600
SECONDS_WITHOUT_MEMORY = 600


@dataclass(frozen=True)
class GpuFault:
    message: str
    until: float
    """When the GPU is tried again, in seconds since the epoch."""

    @classmethod
    def of(cls, device: str, what_happened: str, *, memory: bool = False) -> "GpuFault":
        message = f"The graphics card ({device}) {what_happened}, so the processor does the work, more slowly."
        return cls(message, time.time() + (SECONDS_WITHOUT_MEMORY if memory else SECONDS_AFTER_A_FAILURE))

    @property
    def holds(self) -> bool:
        return time.time() < self.until


@dataclass
class GpuState:
    fault: GpuFault | None = None
    on_use: Callable[[str], None] = lambda device: None
    """Is told before a GPU is touched, as that may be the last thing that the process does."""
    on_fault: Callable[[GpuFault], None] = lambda fault: None

    @property
    def message(self) -> str | None:
        return self.fault.message if self.fault and self.fault.holds else None

    def set_aside(self, fault: GpuFault) -> None:
        self.fault = fault
        self.on_fault(fault)


gpu = GpuState()
"""In this process."""
