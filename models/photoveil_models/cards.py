"""A models folder: ONNX files, each with a JSON card. docs/models.md describes the format."""

import builtins
import hashlib
import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, TypeAdapter, ValidationError

from photoveil_models.errors import ModelError

Role = Literal["cloak", "check"]
BackboneRole = Literal["hash", "held_out", "transfer"]
"""`hash` is in the loss and gives the verdict, `held_out` is only reported on, and `transfer` is only in the loss."""


class _Card(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[1] = 1
    file: str
    sha256: str | None = None
    licence: str | None = None
    repo: str | None = None
    """On the hub, for a model that is fetched."""
    revision: str | None = None
    bytes: int | None = None

    def read(self, folder: Path) -> builtins.bytes:
        path = folder / self.file
        try:
            data = path.read_bytes()
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}.") from error
        if self.sha256 and hashlib.sha256(data).hexdigest() != self.sha256.lower():
            raise ModelError(f"{path} is damaged: its sha256 is not the one on its card. Get the file again.")
        return data


class Calibration(BaseModel):
    """How a checker's view of a face tells the chance that it is found. `training.chance` fits it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    usual: tuple[tuple[float, ...], ...] = Field(min_length=1)
    """For each judge, the weights of a logistic model on `photoveil.judge.chance.features`."""
    close_up: tuple[tuple[float, ...], ...] = Field(min_length=1)
    """The same for a face whose owner has a very like photo online."""


class RecogniserCard(_Card):
    kind: Literal["recognizer"]
    role: Role = "cloak"
    role_on_gpu: Role | None = None
    always_checks: bool = False
    """Even where it cloaks. A further checker can only raise a chance, so it cannot flatter its own work."""
    size: int = Field(112, ge=32, le=512)
    zoom: float = Field(1, ge=0.5, le=2)
    channels: Literal["RGB", "BGR"]
    mean: float | tuple[float, float, float]
    std: PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    threshold: float = Field(gt=-1, lt=1)
    turns: int = Field(2, ge=0, le=20)
    """Its share of a cloak's steps, beside the other recognisers' turns."""
    gradient_file: str | None = None
    """A graph that gives the gradient too. Without one, PyTorch works it out, which takes a CPU longer."""
    kinds_file: str | None = None
    """How it sees kinds of face, from `training.kinds`. A cloak then leaves more of a face's age and origin alone.
    That of a model on the hub ships with Photoveil."""
    probe: bool = False
    """The instant cloak reads its gradients."""
    calibration: Calibration | None = None
    """A checker without it is read by the built-in checker's `calibration_of_others`. With it, a recogniser that cloaks
    has a veto on portraits."""
    calibration_of_others: Calibration | None = None


class DetectorCard(_Card):
    kind: Literal["detector"]
    architecture: Literal["yunet", "finder"]


class NetCard(_Card):
    """Any other model of Photoveil's own. The engine asks for it by its role."""

    kind: Literal["net"]
    role: str


class BackboneCard(_Card):
    """An ImageNet network that hiding from image search uses."""

    kind: Literal["backbone"]
    role: BackboneRole
    architecture: Literal["resnet18", "resnet50", "transformer"]
    side: int
    """Of the square that its hash head, or the means of its classes, were made at."""
    turns: tuple[int, ...] = ()
    """Its places in the cycle of backbones that the steps of a disguise go through."""
    graph_file: str | None = None
    """A built-in ONNX graph of its layers, which takes the downloaded weights."""

    @property
    def heavy(self) -> bool:
        """Whether a CPU has the time for it only at `strong`."""
        return self.architecture == "transformer"


FaceCard = RecogniserCard | DetectorCard
Card = FaceCard | NetCard | BackboneCard
_CARD: TypeAdapter[Card] = TypeAdapter(Annotated[Card, Field(discriminator="kind")])


def read_card(path: Path) -> Card:
    try:
        return _CARD.validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        problems = "; ".join(": ".join([*map(str, fault["loc"][1:2]), fault["msg"]]) for fault in error.errors())
        raise ModelError(f"{path} is not a model card. {problems}.") from error
    except (OSError, ValueError) as error:
        raise ModelError(f"{path} cannot be read as JSON: {error}.") from error


def card_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]"))


def read_cards(folder: Path) -> dict[str, FaceCard]:
    """The cards in a user's folder, by model name: the card's file name without its extension."""
    cards = {}
    for path in card_paths(folder):
        if not isinstance(card := read_card(path), FaceCard):
            raise ModelError(f"{path} does not belong in a models folder: its kind must be recognizer or detector.")
        cards[path.stem] = card
    if not cards:
        raise ModelError(f"There is no model card (a .json file beside each .onnx file) in {folder}.")
    return cards
