"""`photoveil restore` and `photoveil vault`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.config.home import Home

app = typer.Typer()
vault = typer.Typer(name="vault")


@app.command()
def restore(path: Annotated[Path, typer.Argument(metavar="PATH", help="A photo or a folder.")]) -> None:
    """Bring back the originals of photos that were replaced in place."""
    from photoveil_daemon.files.walk import real
    from photoveil_daemon.vault import restore
    from photoveil_daemon.watching.store import Store

    home = Home.find()
    with closing(Store(home)) as store:
        files = restore.restore(home, real(path), store.spare)
    for file in files:
        typer.echo(printable(f"{file.path}: {file.message}"), err=file.outcome == "failed")
    if any(file.outcome in ("restored", "beside") for file in files):
        typer.echo("Originals are not protected. A watched folder leaves them alone until they change.")
    raise typer.Exit(any(file.outcome == "failed" for file in files))


@vault.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show, move or empty the vault of originals."""
    if not context.invoked_subcommand:
        _show()


@vault.command()
def move(directory: Annotated[Path, typer.Argument(metavar="DIR", help="New, empty, or another vault.")]) -> None:
    """Move the vault, as to a larger or an encrypted drive."""
    from photoveil_daemon.config.settings_file import load_settings
    from photoveil_daemon.files.walk import real
    from photoveil_daemon.vault.originals import move_vault
    from photoveil_daemon.watching.watchlist import check_vault

    home = Home.find()
    check_vault(load_settings(home), real(directory))
    move_vault(home, real(directory))
    _show()


@vault.command()
def empty(
    older_than: Annotated[int | None, typer.Option(min=1, max=36500, metavar="DAYS", help="Keep the newer.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete originals for good."""
    from photoveil_daemon.vault.originals import open_vault

    if not yes:
        _show()
        which = f"those stored over {older_than} days ago" if older_than else "them all"
        typer.confirm(f"Delete {which}? They may be the only copies, and cannot be brought back.", abort=True)
    with open_vault(Home.find()) as originals:
        typer.echo(f"Deleted {originals.empty(older_than):,} from the vault.")


def _show() -> None:
    from rich.filesize import decimal

    from photoveil_daemon.vault.originals import PLAIN, find_vault

    size = find_vault(Home.find()).size()
    count = f"{size['originals']:,} original{'' if size['originals'] == 1 else 's'}"
    typer.echo(f"The vault at {printable(size['path'])} holds {count} ({decimal(size['bytes'])}).\n{PLAIN}")
