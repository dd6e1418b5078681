"""Writing a library's copies, and what the user must know of their names and of the copies that they replace."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Final

from photoveil.action_table import outranks
from photoveil.media.image import FORMATS
from photoveil.options import CHOICE_FORMATS, Options
from photoveil.report import Note, Report
from photoveil_daemon.batch.library import Library, LibraryFile
from photoveil_daemon.delivery.copies import CopySource, name_as
from photoveil_daemon.files.walk import located
from photoveil_daemon.jobs.already_done import has_outdated_verdict, no_weaker
from photoveil_daemon.jobs.protecting import JobResult
from photoveil_daemon.store.choosable import as_flag
from photoveil_daemon.store.history.outputs import Output, Outputs

REPLACED_BETTER: Final = "replaced_better_copy"
_WHATEVER_THE_ACTION = ("retrieval", "detection", "keep_credit", "sound", "details", "face", "box")


@dataclass(frozen=True)
class Saver:
    library: Library
    options: Options
    outputs: Outputs

    def write(self, file: LibraryFile, source: CopySource, source_format: str, result: JobResult) -> JobResult:
        """The copy takes the place of the file's earlier one, whether that needed a look or not."""
        report, copies = result.report, self.library.copies
        format = report.format or source_format
        places = file.places[::-1] if report.outcome == "needs_a_look" else file.places
        if not report.video and (self.options.format, format) != ("same", source_format):
            places = tuple(name_as(place, format) for place in places)
        wanted, *others = map(located, places)
        earlier = copies.of_source(source.path)
        target = copies.write(source, wanted, result.data, lambda name: self.library.refuse_input(name, source.path))
        replaced = [copy for copy in earlier if copy.target == target]
        for copy in earlier:
            renamed = copy.target.suffix == target.suffix and any(map(copy.stands_for, others))
            if renamed and not self.library.is_input(copy.target, source.path):
                copies.withdraw(copy)
                replaced.append(copy)
        notes = []
        if target != wanted:
            notes.append(Note("name_taken", f"{wanted.name} was taken, so this copy is {target.name}."))
        for copy in replaced:
            if (output := self.outputs.find(copy.digest)) and (how := _how_better(output, self.options, report)):
                notes.append(Note(REPLACED_BETTER, f"This copy took the place of a better one, which was {how}"))
        if not report.video and target.suffix.lower() not in FORMATS[format].suffixes:
            notes.append(
                Note("wrong_extension", f"This is a {FORMATS[format].title} file, though its name does not say so.")
            )
        return replace(result, output=target, report=report.with_notes(notes))

    def withdraw_film(self, film: LibraryFile) -> Iterator[Note]:
        """Its copy from a run with other options would lie beside the photo's, and might show what that hides."""
        for copy in self.library.copies_of(film):
            try:
                self.library.copies.withdraw(copy)
                fate = "was removed"
            except OSError as error:
                fate = f"is still there: {error.strerror}"
            yield Note("earlier_film_copy", f"Its earlier copy, {copy.target.name}, {fate}.")


def _only_spares(name: str, value: Any) -> bool:
    """A copy is no better for having left a face or a text visible."""
    return name in CHOICE_FORMATS and all(place.endswith((",keep", ",ignore")) for place in value)


def _how_better(earlier: Output, options: Options, report: Report) -> str | None:
    raised = vars(no_weaker(options, earlier, same_picture=True))
    lost = {name: value for name, value in raised.items() if value != getattr(options, name) and name != "people"}
    for name in CHOICE_FORMATS.keys() & lost.keys():
        lost[name] = [place for place in lost[name] if place not in getattr(options, name)]
        if not lost[name]:
            del lost[name]
    if earlier.report.faces and all(outranks(options.faces, face.action) for face in earlier.report.faces):
        lost = {name: value for name, value in lost.items() if name in _WHATEVER_THE_ACTION}
    if not all(map(_only_spares, lost, lost.values())):
        flags = " ".join(as_flag(name, value) for name, value in lost.items())
        return f"made with {flags}. To have it back, run this again with that."
    if earlier.report.status == "protected" != report.status and not has_outdated_verdict(earlier.report):
        return "fully protected. To have that back, run the earlier command again."
    return None
