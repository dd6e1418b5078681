"""`photoveil check`."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from photoveil.options import Retrieval
from photoveil.report import Report
from photoveil_daemon.cli.models import fetch_needed
from photoveil_daemon.cli.terminal import printable, roughly
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home

app = typer.Typer()

EXIT_CODES = {"protected": 0, "partial": 3, "failed": 1}
_THIS_VERY_PHOTO = (
    "Similarity is to this very photo. A search has only other photos of a person, which are less alike, "
    "so the verdict follows the chance."
)


@app.command()
def check(
    original: Path,
    protected: Path,
    retrieval: Annotated[
        Retrieval | None,
        typer.Option(help="Whether it must be hidden from image search. Default: only if Photoveil hid this copy."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one line of JSON.")] = False,
) -> None:
    """Measure a protected photo against its original.

    Exits with 0 if nothing gives it away, 3 if a face, image search or metadata does, and 1 if it cannot be measured.
    """
    from photoveil_daemon.store.reports import failure

    try:
        report = _measure(Home.find(), _photo(original), _photo(protected), retrieval)
    except (DaemonError, OSError) as error:
        if not as_json:
            raise
        report = failure(error)
    if as_json:
        typer.echo(json.dumps({"input": str(original), "output": str(protected)} | report.to_dict()))
    else:
        _show(report)
    raise typer.Exit(EXIT_CODES[report.status])


def _photo(path: Path) -> bytes:
    from photoveil_daemon.files.walk import is_video

    if is_video(path):
        raise DaemonError("unsupported_format", f"{path} is a video. `check` measures only photos.")
    return path.read_bytes()


def _measure(home: Home, original: bytes, copy: bytes, retrieval: Retrieval | None) -> Report:
    from photoveil_daemon.jobs.protecting import FileProtector
    from photoveil_daemon.store.history import History
    from photoveil_daemon.store.settings import engine_options
    from photoveil_daemon.store.settings_file import load_settings
    from photoveil_daemon.worker import engine_calls
    from photoveil_daemon.worker.supervisor import Worker

    settings = load_settings(home)
    with Worker(home) as worker, closing(History(home)) as history:
        if retrieval is None:
            ours, _ = FileProtector(history.outputs, worker.call).recognise(copy)
            retrieval = "hide" if ours and ours.hidden else "keep"
        fetch_needed(home, settings, hiding=retrieval == "hide")
        options = replace(engine_options(home, settings), retrieval=retrieval)
        return worker.call(engine_calls.check, original, copy, options)


def _show(report: Report) -> None:
    typer.echo(report.summary)
    models = {model.name: model for model in report.models}
    for number, face in enumerate(report.faces, 1):
        x, y, width, height = face.box
        typer.echo(f"\nFace {number} ({width} x {height} at {x}, {y}): {face.verdict.replace('_', ' ')}")
        if face.person:
            typer.echo(f"  This is {printable(face.person)}.")
        if face.chance is not None:
            typer.echo(f"  Chance that a face search finds them: {roughly(face.chance)}")
        for name, after in face.similarity.items():
            before, model = face.similarity_before.get(name), models[name]
            change = f"{after:.2f}" if before is None else f"{before:.2f} -> {after:.2f}"
            typer.echo(
                f"  {printable(name)} ({model.role}): similarity {change}, same person above {model.threshold:.2f}"
            )
    if any(face.similarity for face in report.faces):
        typer.echo(f"\n{_THIS_VERY_PHOTO}")
    if report.retrieval and report.retrieval.models:
        typer.echo(f"\nImage search: {report.retrieval.verdict.replace('_', ' ')}. {report.retrieval.summary}")
        for search in report.retrieval.models:
            typer.echo(f"  {search.name}: {search.summary}")
    if report.ssim is not None:
        typer.echo(f"\nQuality: SSIM {report.ssim:.3f}" + (f", PSNR {report.psnr:.1f} dB" if report.psnr else ""))
    for warning in report.warnings:
        typer.echo(f"Note: {warning}")
