"""The recommended pack's download, as a call for a worker of its own."""

from pathlib import Path

from photoveil_daemon.worker.worker_process import progress
from photoveil_models.pack import PackFile, download


def download_pack(models: list[PackFile], folder: Path) -> None:
    """Its progress is a count of bytes."""
    report = progress.get()
    download(models, folder, lambda count: report("downloading", count))
