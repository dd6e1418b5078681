"""The recommended pack: permissively licensed models on the hub, pinned by hash, kept as a models folder."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import aiohttp
from filelock import FileLock, Timeout

from photoveil_models.errors import ModelError

State = Literal["ready", "missing", "damaged"]


@dataclass(frozen=True)
class PackFile:
    name: str
    repo: str
    file: str
    licence: str
    bytes: int
    sha256: str
    card: Mapping[str, object]
    revision: str = "main"

    def state(self, folder: Path, *, hashed: bool = False) -> State:
        path = folder / self.file
        if not path.exists() or not (folder / f"{self.name}.json").exists():
            return "missing"
        with path.open("rb") as stream:
            changed = hashed and hashlib.file_digest(stream, "sha256").hexdigest() != self.sha256
        return "damaged" if changed or path.stat().st_size != self.bytes else "ready"


_RGB = {"kind": "recognizer", "channels": "RGB"}
PACK = (
    PackFile(
        "yunet",
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "MIT",
        232_589,
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        {"kind": "detector", "architecture": "yunet"},
    ),
    PackFile(
        "sface",
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec.onnx",
        "Apache-2.0",
        38_696_353,
        "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
        _RGB | {"role": "cloak", "mean": 0, "std": 1, "threshold": 0.363},
    ),
    PackFile(
        "auraface",
        "fal/AuraFace-v1",
        "glintr100.onnx",
        "Apache-2.0",
        260_694_151,
        "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60",
        # A ResNet-100 is too slow for a CPU to cloak with. Its threshold is an estimate, not a calibration.
        _RGB | {"role": "check", "role_on_gpu": "cloak", "mean": 127.5, "std": 127.5, "threshold": 0.3},
        revision="af6d057c9b0ec4071d4c49c80e3539258798b609",
    ),
)

_CARRY_ON = "The built-in models carry on meanwhile."


async def _fetch(session: aiohttp.ClientSession, model: PackFile, folder: Path, advance: Callable[[int], None]) -> None:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    unfinished, digest = folder / f".{model.file}.part", hashlib.sha256()
    try:
        async with session.get(f"{hub}/{model.repo}/resolve/{model.revision}/{model.file}") as answer:
            with unfinished.open("wb") as file:
                async for chunk in answer.content.iter_chunked(1 << 18):
                    digest.update(chunk)
                    advance(file.write(chunk))
                    if file.tell() > model.bytes:
                        break
        if digest.hexdigest() != model.sha256:
            raise ModelError(f"{model.name} arrived damaged, and was thrown away.")
        unfinished.replace(folder / model.file)
        # The card comes last, as it is what puts a model to use.
        unfinished.write_text(json.dumps({"version": 1, "file": model.file, "sha256": model.sha256, **model.card}))
        unfinished.replace(folder / f"{model.name}.json")
    except aiohttp.ClientResponseError as error:
        raise ModelError(f"The model hub refused {model.name} (HTTP {error.status}).") from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ModelError("The model hub could not be reached: check the internet connection.") from error
    finally:
        unfinished.unlink(missing_ok=True)


async def download(models: Sequence[PackFile], folder: Path, advance: Callable[[int], None]) -> None:
    """Fetch each model that can be had, telling `advance` of the bytes; then raise ModelError for the rest."""
    folder.mkdir(exist_ok=True)
    problems = []
    timeout = aiohttp.ClientTimeout(sock_connect=15, sock_read=60)
    try:
        with FileLock(folder / ".lock", timeout=0):
            async with aiohttp.ClientSession(timeout=timeout, raise_for_status=True, trust_env=True) as session:
                for model in models:
                    try:
                        await _fetch(session, model, folder, advance)
                    except ModelError as error:
                        problems.append(str(error))
    except Timeout:
        problems.append("Another Photoveil is downloading the models.")
    if problems:
        raise ModelError(" ".join([*dict.fromkeys(problems), "Run `photoveil models get` to try again.", _CARRY_ON]))
