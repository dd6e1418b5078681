"""The library's front door. It imports the rest on first use, so that a metadata-only run never waits for torch."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from photoveil.imaging.limits import refusing_when_memory_ends
from photoveil.options import FaceAction, FaceChoice, Options, Person
from photoveil.report import ModelReport, Report, Result, RetrievalReport

Progress = Callable[[str, float], None]


class Protector:
    """Protects photos under one set of options. Models load on first use, once a process."""

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()

    @refusing_when_memory_ends()
    def protect(self, data: bytes, *, choices: Sequence[FaceChoice] = (), progress: Progress | None = None) -> Result:
        """The protected file and its report. Raises PhotoveilError when no file can be made.

        `progress` is called with a stage's name and the share done; an exception that it raises ends the run.
        """
        started = time.perf_counter()
        if self.options.only_cleans(choices):
            result = self._clean(data)
        else:
            from photoveil import pipeline

            result = pipeline.protect(data, self.options, choices, progress or (lambda stage, share: None))
        return Result(result.data, replace(result.report, seconds=round(time.perf_counter() - started, 3)))

    def _clean(self, data: bytes) -> Result:
        from photoveil.imaging import clean

        file = clean(data, self.options.format, keep_credit=self.options.keep_credit)
        report = Report(
            status="protected",
            retrieval=RetrievalReport(verdict="kept"),
            removed_metadata=file.removed_metadata,
            format=file.format,
            warnings=file.warnings,
        )
        return Result(file.data, report)

    @refusing_when_memory_ends()
    def check(self, original: bytes, protected: bytes) -> Report:
        """Measure any copy of a photo, also one that a site has shrunk or cropped, against the original."""
        from photoveil import pipeline

        started = time.perf_counter()
        report = pipeline.check(original, protected, self.options)
        return replace(report, seconds=round(time.perf_counter() - started, 3))

    @refusing_when_memory_ends()
    def enroll(self, name: str, photos: Sequence[bytes], action: FaceAction = "cloak") -> Person:
        """A person for `Options.people`, from photos in which theirs is the main face."""
        from photoveil.regions.people import enroll

        return enroll(name, photos, action, self.options)

    @refusing_when_memory_ends()
    def warm(self) -> tuple[ModelReport, ...]:
        """Load the models that these options need now, and name the recognisers."""
        if self.options.only_cleans():
            return ()
        from photoveil import pipeline

        return pipeline.warm(self.options)

    @property
    def device(self) -> str:
        """Where the work runs: `cpu`, `cuda` or `mps`."""
        if self.options.only_cleans():
            return "cpu"
        from photoveil.runtime.device import choose_device

        return str(choose_device(self.options.device))
