"""`photoveil index`."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from photoveil.errors import PhotoveilError
from photoveil_daemon.cli.terminal import printable
from photoveil_daemon.config.home import Home
from photoveil_daemon.errors import explain
from photoveil_daemon.files.replace import write_private

if TYPE_CHECKING:
    import numpy as np

app = typer.Typer(name="index", help="The photos that yours are hidden from, in image search.", no_args_is_help=True)


def _skip(path: Path, error: Exception) -> None:
    typer.echo(f"Skipped {printable(path)}: {explain(error)['message']}", err=True)


def _read(paths: Iterable[Path]) -> Iterator["np.ndarray"]:
    from photoveil.imaging import decode
    from photoveil.imaging.shrinking import shrink
    from photoveil_daemon.files.walk import check_readable

    for path in paths:
        try:
            check_readable(path)
            yield shrink(decode(path.read_bytes()).frames[0])
        except (PhotoveilError, OSError) as error:
            _skip(path, error)


@app.command()
def build(folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="DIR")]) -> None:
    """Fit the clusters to the photos in a folder and below it, and use them from now on."""
    from rich.progress import track

    from photoveil.hiding.index import MOST_PHOTOS, build_index
    from photoveil.runtime.device import choose_device
    from photoveil_daemon.config.settings_file import change_settings, load_settings
    from photoveil_daemon.files.walk import is_photo, online_only, walk

    home = Home.find()
    device = choose_device(load_settings(home).device)
    files = (Path(entry) for entry in walk(folder, on_error=_skip) if entry.is_file())
    paths = [path for path in files if is_photo(path) and not online_only(path)]
    sample = paths[:: max(1, math.ceil(len(paths) / MOST_PHOTOS))]
    content = build_index(_read(track(sample, "Reading photos", transient=True)), device)
    write_private(home.index, content)
    change_settings(home, lambda _: {"index": home.index})
    typer.echo(f"Photos are now hidden from the likes of those in {printable(folder)}. To undo: photoveil index reset")


@app.command()
def reset() -> None:
    """Go back to the built-in reference set, and delete yours."""
    from photoveil_daemon.config.settings_file import change_settings

    home = Home.find()
    change_settings(home, lambda _: {"index": None})
    home.index.unlink(missing_ok=True)
    typer.echo("The built-in reference set is in use.")
