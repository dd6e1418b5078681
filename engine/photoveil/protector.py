"""The library's front door. It imports the rest on first use, so that a metadata-only run never waits for torch."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeVar

from photoveil.media.image.limits import refusing_when_memory_ends
from photoveil.options import Choice, FaceAction, Options, Person
from photoveil.report import ModelReport, Note, Report, Result, RetrievalReport, VideoResult
from photoveil.runtime.gpu_fault import gpu

T = TypeVar("T")
Progress = Callable[[str, float], None]


class Protector:
    """Protects photos and videos under one set of options. Models load on first use, once a process."""

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()

    @refusing_when_memory_ends()
    def protect(self, data: bytes, *, choices: Sequence[Choice] = (), progress: Progress | None = None) -> Result:
        """The protected file and its report. Raises PhotoveilError when no file can be made.

        `progress` is called with a stage's name and the share done; an exception that it raises ends the run.
        """
        started = time.perf_counter()
        if self.options.only_cleans(choices):
            result = self._clean(data)
        else:
            from photoveil.pipeline import photo as pipeline
            from photoveil.protections.hiding import fetch_backbones
            from photoveil.runtime.device import passing_through

            progress = progress or (lambda stage, share: None)
            if self.options.retrieval == "hide":
                fetch_backbones(lambda share: progress("downloading models", share))
            tell = passing_through(progress)
            result = self._run(lambda options: pipeline.protect(data, options, choices, tell))
            result = Result(result.data, self._noting_the_device(result.report))
        return Result(result.data, replace(result.report, seconds=round(time.perf_counter() - started, 3)))

    @refusing_when_memory_ends()
    def protect_video(
        self,
        source: str | PathLike[str],
        target: str | PathLike[str],
        *,
        choices: Sequence[Choice] = (),
        progress: Progress | None = None,
    ) -> VideoResult:
        """As `protect`, from file to file. `target` appears only once it is whole, and is of the source's container."""
        from photoveil.media.video import reading, saving

        started, tell = time.perf_counter(), progress or (lambda stage, share: None)
        film = reading.read(Path(source))
        with saving.drafting(film.path, Path(target)) as draft:
            if self.options.paints_video(choices):
                from photoveil.pipeline import video as faces
                from photoveil.runtime.device import passing_through

                asked, tell = self.options.choices(choices), passing_through(tell)
                result = self._run(lambda options: faces.protect(film, draft, options, asked, tell))
                result = replace(result, report=self._noting_the_device(result.report))
            else:
                bare = bool(self.options.actions(choices) - {"keep", "ignore"})
                result = VideoResult(saving.clean(film, draft, self.options, tell, bare=bare))
        return replace(result, report=replace(result.report, seconds=round(time.perf_counter() - started, 3)))

    def _run(self, work: Callable[[Options], T]) -> T:
        from photoveil.runtime.device import on_device

        return on_device(self.options.device, lambda device: work(replace(self.options, device=device)))

    def _noting_the_device(self, report: Report) -> Report:
        fault = self.options.device != "cpu" and gpu.message
        return report.with_notes([Note("gpu_set_aside", fault)]) if fault else report

    def _clean(self, data: bytes) -> Result:
        from photoveil.media.image import clean

        file = clean(data, self.options.format, keep_credit=self.options.keep_credit)
        report = Report(
            retrieval=RetrievalReport(verdict="kept"),
            removed_metadata=file.removed_metadata,
            format=file.format,
            notes=tuple(Note("file_changed", warning) for warning in file.warnings),
        )
        return Result(file.data, report)

    @refusing_when_memory_ends()
    def check(self, original: bytes, protected: bytes) -> Report:
        """Measure any copy of a photo, also one that a site has shrunk or cropped, against the original."""
        from photoveil.pipeline import photo as pipeline

        started = time.perf_counter()
        report = self._noting_the_device(self._run(lambda options: pipeline.check(original, protected, options)))
        return replace(report, seconds=round(time.perf_counter() - started, 3))

    @refusing_when_memory_ends()
    def enroll(self, name: str, photos: Sequence[bytes], action: FaceAction = "cloak") -> Person:
        """A person for `Options.people`, from photos in which theirs is the main face."""
        from photoveil.find.people import enroll

        return self._run(lambda options: enroll(name, photos, action, options))

    @refusing_when_memory_ends()
    def warm(self) -> tuple[ModelReport, ...]:
        """Load the models that these options need now, and name the recognisers."""
        if self.options.only_cleans():
            return ()
        from photoveil.pipeline import photo as pipeline

        return self._run(pipeline.warm)

    @property
    def device(self) -> str:
        """Where the work runs: `cpu`, `cuda` or `mps`. It is `cpu` for a while after a GPU has failed."""
        if self.options.only_cleans():
            return "cpu"
        from photoveil.runtime.device import choose_device

        return str(choose_device(self.options.device))
