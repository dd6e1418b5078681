"""Files from the model hub: fetched once, pinned by hash."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from photoveil_models.errors import ModelError

KNOCK_SECONDS = 5

# Its client would otherwise tell the hub which programs run here. It reads this when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


class HubError(ModelError):
    """The message says which file cannot be had, and why."""


@dataclass(frozen=True)
class HubFile:
    repo: str
    name: str
    revision: str
    sha256: str

    def is_at(self, path: Path) -> bool:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256


class NotServed(HubError):
    def __init__(self, file: HubFile, status: int | None) -> None:
        super().__init__(
            f"{file.repo} could not be downloaded from the model hub ({f'HTTP {status}' if status else 'no answer'}). "
            "Connect to the internet and try again: it is needed only once."
        )
        self.status = status


def fetch(file: HubFile) -> Path:
    """The file's place in the hub's cache. Only its first use touches the network."""
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(file.repo, file.name, revision=file.revision)
    path = Path(cached if isinstance(cached, str) else download(file))
    if not file.is_at(path):
        raise HubError(f"{file.repo} is damaged. Delete {path.resolve()} to have it downloaded again.")
    return path


def download(file: HubFile, folder: Path | None = None, arrived: Callable[[int], None] = lambda _: None) -> Path:
    """Into `folder`, or else the hub's cache, telling how many bytes have `arrived`. The caller checks the hash."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils.tqdm import tqdm

    class Counting(tqdm):
        count = 0

        def update(self, n: float | None = 1) -> None:
            self.count += int(n or 0)
            arrived(self.count)

        def display(self, *_: object, **__: object) -> bool:
            return False

    try:
        # A download retries for minutes when there is no hub, so knock once first.
        get_hf_file_metadata(hf_hub_url(file.repo, file.name, revision=file.revision), timeout=KNOCK_SECONDS)
        bar = Counting if folder else None
        return Path(hf_hub_download(file.repo, file.name, revision=file.revision, local_dir=folder, tqdm_class=bar))
    except Exception as error:  # The hub client's HTTP library, and so its errors, differ between its versions.
        if isinstance(error, OSError) and error.errno:  # a full disk
            raise HubError(f"{file.repo} could not be saved: {error.strerror}.") from error
        raise NotServed(file, error.response.status_code if isinstance(error, HfHubHTTPError) else None) from error
