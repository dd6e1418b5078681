"""Every model that Photoveil knows of: a card each in `known/`, named after it. Importing this loads none."""

from functools import cache
from pathlib import Path

from photoveil_models.cards import Card, NetCard, read_cards

CARDS, WEIGHTS = Path(__file__).with_name("known"), Path(__file__).with_name("weights")


@cache
def catalogue() -> dict[str, Card]:
    return read_cards(CARDS)


def built_in() -> dict[str, Card]:
    """Those whose files ship in `WEIGHTS`."""
    return {name: card for name, card in catalogue().items() if card.repo is None}


def weights_for(role: str) -> Path:
    """The file of the built-in net in that role."""
    (card,) = (card for card in built_in().values() if isinstance(card, NetCard) and card.role == role)
    return WEIGHTS / card.file
