"""Which face models a run uses. Each is loaded when it is first needed, once a process."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from photoveil.options import Choice, Options
from photoveil.report import ModelReport, Note
from photoveil.runtime.parallel import cores
from photoveil_models.cards import (
    Calibration,
    DetectorCard,
    FaceCard,
    RecogniserCard,
    Role,
    card_paths,
    read_card,
    read_cards,
)
from photoveil_models.catalogue import WEIGHTS, built_in, pack_cards
from photoveil_models.detectors import Detector, load_detector
from photoveil_models.errors import ModelError
from photoveil_models.recognisers import Recogniser

Model = Recogniser | Detector


@dataclass(frozen=True)
class ModelSet:
    device: str
    """Where gradients are taken. All that is found or measured runs on the CPU."""
    detector: Detector
    recognisers: tuple[Recogniser, ...]
    for_people: tuple[Recogniser, ...] = ()
    """Further ones, which alone know someone who is enrolled."""
    notes: tuple[Note, ...] = ()

    def role_of(self, recogniser: Recogniser) -> Role:
        card = recogniser.card
        return card.role_on_gpu if card.role_on_gpu and self.device.startswith("cuda") else card.role

    def in_role(self, role: Role) -> tuple[Recogniser, ...]:
        return tuple(recogniser for recogniser in self.recognisers if self.role_of(recogniser) == role)

    @property
    def checkers(self) -> tuple[Recogniser, ...]:
        """The built-in one always has a say, as the chance of being found is calibrated for it."""
        checking = (each for each in self.recognisers if self.role_of(each) == "check" or each.card.always_checks)
        return tuple(dict.fromkeys((built_in_checker(), *checking)))

    @property
    def vetoes(self) -> tuple[Recogniser, ...]:
        """Those in the loss that have a calibration. They can only raise a portrait's chance of being found."""
        return tuple(each for each in self.in_role("cloak") if each.card.calibration and each not in self.checkers)

    @property
    def everyone(self) -> tuple[Recogniser, ...]:
        return tuple(dict.fromkeys((*self.checkers, *self.recognisers, *self.for_people)))

    @property
    def identifiers(self) -> tuple[Recogniser, ...]:
        """Those that say who a face is. They are the same whatever is to be done with it."""
        return tuple(dict.fromkeys((*self.checkers, *self.for_people)))

    def report(self) -> tuple[ModelReport, ...]:
        return tuple(ModelReport(name=r.name, role=self.role_of(r), threshold=r.threshold) for r in self.recognisers)


@cache
def built_in_recognisers() -> tuple[Recogniser, ...]:
    return tuple(
        Recogniser(name, card, WEIGHTS) for name, card in built_in().items() if isinstance(card, RecogniserCard)
    )


def built_in_checker() -> Recogniser:
    return next(recogniser for recogniser in built_in_recognisers() if recogniser.card.role == "check")


def probe() -> Recogniser:
    """The one whose gradients the instant cloak has learnt to read, whichever recognisers refine the cloak."""
    return next(recogniser for recogniser in built_in_recognisers() if recogniser.card.probe)


def _check_fit(recogniser: Recogniser) -> None:
    """Its kinds and its calibration have to be laid out as the built-in checker's are."""

    def lengths(calibration: Calibration | None) -> set[int]:
        return {len(row) for row in (*calibration.usual, *calibration.close_up)} if calibration else set()

    ours, path = built_in_checker(), recogniser.folder / recogniser.card.file
    if recogniser.kinds is not None and ours.kinds is not None and len(recogniser.kinds) != len(ours.kinds):
        raise ModelError(f"The kinds of face of {path} are not those of this release. Make them again.")
    if not lengths(recogniser.card.calibration) <= lengths(ours.card.calibration):
        raise ModelError(f"The calibration of {path} is not for this release. Fit it again.")


@lru_cache(maxsize=8)
def _model_or_error(name: str, card: FaceCard, folder: Path, _modified: int | None) -> Model | str:
    """The model, or why it cannot be had. Finding that out takes as long as loading it, so it is kept as well."""
    try:
        if isinstance(card, DetectorCard):
            return load_detector(card, folder, cores())
        (recogniser := Recogniser(name, card, folder)).load()
        _check_fit(recogniser)
        return recogniser
    except ModelError as error:
        return str(error)


def _load(name: str, card: FaceCard, folder: Path) -> Model:
    file = folder / card.file
    model = _model_or_error(name, card, folder, file.stat().st_ctime_ns if file.exists() else None)
    if isinstance(model, str):
        raise ModelError(model)
    return model


def _is_used(card: FaceCard, roles: Collection[Role]) -> bool:
    return isinstance(card, DetectorCard) or card.role in roles or (card.always_checks and "check" in roles)


def _from_pack(folder: Path, roles: Collection[Role]) -> tuple[list[Model], tuple[Note, ...]]:
    """A file of the recommended pack goes by today's card, and any other model there by the card beside it."""
    cards, problems, loaded = pack_cards(folder), list[str](), list[Model]()
    beside = {path.stem: path for path in card_paths(folder)}
    for name in dict.fromkeys([*cards, *beside]):
        try:
            card = cards.get(name) or read_card(beside[name])
            loaded += [_load(name, card, folder)] if isinstance(card, FaceCard) and _is_used(card, roles) else []
        except ModelError as error:
            problems.append(f"The model {name} was left out. {error}")
    if not cards and not beside:
        problems.append(f"The built-in models were used alone, as {folder} holds none.")
    return loaded, tuple(Note("model_left_out", f"{text} `photoveil models get` mends the pack.") for text in problems)


def load_models(
    options: Options, choices: Sequence[Choice] = (), *, cloaks: bool | None = None, checks: bool = True
) -> ModelSet:
    """A detector, and the recognisers in the roles that are wanted. `options.device` names a real device.

    Unless `cloaks` says otherwise, those that cloak are wanted if some face may get an optimised change.
    """
    cloaks = options.optimises_faces(choices) if cloaks is None else cloaks
    roles: list[Role] = ["cloak"] if cloaks else []
    roles += ["check"] if checks else []
    models: list[Model] = [recogniser for recogniser in built_in_recognisers() if _is_used(recogniser.card, roles)]
    notes: tuple[Note, ...] = ()
    if options.pack is not None:
        added, notes = _from_pack(Path(options.pack), roles)
        models += added
    if options.models is not None:
        folder = Path(options.models)
        added = [_load(name, card, folder) for name, card in read_cards(folder).items() if _is_used(card, roles)]
        replaced = {model.card.role for model in added if isinstance(model, Recogniser)}
        models = [each for each in models if isinstance(each, Detector) or each.card.role not in replaced] + added
    detectors: list[Model] = [model for model in models if isinstance(model, Detector)] or [
        _load(name, card, WEIGHTS) for name, card in built_in().items() if isinstance(card, DetectorCard)
    ]
    assert isinstance(detectors[-1], Detector)
    recognisers = tuple(model for model in models if isinstance(model, Recogniser))
    chosen = ModelSet(options.device, detectors[-1], recognisers, notes=notes)
    unknown = any(not each.crops and built_in_checker().name not in each.embeddings for each in options.people)
    return replace(chosen, for_people=built_in_recognisers()) if unknown else chosen
