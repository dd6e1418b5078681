"""`photoveil extension`."""

from pathlib import Path
from typing import Annotated

import typer

from photoveil_daemon.store.home import DEFAULT_PORT, Home

app = typer.Typer()


@app.command()
def extension(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write it. Default: Photoveil's folder.")
    ] = None,
) -> None:
    """Write the browser extension, and say how to load it."""
    from photoveil_daemon.access.client import connect
    from photoveil_installer.extension import steps, usual_place, write

    home = Home.find()
    written, running = write(out or usual_place(home.extension)), connect(home)
    for browser, lines in steps(written, running.port if running else DEFAULT_PORT).items():
        typer.secho(browser, bold=True)
        for number, line in enumerate(lines, 1):
            typer.echo(f"  {number}. {line}" if len(lines) > 1 else f"  {line}")
        typer.echo()
    typer.echo(f"For the stores:\n  {written.chromium_zip}\n  {written.firefox_zip}")
