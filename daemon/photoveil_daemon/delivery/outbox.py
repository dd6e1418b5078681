"""A watched folder's output folder, whose copies follow their sources."""

from contextlib import suppress
from pathlib import Path

from photoveil.media.image import FORMATS
from photoveil_daemon.delivery.copies import Copies, Copy, CopySource, content_of, name_as, with_suffix
from photoveil_daemon.files.replace import Content, OnDisk, stamp_at
from photoveil_daemon.store.history.outputs import Outputs


class Outbox:
    def __init__(self, folder: Path, out: Path, copies: Copies) -> None:
        self._folder, self._out, self._copies = folder, out, copies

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

    def follow(self, old: Path, new: Path) -> Path | None:
        """Give the copy its source's new name, unless the user has edited it or taken it away."""
        copy = next(iter(self.of(old)), None)
        self._copies.rename_source(old, new)
        if copy is None:
            return None
        wanted = self.renamed(copy.target, old, new)
        return self.publish(CopySource(new, copy.source.digest), wanted, OnDisk.of(copy.target))

    def made_from(self, file: CopySource, outputs: Outputs) -> Copy | None:
        """A copy of this very photo that no note leads to, after a kill or the loss of the database."""
        for copy in self._copies.of_content(file.digest):
            source = copy.source.path
            if copy.target.is_relative_to(self._out) and (source == file.path or stamp_at(source) is None):
                return copy if source == file.path else self._copies.at(self.follow(source, file.path) or copy.target)
        place = self.place_of(file.path)
        for target in dict.fromkeys([place, *(name_as(place, format) for format in FORMATS)]):
            output = outputs.find(content_of(target))
            if output and file.digest in (output.origin, output.digest) and not self._copies.at(target):
                self._copies.note(copy := Copy(target, output.digest, file))
                return copy
        return None

    def _withdraw(self, copies: list[Copy]) -> None:
        for copy in copies:
            self._copies.withdraw(copy)
            with suppress(OSError):  # an album's old name goes with its last copy
                for folder in copy.target.relative_to(self._out).parents[:-1]:
                    (self._out / folder).rmdir()
