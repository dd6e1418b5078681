"""Learn the ways in which people of one kind differ, and what each attribute looks like.

Each is a weighted sum of thousands of faces, and so shows none of them.
"""

import argparse
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.protections.replace.library import traits
from photoveil.protections.replace.mesh import FLAT, filled, flat_points, mesher, turns
from photoveil.protections.replace.reshaping import around
from photoveil.protections.replace.selection import DRAWN_COLUMNS
from photoveil.protections.replace.variations import LEVELS_A_UNIT
from photoveil_models.nets.attribute import NAMES
from photoveil_models.nets.mesh import BROWS
from training import checkpoints
from training.donors import Donors, load_donors, second_photos
from training.personal_ways import WAYS, PersonalWays, seen_by, teachers_in, tune
from training.variation_rows import SHAPE_FROM, halves_and_blends, rows_of, symmetric_blends

CPU = torch.device("cpu")
_MOST_TURN, _LEAST_FOCUS = 0.4, -0.9
_OF_AN_ATTRIBUTE = 0.6
"""The share of its shading that ships. Attributes go together, so each one's own effect is overrated."""
_OFF_THE_BROWS = 0.5
"""The share of a personal way's shading that is left out there, as it draws pinched or doubled brows."""


def _personal_part(donors: Donors) -> Tensor:
    """`Variations.personal`, from what two photos of a person share."""
    net, rows, (first, second) = mesher(CPU), symmetric_blends(donors.points), second_photos(donors.people)
    rows -= rows.mean(0)
    shared = rows[first].T @ rows[second] / len(first)
    variances, axes = torch.linalg.eigh((shared + shared.T) / 2)
    every = net.blends(torch.cat([donors.points, net.mirrored(donors.points)])).T.cov()
    return torch.linalg.solve(every, axes * variances.clamp(min=0) @ axes.T)


def _effects(known: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """What a standard deviation of each known column adds to a row, and the rows without all that."""
    known, rows = (known - known.mean(0)) / known.std(0), rows - rows.mean(0)
    effects = torch.linalg.solve(known.T @ known + 0.05 * len(known) * torch.eye(known.shape[1]), known.T @ rows)
    return effects, rows - known @ effects


def _sparing_brows(halves: Tensor) -> Tensor:
    brows = around(filled([flat_points()[ring] for ring in BROWS], max(FLAT)), 3)
    return halves * (1 - _OFF_THE_BROWS * brows[..., : halves.shape[3]])


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="gets what is read of the donors")
    parser.add_argument("--people", type=int, default=1200, help="in whose heads the ways are tried")
    parser.add_argument("--steps", type=int, default=1500)
    args = parser.parse_args()

    torch.manual_seed(0)
    everyone = load_donors(args.shared, args.work)
    plain = everyone.clear & (turns(everyone.points).abs() < _MOST_TURN) & (everyone.focus > _LEAST_FOCUS)
    donors = everyone[plain & everyone.famous & (everyone.reading.logits[:, NAMES.index("Bangs")] < 0)]
    rows, teachers, usual = rows_of(donors), teachers_in(args.shared), donors.embeddings.mean(0)
    contrast = F.normalize(rows.mean(0)[:SHAPE_FROM], dim=0)  # That is the photo's, and more makes a face glow.
    rows[:, :SHAPE_FROM] -= torch.outer(rows[:, :SHAPE_FROM] @ contrast, contrast)
    known = traits(donors.pixels, donors.points, donors.reading, torch.zeros(len(usual), 0))
    effects, rows = _effects(known, rows)
    identities = [_effects(known, seen_by(teacher, donors.pixels))[1] for teacher in teachers]
    ways = PersonalWays(rows, identities, donors.embeddings - usual)
    tune(ways, everyone, usual, teachers, args.people, args.steps)

    drawn_halves, drawn_blends = halves_and_blends(effects[: len(DRAWN_COLUMNS)], hue=1)
    own_halves, own_blends = halves_and_blends(ways.rows(torch.eye(WAYS)))
    halves = torch.cat([_OF_AN_ATTRIBUTE * drawn_halves, _sparing_brows(own_halves)])
    arrays = {
        "halves": (halves * LEVELS_A_UNIT).round().clamp(-127, 127).to(torch.int8),
        "blends": torch.cat([drawn_blends, own_blends]),
        "personal": _personal_part(everyone[everyone.famous]),
        "usual_embeddings": torch.stack([usual, everyone.embeddings[everyone.children].mean(0)]),
        "from_embedding": ways.from_embedding,
    }
    checkpoints.ship("variations", {name: each.contiguous() for name, each in arrays.items()})
    print(f"{len(halves)} ways, from {len(rows)} faces of {len(donors.people.unique())} people")


if __name__ == "__main__":
    main()
