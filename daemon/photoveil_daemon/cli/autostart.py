"""`photoveil autostart`."""

from typing import Annotated

import typer

from photoveil_daemon.config.home import DEFAULT_PORT, Home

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
    from photoveil_daemon.config.autostart import start_at_login

    home = Home.find()
    running = connect(home)
    start_at_login(home, port or (running.port if running else DEFAULT_PORT))
    typer.echo("Photoveil will start when you log in." + ("" if running else " `photoveil serve` starts it now."))


@app.command()
def off() -> None:
    """No longer start it at login."""
    from photoveil_installer.autostart import login_item

    login_item().turn_off()
    typer.echo("Photoveil will not start when you log in. `photoveil stop` stops it now.")
