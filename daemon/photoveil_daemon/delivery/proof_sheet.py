"""A proof sheet: one HTML file that shows an editor each result, what was done and checked, and the file's hash.

`add` each result, and then take the `html`. It is never given an original.
"""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from html import escape
from importlib.resources import files
from pathlib import Path

from photoveil.errors import PhotoveilError
from photoveil.report import Headline, Report
from photoveil_daemon import VERSION
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.files.replace import digest, digest_at
from photoveil_daemon.jobs.already_done import part_of

Preview = Callable[[bytes | Path, int], tuple[bytes, int, int]]
"""`engine_calls.preview`, called here or through a worker."""

_OPENING = '<!doctype html>\n<html lang="en" data-photoveil-proof-sheet="1">'
_PICTURE_SIDE = 640
_BY_URGENCY = ("bad", "warn", "plain", "good")
_LIMITS = (
    "A face or a text that was not found is not protected, so look at each file. The pictures here are small copies "
    "of the saved files, and were not measured: publish the files, and not this sheet."
)


@dataclass(frozen=True)
class SavedFile:
    place: bytes | Path
    """Its content, or where it lies. A video is always given by its path."""
    digest: str
    """Of what Photoveil wrote."""


def is_proof_sheet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING.encode()


def _why_not_shown(report: Report) -> str | None:
    if any(part_of(reason) != "retrieval" for reason in report.reasons):
        return "it needs a look, and may show what was to be hidden."
    changed = report.video.reencoded if report.video else report.psnr is not None
    shows_nobody = report.faces_searched and all(face.passed_over for face in report.faces)
    return None if changed and (report.hides_someone or shows_nobody) else "nothing in the picture was hidden."


def _checks(report: Report) -> Iterator[str]:
    """Only what the report shows to have been measured on the saved file."""
    if covered := sum(face.verdict == "hidden" and face.chance == 0 for face in report.faces):
        yield f"Faces whose cover is in the saved file: {covered}."
    if chances := [face.chance for face in report.faces if face.chance and face.verdict != "kept"]:
        yield (
            f"Faces compared with their originals by {len(report.models)} recognisers: {len(chances)}. "
            f"The highest chance that a face search finds one is about {max(chances):.0%}."
        )
    if covered := sum(detail.verdict == "hidden" for detail in report.details):
        yield f"Texts, plates, codes and boxes whose cover is in the saved file: {covered}."
    if report.retrieval and report.retrieval.models:
        yield "Image search was tried on the saved file."


def _not_looked_for(report: Report) -> list[str]:
    searched = {"Faces.": report.faces_searched, "Text, number plates and codes.": report.details_searched}
    return [what for what, looked in searched.items() if not looked]


def _naming_nobody_hidden(report: Report) -> Report:
    """Who a covered face may be, and who is enrolled, is the user's to know and not the editor's."""
    faces = tuple(replace(face, maybe=None, if_confirmed=None) for face in report.faces)
    return replace(report, faces=faces, notes=tuple(note for note in report.notes if note.code != "people_overridden"))


def _facts(report: Report, saved: SavedFile | None) -> str:
    rows = {"Found and done" if saved else "Why": [escape(report.detail)], "Notes": [*map(escape, report.warnings)]}
    if saved:
        rows["Checked"] = [*_checks(report)] or ["Nothing was measured."]
        rows["Not looked for"] = _not_looked_for(report)
        rows["SHA-256"] = [f"<code>{escape(saved.digest)}</code>"]
    return "".join(
        f"<dt>{title}</dt>" + "".join(f"<dd>{line}</dd>" for line in lines) for title, lines in rows.items() if lines
    )


def _status(headline: Headline, count: str = "") -> str:
    return f'<span class="status {headline.tone}">{headline.title}{count}</span>'


class ProofSheet:
    def __init__(self, preview: Preview) -> None:
        self._preview, self._entries = preview, list[tuple[Headline, str]]()

    def _picture(self, report: Report, saved: SavedFile | None) -> str:
        def withheld(because: str) -> str:
            return f'<p class="withheld">No picture: {because}</p>'

        if saved is None:
            return withheld("no file was made.")
        if because := _why_not_shown(report):
            return withheld(because)
        try:
            content = saved.place.read_bytes() if isinstance(saved.place, Path) and not report.video else saved.place
            jpeg, _, _ = self._preview(content, _PICTURE_SIDE)
            if (digest_at(content) if isinstance(content, Path) else digest(content)) != saved.digest:
                return withheld("the file has changed since it was saved.")
        except (OSError, PhotoveilError, DaemonError):
            return withheld("the saved file could not be read.")
        return f'<img alt="The saved file" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'

    def add(self, name: str, report: Report, saved: SavedFile | None) -> None:
        """Under the saved file's name, or that of the file that failed."""
        report, saved = _naming_nobody_hidden(report), None if report.error else saved
        words = f"<h2>{escape(name)}</h2><p>{_status(report.headline)}</p><dl>{_facts(report, saved)}</dl>"
        self._entries.append((report.headline, f"<article>{self._picture(report, saved)}<div>{words}</div></article>"))

    def html(self) -> bytes:
        """What failed or needs a look comes first. It loads nothing, and runs no script."""
        entries = sorted(self._entries, key=lambda entry: _BY_URGENCY.index(entry[0].tone))
        counts = Counter(headline for headline, _ in entries)
        style = (files(__package__) / "proof_sheet.css").read_text("utf-8")
        allowed = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
        lines = (
            _OPENING,
            '<meta charset="utf-8">',
            f"""<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; """
            f"""style-src 'sha256-{allowed}'">""",
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>Proof sheet</title><style>{style}</style><header><h1>Proof sheet</h1>",
            f"<p>Files: {len(entries):,}. Made on {datetime.now().astimezone():%Y-%m-%d} by Photoveil {VERSION}.</p>",
            f"<p>{' '.join(_status(headline, f': {count:,}') for headline, count in counts.items())}</p>",
            f"<p>{_LIMITS}</p></header><main>",
            *(article for _, article in entries),
            "</main></html>",
        )
        return "\n".join(lines).encode(errors="replace")  # A file's name may hold bytes that are not text.
