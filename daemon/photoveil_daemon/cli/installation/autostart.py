"""`photoveil autostart`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.store.home import DEFAULT_PORT, Home

app = typer.Typer(name="autostart", help="Start the daemon when you log in.", no_args_is_help=True)


@app.command()
def on(
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="N", help=f"Default: the running daemon's, or {DEFAULT_PORT}."),
    ] = None,
) -> None:
    """Start it at each login, from the next one on."""
    from photoveil_daemon.access.client import connect
    from photoveil_daemon.store.autostart import start_at_login
    from photoveil_daemon.store.settings.file import load_settings
    from photoveil_installer.autostart import grant_advice, needs_grant

    home = Home.find()
    running = connect(home)
    start_at_login(home, port or (running.port if running else DEFAULT_PORT))
    typer.echo("Photoveil will start when you log in." + ("" if running else " `photoveil serve` starts it now."))
    settings = load_settings(home)
    places = [Path(sys.prefix), settings.vault, *(p for folder in settings.folders for p in (folder.path, folder.out))]
    if guarded := [printable(place) for place in places if place and needs_grant(place)]:
        typer.secho(f"It needs your permission for {', '.join(guarded)}. {grant_advice()}", fg="yellow")


@app.command()
def off() -> None:
    """No longer start it at login."""
    from photoveil_installer.autostart import login_item

    login_item().turn_off()
    typer.echo("Photoveil will not start when you log in. `photoveil stop` stops it now.")
