"""The recommended pack: permissively licensed models on the hub, pinned by hash, kept as a models folder."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from photoveil_models import hub
from photoveil_models.cards import read_card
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

    @property
    def on_hub(self) -> hub.HubFile:
        return hub.HubFile(self.repo, self.file, self.revision, self.sha256)

    def state(self, folder: Path, *, hashed: bool = False) -> State:
        path, card = folder / self.file, folder / f"{self.name}.json"
        if not card.exists():
            return "missing"
        try:
            read_card(card)
            whole = path.stat().st_size == self.bytes and (not hashed or self.on_hub.is_at(path))
        except (ModelError, FileNotFoundError):
            whole = False
        return "ready" if whole else "damaged"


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


def lacking(folder: Path) -> list[PackFile]:
    return [model for model in PACK if model.state(folder, hashed=True) != "ready"]


def _fetch(model: PackFile, folder: Path, arrived: Callable[[int], None]) -> None:
    unfinished, path = folder / ".unfinished", folder / model.file
    unfinished.mkdir(exist_ok=True)
    try:
        if not (path.exists() and model.on_hub.is_at(path)):  # or only its card is lost
            fetched = hub.download(model.on_hub, unfinished, arrived)
            if not model.on_hub.is_at(fetched):
                raise ModelError(f"{model.name} arrived damaged, and was thrown away.")
            fetched.replace(path)
        # The card comes last, as it is what puts a model to use.
        card = unfinished / f"{model.name}.json"
        card.write_text(json.dumps({"version": 1, "file": model.file, "sha256": model.sha256, **model.card}))
        card.replace(folder / card.name)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def download(models: Sequence[PackFile], folder: Path, arrived: Callable[[int], None]) -> None:
    """Fetch each model that can be had, telling how many bytes have `arrived`; then raise ModelError for the rest."""
    folder.mkdir(exist_ok=True)
    problems, before, most = [], 0, 0

    def count(of_this_model: int) -> None:
        nonlocal most
        arrived(most := max(most, before + of_this_model))  # the hub's client may count twice: sent, and written

    try:
        with FileLock(folder / ".lock", timeout=0):
            for model in models:
                try:
                    _fetch(model, folder, count)
                except hub.NotServed as error:
                    if not error.status:
                        problems.append("The model hub could not be reached: check the internet connection.")
                        break
                    problems.append(f"The model hub refused {model.name} (HTTP {error.status}).")
                except ModelError as error:
                    problems.append(str(error))
                before += model.bytes
    except Timeout:
        problems.append("Another Photoveil is downloading the models.")
    if problems:
        raise ModelError(" ".join([*problems, "Run `photoveil models get` to try again.", _CARRY_ON]))
