"""The recommended pack: permissively licensed models on the hub, pinned by hash, kept as a models folder."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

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

    def path(self, folder: Path) -> Path:
        return folder / self.file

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

    def put_to_use(self, folder: Path) -> None:
        """Write its card, once the file is there."""
        card = folder / hub.UNFINISHED / f"{self.name}.{os.getpid()}.json"
        card.write_text(json.dumps({"version": 1, "file": self.file, "sha256": self.sha256, **self.card}))
        card.replace(folder / f"{self.name}.json")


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
