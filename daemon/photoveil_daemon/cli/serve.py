"""`photoveil serve` and `photoveil stop`."""

import sys
import threading
import time
from typing import Annotated

import typer

from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import DEFAULT_PORT, Home

app = typer.Typer()

_SECONDS_TO_WAIT = 30


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = DEFAULT_PORT,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not open the page.")] = False,
) -> None:
    """Start the daemon and open its page."""
    from filelock import FileLock, Timeout

    from photoveil_daemon.access.client import connect

    home = Home.find()
    lock = FileLock(home.daemon_lock)
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while time.monotonic() < deadline:  # the lock's holder may be starting, or stopping
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            if client := connect(home):
                typer.echo(f"Photoveil is running already at http://127.0.0.1:{client.port}/")
                if not no_open:
                    _open(client.request("POST", "/sign-in/link")["url"])
                return
        else:
            try:
                return _run(home, port, no_open)
            finally:
                lock.release()
    raise DaemonError("unreachable", "Another Photoveil daemon is running, but does not answer. End its process first.")


@app.command()
def stop() -> None:
    """Stop the daemon."""
    from filelock import FileLock, Timeout

    from photoveil_daemon.access.client import connect

    home = Home.find()
    if client := connect(home):
        client.request("POST", "/stop")
    try:
        with FileLock(home.daemon_lock, timeout=_SECONDS_TO_WAIT):
            typer.echo("Photoveil has stopped." if client else "Photoveil was not running.")
    except Timeout:
        raise DaemonError("unreachable", "The daemon does not stop. End its process.") from None


def _run(home: Home, port: int, no_open: bool) -> None:
    from photoveil_daemon.api.context import Daemon
    from photoveil_daemon.service import server
    from photoveil_daemon.store.settings.file import load_settings

    def announce(daemon: Daemon) -> None:
        typer.echo(f"Photoveil is running at http://127.0.0.1:{daemon.port}/ (Ctrl+C stops it)")
        try:
            load_settings(home)
        except DaemonError as error:
            typer.echo(f"photoveil: {error}", err=True)
        if not no_open:
            threading.Thread(target=_open, args=(daemon.page.link(),), daemon=True).start()

    server.run(home, port, announce)


def _open(link: str) -> None:
    import webbrowser

    if not webbrowser.open(link) and sys.stdout and sys.stdout.isatty():  # shown to a person, never to a log
        typer.echo(f"No browser was found. This link signs you in once, within two minutes:\n{link}")
