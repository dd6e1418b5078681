"""`photoveil models`, and the download that other commands make on first use."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer

from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.store.home import Home
from photoveil_models.errors import HubError

if TYPE_CHECKING:
    from photoveil_daemon.store.settings import Settings
    from photoveil_models.downloads import HubFile

app = typer.Typer(name="models", help="The models: built in, downloaded, and your own.", no_args_is_help=True)


def _names(files: "Iterable[HubFile]") -> str:
    return ", ".join(file.name for file in files)


def _download(files: "Sequence[HubFile]") -> None:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    from photoveil_models.downloads import download

    screen, total = Console(stderr=True), sum(file.bytes for file in files)
    typer.echo(f"Downloading {_names(files)}: {total / 1e6:.0f} MB, once. An interrupted download goes on.", err=True)
    columns = (BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("", total=total)
        download(files, lambda count: bar.update(task, completed=count))


def fetch_needed(home: Home, settings: "Settings", *, faces: bool = True, hiding: bool = False) -> None:
    """Call it before `engine_options`, which looks at what is there. A failure is printed, and stops nothing."""
    from photoveil_models.downloads import backbone_files, lacking, pack_files, recent_failures

    pack = pack_files(home.pack) if faces and settings.pack else []
    wanted = lacking([*pack, *(backbone_files() if hiding else ())])
    if failed := recent_failures(wanted):
        causes = " ".join(dict.fromkeys(failed.values()))
        typer.echo(f"Working without {_names(failed)}. {causes} `photoveil models get` tries again.", err=True)
    if due := [file for file in wanted if file not in failed]:
        if any(file in pack for file in due):
            typer.echo("The recommended face models are optional: `photoveil models decline` skips them.", err=True)
        try:
            _download(due)
        except HubError as error:
            typer.echo(error, err=True)


def _show(*, hashed: bool) -> bool:
    """Print the list, and say whether a file is damaged."""
    from photoveil_daemon.store.model_list import list_models
    from photoveil_daemon.store.settings.file import load_settings

    home = Home.find()
    models = list_models(home, load_settings(home), hashed=hashed)
    for m in models:
        typer.echo(f"{printable(m.name):28}{m.role:15}{m.source:10}{m.bytes / 1e6:6.1f} MB  {m.state:9}{m.licence}")
    if any(model.source in ("pack", "hub") and model.state != "ready" for model in models):
        typer.echo("\n`photoveil models get` downloads what is lacking. The built-in models protect faces without it.")
    return any(model.state == "damaged" for model in models)


@app.command("list")
def list_() -> None:
    """Show each model, its role and whether it is here."""
    _show(hashed=False)


@app.command()
def verify() -> None:
    """Compare each downloaded file with its pinned hash."""
    raise typer.Exit(_show(hashed=True))


@app.command()
def get() -> None:
    """Download or mend the recommended pack (300 MB) and the image search models (307 MB), and use them."""
    from photoveil_daemon.store.settings.file import change_settings
    from photoveil_models.downloads import backbone_files, lacking, pack_files

    home = Home.find()
    change_settings(home, lambda _: {"pack": True})
    if wanted := lacking([*pack_files(home.pack), *backbone_files()], hashed=True):
        for file in wanted:
            file.forget_failure()
        _download(wanted)
    typer.echo("The recommended pack is ready, and so are the image search models.")


@app.command()
def decline() -> None:
    """Neither download nor use the recommended pack."""
    from photoveil_daemon.store.settings.file import change_settings

    change_settings(Home.find(), lambda _: {"pack": False})
    typer.echo("Photoveil uses its built-in models. `photoveil models get` adds the pack.")
