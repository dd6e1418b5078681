"""`photoveil doctor`."""

from typing import Annotated

import typer

from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.store.home import DEFAULT_PORT, Home

app = typer.Typer()

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@app.command()
def doctor(
    port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="The port to check when no daemon is running.")
    ] = DEFAULT_PORT,
) -> None:
    """Check this installation, and say how to mend it."""
    from photoveil_daemon.service.checkup import check_up

    problems = 0
    for finding in check_up(Home.find(), port):
        level = typer.style(f"{finding.level:9}", fg=_COLOURS[finding.level])
        typer.echo(f"{level}{finding.subject:11}{printable(finding.words)}")
        for line in finding.mend.splitlines():
            typer.echo(f"{'':20}{printable(line)}")
        problems += finding.level == "problem"
    raise typer.Exit(1 if problems else 0)
