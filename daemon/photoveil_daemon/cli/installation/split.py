"""`photoveil split`."""

from pathlib import Path
from typing import Annotated

import typer

from photoveil_daemon.files.replace import write_private
from photoveil_daemon.store.home import DEFAULT_PORT, Home

app = typer.Typer(name="split", help="Let a stronger machine of yours make the cloaks.", no_args_is_help=True)


@app.command()
def serve(
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT + 1,
    certificate: Annotated[Path | None, typer.Option(help="A PEM certificate. Needed beyond 127.0.0.1.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its private key, unless the same file holds it.")] = None,
) -> None:
    """On the strong machine: turn other machines' probe gradients into noise."""
    import ssl

    from photoveil_daemon.store.split import is_loopback

    tls = None
    if certificate:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(certificate, key)
    elif not is_loopback(host):
        raise typer.BadParameter("beyond this machine, give --certificate; or leave --host out and use an SSH tunnel")

    from aiohttp import web

    from photoveil_daemon.access.tokens import secret_at
    from photoveil_daemon.service.split_server import create_app
    from photoveil_daemon.store.settings.file import load_settings

    home = Home.find()
    server = create_app(secret_at(home.split_token), load_settings(home).device)
    typer.echo(f"On the weak machine, run `photoveil split use URL` and give it the token in {home.split_token}")
    web.run_app(server, host=host, port=port, ssl_context=tls, access_log=None)


@app.command()
def use(
    url: str,
    token: Annotated[str, typer.Option(prompt=True, hide_input=True, help="Asked for when left out.")],
    certificate: Annotated[Path | None, typer.Option(help="The server's certificate, if self-signed.")] = None,
) -> None:
    """On the weak machine: send probe gradients, never pixels, to that server."""
    from photoveil_daemon.errors import DaemonError
    from photoveil_daemon.store.settings import validate
    from photoveil_daemon.store.split import Remote

    pem = certificate.read_text(errors="replace") if certificate else None
    remote = validate(Remote, {"url": url, "token": token.strip(), "certificate": pem})
    try:
        remote(b"")
    except OSError as error:
        raise DaemonError("unreachable", f"{remote.url} cannot be used: {error}.") from None
    write_private(Home.find().split, remote.model_dump_json())
    typer.echo(f"Cloaks are now made with {remote.url}. It sees no pixels, but a gradient shows a face's outline.")


@app.command()
def off() -> None:
    """Make every cloak on this machine again."""
    Home.find().split.unlink(missing_ok=True)
    typer.echo("Cloaks are made on this machine.")
