"""How work tells its caller how far it has come. The caller ends the work by raising from the call."""

from collections.abc import Callable

Tick = Callable[[float], None]
"""Is told the share done."""
Progress = Callable[[str, float], None]
"""Is told a stage's name, and the share done."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """For a part of the work, which takes the whole from the share `start` to `end`."""
    return lambda stage, share: progress(stage, start + (end - start) * min(1, share))


def at_stage(progress: Progress, stage: str) -> Tick:
    return lambda share: progress(stage, share)
