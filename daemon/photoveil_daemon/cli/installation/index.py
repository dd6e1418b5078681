"""`photoveil index`."""

from pathlib import Path
from typing import Annotated

import typer

from photoveil_daemon.cli.installation.models import fetch_needed
from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.errors import explain
from photoveil_daemon.files.replace import write_private
from photoveil_daemon.store.home import Home

app = typer.Typer(name="index", help="The photos that yours are hidden from, in image search.", no_args_is_help=True)


def _skip(path: Path, why: str) -> None:
    typer.echo(f"Skipped {printable(path)}: {why}", err=True)


@app.command()
def build(folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="DIR")]) -> None:
    """Fit the clusters to the photos in a folder and below it, and use them from now on."""
    from rich.progress import Progress

    from photoveil_daemon.files.walk import is_photo, online_only, walk
    from photoveil_daemon.store.settings.file import change_settings, load_settings
    from photoveil_daemon.worker import engine_calls
    from photoveil_daemon.worker.supervisor import Worker

    home = Home.find()
    entries = walk(folder, on_error=lambda path, error: _skip(path, explain(error)["message"]))
    files = (Path(entry) for entry in entries if entry.is_file())
    paths = [path for path in files if is_photo(path) and not online_only(path)]
    fetch_needed(home, load_settings(home), faces=False, hiding=True)
    with Worker(home) as worker, Progress(transient=True) as bar:
        task = bar.add_task("Reading photos", total=1)
        content, skipped = worker.call(
            engine_calls.build_index, paths, progress=lambda _, done: bar.update(task, completed=done)
        )
    for path, why in skipped.items():
        _skip(path, why)
    write_private(home.index, content)
    change_settings(home, lambda _: {"index": home.index})
    typer.echo(f"Photos are now hidden from the likes of those in {printable(folder)}. To undo: photoveil index reset")


@app.command()
def reset() -> None:
    """Go back to the built-in reference set, and delete yours."""
    from photoveil_daemon.store.settings.file import change_settings

    home = Home.find()
    change_settings(home, lambda _: {"index": None})
    home.index.unlink(missing_ok=True)
    typer.echo("The built-in reference set is in use.")
