"""`photoveil restore` and `photoveil vault`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.store.home import Home

app = typer.Typer()
vault = typer.Typer(name="vault")


@app.command()
def restore(
    path: Annotated[Path, typer.Argument(metavar="PATH", readable=False, help="A photo or a folder.")],
    deleted: Annotated[bool, typer.Option("--deleted", help="Bring back deleted photos too.")] = False,
) -> None:
    """Bring back the originals of photos that were replaced in place."""
    from photoveil_daemon.delivery.restore import restore
    from photoveil_daemon.files.walk import real
    from photoveil_daemon.watching.records.store import Store

    home = Home.find()

    def spare(file: Path, digest: str) -> None:
        with closing(Store(home)) as store:
            store.spare(file, digest)

    files = restore(home, real(path), spare, deleted=deleted)
    for file in files:
        typer.echo(printable(f"{file.path}: {file.message}"), err=file.outcome == "failed")
    outcomes = {file.outcome for file in files}
    if "left" in outcomes:
        typer.echo("To bring one of those back from the vault, restore it by its name. --deleted brings back them all.")
    if outcomes & {"restored", "beside"}:
        typer.echo("Originals are not protected. A watched folder leaves them alone until they change.")
    raise typer.Exit("failed" in outcomes)


@vault.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show, move or empty the vault of originals."""
    if not context.invoked_subcommand:
        _show()


@vault.command()
def move(directory: Annotated[Path, typer.Argument(metavar="DIR", help="New, empty, or another vault.")]) -> None:
    """Move the vault, as to a larger or an encrypted drive."""
    from photoveil_daemon.delivery.move import move_vault
    from photoveil_daemon.delivery.vault import Vault
    from photoveil_daemon.files.walk import real
    from photoveil_daemon.store.settings.file import load_settings
    from photoveil_daemon.watching.watchlist import check_vault

    home = Home.find()
    check_vault(load_settings(home), real(directory))
    old = load_settings(home).vault
    away = old and not Vault(old).exists()
    move_vault(home, real(directory))
    _show()
    if away and old != real(directory):
        typer.echo(
            f"Nothing was moved from {printable(old)}, which is not there. Photoveil tells you if it comes back."
        )


@vault.command()
def empty(
    older_than: Annotated[int | None, typer.Option(min=1, max=36500, metavar="DAYS", help="Keep the newer.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete originals for good."""
    from photoveil_daemon.delivery.vault import open_vault

    if not yes:
        _show()
        which = f"those stored over {older_than} days ago" if older_than else "them all"
        typer.confirm(f"Delete {which}? They may be the only copies, and cannot be brought back.", abort=True)
    with open_vault(Home.find()) as originals:
        typer.echo(f"Deleted {originals.empty(older_than):,} from the vault.")


def _show() -> None:
    from rich.filesize import decimal

    from photoveil_daemon.delivery.vault import PLAIN, find_vault

    size = find_vault(Home.find()).size()
    count = f"{size['originals']:,} original{'' if size['originals'] == 1 else 's'}"
    typer.echo(f"The vault at {printable(size['path'])} holds {count} ({decimal(size['bytes'])}).\n{PLAIN}")
