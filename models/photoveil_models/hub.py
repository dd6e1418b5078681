"""Files from the model hub: fetched once, pinned by hash."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from photoveil_models.errors import ModelError

KNOCK_SECONDS = 5


class HubError(ModelError):
    """The message says which file cannot be had, and why."""


@dataclass(frozen=True)
class HubFile:
    repo: str
    name: str
    revision: str
    sha256: str


def fetch(file: HubFile) -> Path:
    """The file's place in the hub's cache. Only its first use touches the network."""
    cached = try_to_load_from_cache(file.repo, file.name, revision=file.revision)
    path = Path(cached if isinstance(cached, str) else _download(file))
    with path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != file.sha256:
            raise HubError(f"{file.repo} is damaged. Delete {path.resolve()} to have it downloaded again.")
    return path


def _download(file: HubFile) -> str:
    try:
        # A download retries for minutes when there is no hub, so knock once first.
        get_hf_file_metadata(hf_hub_url(file.repo, file.name, revision=file.revision), timeout=KNOCK_SECONDS)
        return hf_hub_download(file.repo, file.name, revision=file.revision)
    except Exception as error:  # The hub client's HTTP library, and so its errors, differ between its versions.
        raise HubError(
            f"{file.repo} could not be downloaded from the model hub ({type(error).__name__}). "
            "Connect to the internet and try again: it is needed only once."
        ) from error
