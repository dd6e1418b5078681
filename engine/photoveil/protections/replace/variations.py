"""The ways in which a composite can be made somebody in particular. `training.variations` learns them."""

from dataclasses import dataclass
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor

from photoveil_models.catalogue import weights_for

LEVELS_A_UNIT = 1000
"""A stored byte is this times the logarithm of a change of colour."""


@dataclass(frozen=True)
class Variations:
    """A row a way: first each drawn attribute, then how people of one kind differ."""

    flats: Tensor
    """What each adds to a flat face."""
    blends: Tensor
    """What each adds to its mesh, in the mesh net's terms."""
    personal: Tensor
    """From a difference of two meshes' blends to the part that is not pose or expression."""
    usual_embeddings: Tensor
    """An adult's and a child's."""
    from_embedding: Tensor
    """These embeddings are the attribute reader's."""

    def __len__(self) -> int:
        return len(self.flats)

    def flat(self, amounts: Tensor) -> Tensor:
        return torch.tensordot(amounts, self.flats, 1)

    def change(self, amounts: Tensor) -> tuple[Tensor, Tensor]:
        """Of a flat face, and of its blends."""
        return self.flat(amounts), amounts @ self.blends

    def of_person(self, embedding: Tensor, youth: float) -> Tensor:
        """How much of a person stays in their head, along each way after the attributes'."""
        return (embedding - self.usual_embeddings[0].lerp(self.usual_embeddings[1], youth)) @ self.from_embedding


@cache
def variations() -> Variations:
    arrays = load_file(weights_for("variations"))
    left = arrays.pop("halves") / LEVELS_A_UNIT
    return Variations(torch.cat([left, left.flip(3)], 3), **arrays)
