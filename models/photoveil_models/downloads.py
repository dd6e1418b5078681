"""Models from the hub: pinned by revision and hash, fetched once, and resumed after an interruption.

The hub's client makes the connections. Its `hf_hub_download` is not used: as of 2.8 it writes each call to a new
temporary file and deletes that on an interruption, so a stopped download would begin again at its first byte.
"""

import builtins
import hashlib
import json
import shutil
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from photoveil_models import catalogue
from photoveil_models.cards import Card
from photoveil_models.errors import HubError

State = Literal["ready", "missing", "damaged"]
OnBytes = Callable[[int], None]
"""Is told how many bytes have arrived. It raises to end the download."""

SECONDS_TO_CONNECT, SECONDS_OF_SILENCE, SECONDS_FOR_THE_LOCK = 5, 30, 0.2
SECONDS_AFTER_A_REFUSAL, SECONDS_AFTER_OTHER_FAILURES = 6 * 3600, 600
"""How long a failure is remembered, so that not every photo waits for the same one."""
_UNFINISHED = ".unfinished"
_FAILURE_VERSION = 1
_HEADERS = {"User-Agent": "photoveil", "Accept-Encoding": "identity"}
"""All that the hub is told. The files are public, so the user's token is never sent."""

on_demand = True
"""Whether loading a model may download it. The daemon's worker turns this off: the daemon shows its own downloads."""


class _Unreachable(HubError):
    """The fault is in the connection, so that other files need not be tried."""


@dataclass(frozen=True)
class HubFile:
    """A model on the hub, and its place on this computer."""

    name: str
    card: Card
    path: Path

    @classmethod
    def in_cache(cls, name: str, card: Card) -> "HubFile":
        """In the hub's own cache, where the library and other programs find it too."""
        from huggingface_hub import constants

        repo = f"models--{card.repo}".replace("/", "--")
        return cls(name, card, Path(constants.HF_HUB_CACHE, repo, "snapshots", str(card.revision), card.file))

    @property
    def url(self) -> str:
        from huggingface_hub import constants

        return f"{constants.ENDPOINT}/{self.card.repo}/resolve/{self.card.revision}/{self.card.file}"

    @property
    def bytes(self) -> int:
        return self.card.bytes or 0

    def state(self, *, hashed: bool = False) -> State:
        if not self.path.exists():
            return "missing"
        whole = self.path.stat().st_size == self.bytes and (not hashed or self._has_its_hash(self.path))
        return "ready" if whole else "damaged"

    def last_failure(self) -> str | None:
        """Why the last try failed, for as long as the same address is not asked again."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(self._working_file("refused").read_bytes())
            if stored["version"] == _FAILURE_VERSION and stored["url"] == self._url_digest():
                return str(stored["message"]) if time.time() < stored["until"] else None
        return None

    def forget_failure(self) -> None:
        self._working_file("refused").unlink(missing_ok=True)

    def _failed(self, error: HubError, seconds: float = SECONDS_AFTER_OTHER_FAILURES) -> HubError:
        """Remember the error, and give it back to be raised."""
        stored = {"url": self._url_digest(), "message": str(error), "until": time.time() + seconds}
        with suppress(OSError):
            self._working_file("refused").parent.mkdir(parents=True, exist_ok=True)
            self._working_file("refused").write_text(json.dumps({"version": _FAILURE_VERSION} | stored))
        return error

    def _url_digest(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()  # A mirror's address may hold a password.

    def _working_file(self, ending: str) -> Path:
        return self.path.parent / _UNFINISHED / f"{self.path.name}.{ending}"

    def _has_its_hash(self, path: Path) -> bool:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.card.sha256

    def _download(self, on_bytes: OnBytes) -> None:
        """While another process fetches the file, this one follows its progress."""
        from filelock import FileLock, Timeout

        part = self._working_file("part")
        try:
            part.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._working_file("lock"), timeout=SECONDS_FOR_THE_LOCK)
            while True:
                with suppress(Timeout), lock:
                    return None if self.state(hashed=True) == "ready" else self._complete(part, on_bytes)
                with suppress(FileNotFoundError):
                    on_bytes(part.stat().st_size)
        except OSError as error:
            raise self._failed(HubError(f"{self.card.repo} could not be saved: {error.strerror}.")) from error

    def _complete(self, part: Path, on_bytes: OnBytes) -> None:
        if why := self.last_failure():
            raise HubError(why)
        while not self._append_to(part, on_bytes):
            pass
        if not self._has_its_hash(part):
            part.unlink()
            raise self._failed(HubError(f"{self.card.repo} arrived damaged, and was thrown away."))
        part.replace(self.path)
        self.forget_failure()

    def _append_to(self, part: Path, on_bytes: OnBytes) -> bool:
        """Say whether the hub has sent all. A connection that breaks is a failure only if it brought nothing new."""
        with part.open("ab") as stream, closing(self._receive(had := stream.tell())) as pieces:
            try:
                for offset, piece in pieces:
                    stream.truncate(offset)
                    stream.write(piece)
                    stream.flush()
                    on_bytes(offset + len(piece))
            except _Unreachable as error:
                if part.stat().st_size > had:
                    return False
                self._failed(error)
                raise
        return True

    def _receive(self, start: int) -> Generator[tuple[int, builtins.bytes], None, None]:
        """The file in pieces, each with its offset: from `start`, or from 0 if the hub sends only whole files."""
        from huggingface_hub import constants, get_session
        from huggingface_hub.utils import httpx

        if constants.HF_HUB_OFFLINE:
            raise HubError("The model hub was not asked, as HF_HUB_OFFLINE is set.")
        timeout = httpx.Timeout(max(SECONDS_OF_SILENCE, constants.HF_HUB_DOWNLOAD_TIMEOUT), connect=SECONDS_TO_CONNECT)
        headers = _HEADERS | ({"Range": f"bytes={start}-"} if start else {})
        try:
            with get_session().stream("GET", self.url, headers=headers, timeout=timeout) as answer:
                if (status := answer.status_code) in (200, 206):
                    offset = start if status == 206 else 0
                    for piece in answer.iter_bytes():
                        yield offset, piece
                        offset += len(piece)
                    return
        except Exception as error:  # The errors of the client, of its proxy settings and of SOCKS share no class.
            raise _Unreachable(_why_unreachable(error)) from error
        if not (start and status == 416):  # That one says that nothing is left to send.
            seconds = SECONDS_AFTER_A_REFUSAL if status in (401, 403, 404) else SECONDS_AFTER_OTHER_FAILURES
            raise self._failed(HubError(f"The model hub refused {self.card.repo} (HTTP {status})."), seconds)


def _why_unreachable(error: Exception) -> str:
    if "certificate" in str(error).lower():
        return "This computer does not trust the model hub's certificate: check its clock, and any proxy."
    return "The model hub could not be reached: check the internet connection, and any proxy (HTTP or SOCKS5)."


def pack_files(folder: Path) -> list[HubFile]:
    return [HubFile(name, card, folder / card.file) for name, card in catalogue.pack().items()]


def backbone_files(*, heavy: bool = True) -> list[HubFile]:
    return [HubFile.in_cache(name, card) for name, card in catalogue.backbones(heavy=heavy).items()]


def backbone_file(name: str) -> HubFile:
    return HubFile.in_cache(name, catalogue.backbones()[name])


def can_hide(*, hashed: bool = False) -> bool:
    """Whether the one backbone is here without which there is no hiding from image search."""
    return backbone_file(catalogue.backbone_for("hash")).state(hashed=hashed) == "ready"


def lacking(files: Iterable[HubFile], *, hashed: bool = False) -> list[HubFile]:
    return [file for file in files if file.state(hashed=hashed) != "ready"]


def recent_failures(files: Iterable[HubFile]) -> dict[HubFile, str]:
    """Those that are not worth trying now, each with the reason."""
    return {file: why for file in files if (why := file.last_failure())}


def advice(failures: dict[HubFile, str]) -> str:
    """Each cause once, and then each file's address and place."""
    causes = " ".join(dict.fromkeys(failures.values()))
    steps = "".join(f"\n  save {file.url} as {file.path}" for file in failures)
    return f"{causes} The built-in models carry on. Run `photoveil models get` to try again, or first, by hand,{steps}"


def download(
    files: Sequence[HubFile], on_bytes: OnBytes = lambda _: None, stopped: Callable[[], bool] = lambda: False
) -> None:
    """Fetch each file that can be had, and then raise HubError for the rest. None is begun once it is `stopped`."""
    failures, before = {}, 0
    for number, file in enumerate(files):
        if stopped():
            return
        try:
            file._download(lambda count: on_bytes(before + count))  # noqa: B023 (it is called within this turn)
        except HubError as error:
            failures[file] = str(error)
            for later in files[number + 1 :] if isinstance(error, _Unreachable) else ():
                later._failed(error)
        before += file.bytes
    if failures:
        raise HubError(advice(failures))


def fetch(file: HubFile) -> Path:
    """The file, checked against its hash. Only its first use touches the network."""
    state = file.state(hashed=True)
    if state == "damaged":
        raise HubError(f"{file.path} is damaged. Delete it, or run `photoveil models get`.")
    if state == "missing":
        if not on_demand:
            why = file.last_failure() or f"{file.card.repo} has not been downloaded yet."
            raise HubError(f"{why} `photoveil models get` fetches it.")
        download([file])
    return file.path


def fetch_backbones(progress: Callable[[float], None]) -> None:
    """Download the missing ones, telling the share done. A failure is left for loading them to report."""
    missing = [file for file in backbone_files() if on_demand and file.state() == "missing"]
    total = sum(file.bytes for file in missing)
    with suppress(HubError):
        download(missing, lambda count: progress(min(1, count / total)))


def remove_backbones() -> None:
    """Also the blobs that the hub's own client links them to. What other programs keep in the cache stays."""
    for file in backbone_files():
        repo = file.path.parents[2]
        for path in file.path, repo / "blobs" / str(file.card.sha256):
            path.unlink(missing_ok=True)
        shutil.rmtree(file.path.parent / _UNFINISHED, ignore_errors=True)
        for folder in file.path.parent, repo / "snapshots", repo / "blobs", repo:
            with suppress(OSError):
                folder.rmdir()
