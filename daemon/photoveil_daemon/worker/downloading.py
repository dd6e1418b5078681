"""The models' download, as a call for a worker of its own."""

from pathlib import Path

from photoveil_daemon.worker.worker_process import progress
from photoveil_models.downloads import Model, download


def download_models(models: list[Model], folder: Path) -> None:
    """Its progress is a count of bytes."""
    report = progress.get()
    download(models, folder, lambda count: report("downloading", count))
