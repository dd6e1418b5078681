"""A watched folder's output folder, whose copies follow their sources."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from photoveil.media.image import FORMATS
from photoveil_daemon.delivery.copies import Copies, Copy, CopySource, content_of, name_as, with_suffix
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import Content, OnDisk, stamp_at
from photoveil_daemon.store.history.outputs import Outputs


class Outbox:
    def __init__(self, folder: Path, out: Path, copies: Copies) -> None:
        self._folder, self._out, self._copies = folder, out, copies
        self._numbered: dict[Path, Copy] = {}
        """The copies that have followed their sources, by the name that was still taken then."""

    def check(self) -> None:
        """It is not made again unasked: its place may be the empty mount point of a drive that is away."""
        if not self._out.is_dir():
            message = (
                f"The output folder {self._out} is gone. Connect its drive, or add the folder again to make a new one."
            )
            raise DaemonError("not_found", message, cause="output_folder")

    def place_of(self, path: Path) -> Path:
        return self._out / path.relative_to(self._folder)

    def renamed(self, target: Path, old: Path, new: Path) -> Path:
        """Where the copy `target` belongs once its source has a new name."""
        place = self.place_of(new)
        return place if target.suffix == old.suffix else with_suffix(place, target.suffix)

    def of(self, source: Path) -> list[Copy]:
        return [copy for copy in self._copies.of_source(source) if copy.target.is_relative_to(self._out)]

    def publish(self, source: CopySource, wanted: Path, data: Content) -> Path:
        """The source's other copies go, such as one in an earlier format."""
        target = self._copies.write(source, wanted, data)
        self._withdraw([copy for copy in self.of(source.path) if copy.target != target])
        return target

    def withdraw(self, source: Path) -> None:
        self._withdraw(self.of(source))

    def withdraw_outdated(self, source: CopySource) -> None:
        self._withdraw([copy for copy in self.of(source.path) if copy.source.digest != source.digest])

    def follow(self, moves: Mapping[Path, Path]) -> list[Path]:
        """Give copies their sources' new names, unless the user has edited them or taken them away.

        One whose name is taken gets a number until that is free. Returns the sources of those that then got it.
        """
        copies = [(copy, old) for old, new in moves.items() for copy in self.of(new)[:1]]
        for copy, old in copies:
            wanted = self.renamed(copy.target, old, copy.source.path)
            if (moved := self._move(copy, wanted)).target != wanted:
                self._numbered[wanted] = moved
        sources = []
        for wanted in [wanted for wanted in self._numbered if copies and stamp_at(wanted) is None]:
            if self._copies.at((copy := self._numbered.pop(wanted)).target) == copy:
                sources.append(self._move(copy, wanted).source.path)
        return sources

    def retag(self, source: CopySource) -> None:
        """Its copy stands for it still, since only its tags have changed."""
        for copy in self.of(source.path):
            self._copies.note(replace(copy, source=source))

    def made_from(self, file: CopySource, outputs: Outputs) -> Copy | None:
        """A copy of this very photo, also if no note leads to it, as after a kill or the loss of the database."""
        copies = [copy for copy in self._copies.of_content(file.digest) if copy.target.is_relative_to(self._out)]
        for copy in sorted(copies, key=lambda copy: copy.source.path != file.path):
            if (source := copy.source.path) == file.path:
                return copy
            if stamp_at(source) is None:
                self._copies.note(copy := replace(copy, source=file))
                return self._move(copy, self.renamed(copy.target, source, file.path))
        place = self.place_of(file.path)
        for target in dict.fromkeys([place, *(name_as(place, format) for format in FORMATS)]):
            output = outputs.find(content_of(target))
            if output and file.digest in (output.origin, output.digest) and not self._copies.at(target):
                self._copies.note(copy := Copy(target, output.digest, file))
                return copy
        return None

    def _move(self, copy: Copy, wanted: Path) -> Copy:
        return replace(copy, target=self.publish(copy.source, wanted, OnDisk.of(copy.target)))

    def _withdraw(self, copies: list[Copy]) -> None:
        for copy in copies:
            self._copies.withdraw(copy)
            with suppress(OSError):  # an album's old name goes with its last copy
                for folder in copy.target.relative_to(self._out).parents[:-1]:
                    (self._out / folder).rmdir()
