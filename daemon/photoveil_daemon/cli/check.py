"""`photoveil check`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from photoveil.errors import PhotoveilError
from photoveil.report import Report
from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.config.home import Home
from photoveil_daemon.errors import DaemonError

app = typer.Typer()

EXIT_CODES = {"protected": 0, "partial": 3, "failed": 1}


@app.command()
def check(
    original: Path,
    protected: Path,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one line of JSON.")] = False,
) -> None:
    """Measure a protected photo against its original."""
    from photoveil import Protector
    from photoveil_daemon.config.settings import engine_options
    from photoveil_daemon.config.settings_file import load_settings
    from photoveil_daemon.jobs.reports import failure

    home = Home.find()
    try:
        options = engine_options(home, load_settings(home))
        report = Protector(options).check(original.read_bytes(), protected.read_bytes())
    except (PhotoveilError, DaemonError, OSError) as error:
        if not as_json:
            raise
        report = failure(error)
    if as_json:
        typer.echo(json.dumps({"input": str(original), "output": str(protected)} | report.to_dict()))
    else:
        _show(report)
    raise typer.Exit(EXIT_CODES[report.status])


def _show(report: Report) -> None:
    typer.echo(report.summary)
    models = {model.name: model for model in report.models}
    for number, face in enumerate(report.faces, 1):
        x, y, width, height = face.box
        typer.echo(f"\nFace {number} ({width} x {height} at {x}, {y}): {face.verdict.replace('_', ' ')}")
        for name, after in face.similarity.items():
            before, model = face.similarity_before.get(name), models[name]
            change = f"{after:.2f}" if before is None else f"{before:.2f} -> {after:.2f}"
            typer.echo(
                f"  {printable(name)} ({model.role}): similarity {change}, same person above {model.threshold:.2f}"
            )
    if report.retrieval and report.retrieval.models:
        typer.echo(f"\nImage search: {report.retrieval.verdict.replace('_', ' ')}")
        for search in report.retrieval.models:
            found = f"{search.retrieved_before} -> {search.retrieved_after} of {search.references}"
            typer.echo(f"  {search.name}: found by {found} reference images")
    if report.ssim is not None:
        typer.echo(f"\nQuality: SSIM {report.ssim:.3f}" + (f", PSNR {report.psnr:.1f} dB" if report.psnr else ""))
    for warning in report.warnings:
        typer.echo(f"Note: {warning}")
