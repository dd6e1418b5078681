"""`photoveil models`."""

import typer

from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.config.home import Home

app = typer.Typer(
    name="models", help="The face models: built in, the recommended pack, your own.", no_args_is_help=True
)


def _show(*, hashed: bool) -> bool:
    """Print the list, and say whether a file is damaged."""
    from photoveil_daemon.config.model_list import list_models
    from photoveil_daemon.config.settings_file import load_settings

    home = Home.find()
    models = list_models(home, load_settings(home), hashed=hashed)
    for m in models:
        typer.echo(f"{printable(m.name):28}{m.role:8}{m.source:10}{m.bytes / 1e6:6.1f} MB  {m.state:9}{m.licence}")
    if any(model.source == "pack" and model.state != "ready" for model in models):
        typer.echo("\n`photoveil models get` downloads what the pack lacks. The built-in models work without it.")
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
    """Download or mend the recommended pack (300 MB), and use it."""

    from rich.progress import DownloadColumn, Progress

    from photoveil_daemon.config.settings_file import change_settings
    from photoveil_models.pack import download, lacking

    home = Home.find()
    change_settings(home, lambda _: {"pack": True})
    wanted = lacking(home.pack)
    with Progress(*Progress.get_default_columns(), DownloadColumn(), transient=True) as bar:
        task = bar.add_task("Downloading", total=sum(model.bytes for model in wanted))
        download(wanted, home.pack, lambda count: bar.update(task, completed=count))
    typer.echo("The recommended pack is ready.")


@app.command()
def decline() -> None:
    """Neither download nor use the recommended pack."""
    from photoveil_daemon.config.settings_file import change_settings

    change_settings(Home.find(), lambda _: {"pack": False})
    typer.echo("Photoveil uses its built-in models. `photoveil models get` adds the pack.")
