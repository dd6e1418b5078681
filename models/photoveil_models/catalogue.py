"""Every model that Photoveil knows of: a card each in `known/`, named after it. Importing this loads none."""

from functools import cache
from pathlib import Path

from photoveil_models.cards import BackboneCard, BackboneRole, Card, FaceCard, NetCard, card_paths, read_card

CARDS, WEIGHTS = Path(__file__).with_name("known"), Path(__file__).with_name("weights")


@cache
def catalogue() -> dict[str, Card]:
    return {path.stem: read_card(path) for path in card_paths(CARDS)}


def built_in() -> dict[str, Card]:
    """Those whose files ship in `WEIGHTS`."""
    return {name: card for name, card in catalogue().items() if card.repo is None}


def name_for(role: str) -> str:
    """Of the built-in net in that role."""
    return next(name for name, card in built_in().items() if isinstance(card, NetCard) and card.role == role)


def weights_for(role: str) -> Path:
    return WEIGHTS / catalogue()[name_for(role)].file


def pack() -> dict[str, FaceCard]:
    """The recommended face models on the hub, the smallest first."""
    cards = [(name, card) for name, card in catalogue().items() if card.repo and isinstance(card, FaceCard)]
    return dict(sorted(cards, key=lambda named: named[1].bytes or 0))


def pack_cards(folder: Path) -> dict[str, FaceCard]:
    """Those of the pack whose files are in that folder. Any card that lies beside them is not read."""
    return {name: card for name, card in pack().items() if (folder / card.file).exists()}


def backbones(*, heavy: bool = True) -> dict[str, BackboneCard]:
    """Hiding's networks on the hub: the smallest first, and the heavy ones last or not at all."""
    cards = [(name, card) for name, card in catalogue().items() if isinstance(card, BackboneCard)]
    cards.sort(key=lambda named: (named[1].heavy, named[1].bytes))
    return {name: card for name, card in cards if heavy or not card.heavy}


def backbone_for(role: BackboneRole) -> str:
    """The name of the first backbone in that role."""
    return next(name for name, card in backbones().items() if card.role == role)
