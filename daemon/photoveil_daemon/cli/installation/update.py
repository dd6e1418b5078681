"""`photoveil update`."""

import subprocess
import time

import typer

from photoveil_daemon.cli.serve import stop
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home

app = typer.Typer()

_SECONDS_TO_START = 60


@app.command()
def update() -> None:
    """Bring Photoveil up to date. Your settings, history and vault stay."""
    from photoveil_daemon.access.client import connect
    from photoveil_installer import update as checkout
    from photoveil_installer.extension import usual_place

    home = Home.find()
    try:
        if not checkout.is_behind():
            typer.echo("Photoveil is up to date.")
            return
        handed_out = [place for place in {home.extension, usual_place(home.extension)} if place.exists()]
        if running := connect(home):
            stop()
        try:
            checkout.move_forward()
            runs = [["extension", "--out", str(place)] for place in handed_out] or [["--version"]]
            if any(subprocess.run(checkout.new_command(*run), stdout=subprocess.DEVNULL).returncode for run in runs):
                running = None
                raise DaemonError(
                    "conflict", "The update is not finished, and Photoveil is not running. Start it again."
                )
        finally:
            if running:
                _start(home, checkout.new_command("serve", "--no-open", "--port", str(running.port)))
    except checkout.UpdateError as error:
        raise DaemonError("conflict", str(error)) from None
    typer.echo("Photoveil was updated.")
    if handed_out:
        typer.echo("Reload the extension in each browser. In Firefox, install it again: see `photoveil extension`.")


def _start(home: Home, command: list[str]) -> None:
    from photoveil_daemon.access.client import connect

    with home.log.open("ab") as log:
        flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        daemon = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, creationflags=flags
        )
    deadline = time.monotonic() + _SECONDS_TO_START
    while not connect(home):
        if daemon.poll() is not None or time.monotonic() > deadline:
            raise DaemonError("unreachable", f"Photoveil did not start again, so nothing is protected. See {home.log}.")
        time.sleep(0.2)
    typer.echo("Photoveil is running again, in the background. `photoveil stop` stops it.")
