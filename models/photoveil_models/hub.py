"""Files from the model hub: pinned by hash, fetched once, and gone on with after an interruption.

The hub's client makes the requests, with the system's certificates. Its own downloader starts afresh in each process.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from photoveil_models.errors import ModelError

Arrived = Callable[[int], None]
"""Is told how many bytes are here."""

SECONDS_TO_CONNECT, SECONDS_OF_SILENCE = 5, 30
SECONDS_AFTER_A_REFUSAL, SECONDS_AFTER_NO_ANSWER = 6 * 3600, 600
UNFINISHED = ".unfinished"

on_demand = True
"""Whether `fetch` may download. The daemon's worker turns it off, so that no photo waits unseen for the network."""

# Its client would otherwise tell the hub which programs run here. It reads this when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


class HubError(ModelError):
    """The message says why a file cannot be had."""


class Unreachable(HubError):
    """No other file would fare better."""


@dataclass(frozen=True)
class HubFile:
    repo: str
    name: str
    revision: str
    sha256: str

    @property
    def url(self) -> str:
        from huggingface_hub import constants

        return f"{constants.ENDPOINT}/{self.repo}/resolve/{self.revision}/{self.name}"

    @property
    def cached(self) -> Path:
        """Its place in the hub's cache."""
        from huggingface_hub import constants

        repo = Path(constants.HF_HUB_CACHE, f"models--{self.repo.replace('/', '--')}")
        return repo / "snapshots" / self.revision / self.name

    def is_at(self, path: Path) -> bool:
        with suppress(FileNotFoundError), path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256
        return False


def _beside(path: Path, ending: str) -> Path:
    return path.parent / UNFINISHED / f"{path.name}.{ending}"


def refusal(file: HubFile, path: Path) -> str | None:
    """Why the last try failed, for as long as the same address is not asked again."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(_beside(path, "refused").read_bytes())
        if stored["version"] == 1 and stored["url"] == _digest_of(file.url) and time.time() < stored["until"]:
            return str(stored["message"])
    return None


def remember(file: HubFile, path: Path, error: HubError, seconds: float = SECONDS_AFTER_NO_ANSWER) -> HubError:
    stored = {"version": 1, "url": _digest_of(file.url), "message": str(error), "until": time.time() + seconds}
    with suppress(OSError):
        _beside(path, "refused").parent.mkdir(parents=True, exist_ok=True)
        _beside(path, "refused").write_text(json.dumps(stored))
    return error


def forget_refusal(path: Path) -> None:
    _beside(path, "refused").unlink(missing_ok=True)


def _digest_of(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()  # A mirror's address may hold a password.


def by_hand(file: HubFile, path: Path) -> str:
    return f"save {file.url} as {path}"


def fetch(file: HubFile) -> Path:
    """The file's place in the hub's cache. Only its first use touches the network."""
    path = file.cached
    if not path.exists():
        if not on_demand:
            why = refusal(file, path) or f"{file.repo} has not been downloaded yet."
            raise HubError(f"{why} `photoveil models get` fetches it.")
        try:
            download(file, path)
        except HubError as error:
            raise HubError(f"{error} To install it by hand, {by_hand(file, path)}") from error
    elif not file.is_at(path):
        raise HubError(f"{path} is damaged. Delete it, or run `photoveil models get`.")
    return path


def download(file: HubFile, path: Path, arrived: Arrived = lambda _: None) -> None:
    """See to it that `path` is the file. While another process fetches it, this one follows its progress."""
    from filelock import FileLock, Timeout

    part = _beside(path, "part")
    try:
        part.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(_beside(path, "lock"), timeout=0.2)
        while True:
            with suppress(Timeout), lock:
                return None if file.is_at(path) else _download(file, path, part, arrived)
            with suppress(FileNotFoundError):
                arrived(part.stat().st_size)
    except OSError as error:
        raise remember(file, path, HubError(f"{file.repo} could not be saved: {error.strerror}.")) from error


def _download(file: HubFile, path: Path, part: Path, arrived: Arrived) -> None:
    if why := refusal(file, path):
        raise HubError(why)
    while not _stream(file, path, part, arrived):
        pass
    if not file.is_at(part):
        part.unlink()
        raise remember(file, path, HubError(f"{file.repo} arrived damaged, and was thrown away."))
    part.replace(path)
    forget_refusal(path)


def _stream(file: HubFile, path: Path, part: Path, arrived: Arrived) -> bool:
    """Add to `part`, and say whether it is whole. A connection that breaks counts only if it brought nothing new."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers, httpx

    if constants.HF_HUB_OFFLINE:
        raise HubError("The model hub was not asked, as HF_HUB_OFFLINE is set.")
    with part.open("ab") as stream:
        had = stream.tell()
        headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={had}-"} if had else {})
        silence = max(SECONDS_OF_SILENCE, constants.HF_HUB_DOWNLOAD_TIMEOUT)
        timeout = httpx.Timeout(silence, connect=SECONDS_TO_CONNECT)
        try:
            with get_session().stream("GET", file.url, headers=headers, timeout=timeout) as answer:
                status = answer.status_code
                if had and status == 416:  # there is no more
                    return True
                if status not in (200, 206):
                    seconds = SECONDS_AFTER_A_REFUSAL if status in (401, 403, 404) else SECONDS_AFTER_NO_ANSWER
                    raise remember(file, path, HubError(f"The model hub refused {file.repo} (HTTP {status})."), seconds)
                if status == 200:  # all of it again
                    stream.truncate(0)
                    stream.seek(0)
                for chunk in answer.iter_bytes():
                    stream.write(chunk)
                    stream.flush()
                    arrived(stream.tell())
        except httpx.HTTPError as error:
            if stream.tell() > had:
                return False
            raise remember(file, path, Unreachable(_why_unreachable(error))) from error
    return True


def _why_unreachable(error: Exception) -> str:
    if "certificate" in str(error).lower():
        return "This computer does not trust the model hub's certificate: check its clock, and any proxy."
    return "The model hub could not be reached: check the internet connection."


def remove_cached(file: HubFile) -> None:
    """With the blob that the hub's own client links it to. What other programs keep in the cache stays."""
    path, repo = file.cached, file.cached.parents[2]
    for each in path, repo / "blobs" / file.sha256:
        each.unlink(missing_ok=True)
    shutil.rmtree(path.parent / UNFINISHED, ignore_errors=True)
    for folder in path.parent, repo / "snapshots", repo / "blobs", repo:
        with suppress(OSError):
            folder.rmdir()
