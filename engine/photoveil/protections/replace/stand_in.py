"""Who a face is to become: a mix of composites of its owner's pose, expression and kind, with selected attributes."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import crop
from photoveil.find.people import opened_crop
from photoveil.optimize.visibility import blur, to_tensor
from photoveil.options import Options, Person
from photoveil.protections.appearance import observer
from photoveil.protections.replace.library import library, traits, weighted
from photoveil.protections.replace.mesh import mesher
from photoveil.protections.replace.old_face import OldFace
from photoveil.protections.replace.selection import DRAWN_COLUMNS, select
from photoveil.protections.replace.variations import variations
from photoveil_models.catalogue import name_for
from photoveil_models.nets.attribute import DRAWN, NAMES, load_population

CPU = torch.device("cpu")
BOLDNESS, MIXED = (1, 0.7, 0.3, 0.3), 2
"""That of each stand-in to try, and the composites in each."""
_FLIPPED_LOGIT, _FLIP_WEIGHT = 3, 3.5
"""What a flipped attribute is asked to be, and how many times more it then counts in the choice of donors."""
_AGES_WEIGHT = 1.8
"""Or an old face that is to lose the bags under its eyes would get young donors."""
_CHANCE = 0.5
"""Beside a composite's distance in traits: the deviation of its luck."""
_YOUNG_COLUMN, _OLDER = NAMES.index("Young"), 3
"""An average looks younger than its people, so an old face asks for donors who are older by this logit."""
_OVERSHOOT = 1.3, 0.4
"""The personal part of a mesh is a cautious estimate, so taking it away once would leave much of the owner's shape.
The second is for a child, whose shape also tells their age."""
_RANDOM_AMOUNT, _FLIPPED_AMOUNT = 0.8, 0.5
"""Of a stand-in's random variations, which keep two photos of a person apart, and of a flipped attribute's."""
_UNLIKE_THE_OWNER = 1.1
"""Of the variations that lead from the owner. All photos of a person get the same, so more would link them."""
_LESS_FOR_A_CHILD = 0.6
"""The variations are adults', and would give a child lines and heavy brows."""
_GLOW = 0.04
"""As a logarithm: how much lighter than the skin around it a variation may make a place. More looks like a halo."""
population = cache(load_population)


@dataclass(frozen=True)
class StandIn:
    composites: list[int]
    """Rows of the library."""
    mix: Tensor
    """Of those, as a flat face."""
    blends: Tensor
    """Its mesh, in the old face's pose and expression."""
    flips: Tensor
    """1 x DRAWN: 1 to add it, -1 to take it away, 0 to leave it. As sensitive as the attributes."""
    amounts: Tensor
    """Of each of the `variations`, which make it somebody in particular."""
    by_chance: Tensor
    """The part of those that another photo of its owner would not get."""
    boldness: float
    """The share of the usual amounts that it has."""

    @property
    def varied(self) -> Tensor:
        """What the amounts add to the mix."""
        varied, grey = variations().flat(self.amounts), self.mix.mean(0)[None, None]
        room, lighter = (blur(F.max_pool2d(grey, 9, 1, 4), 2) - grey)[0].clamp(min=0) + _GLOW, varied.mean(0).relu()
        return varied + room * (lighter / room).tanh() - lighter

    @property
    def points(self) -> Tensor:
        """On the canvas."""
        return mesher(CPU).points(self.blends + self.amounts @ variations().blends)[0]


def _noise_for(seed: int, who: Tensor, count: int) -> Tensor:
    """Normally distributed numbers: a random projection of the embedding `who`.

    They change as little as it does, so a stand-in is the same in each frame of an animation, and does not depend on
    the other faces. Without the seed they say nothing of `who`.
    """
    return F.normalize(who) @ torch.randn(who.shape[1], count, generator=torch.Generator().manual_seed(seed))


def _enrolled_as(person: Person) -> tuple[Tensor, bytes] | None:
    """Their embedding by the attribute reader, and a secret that lasts as long as their enrolment."""
    if known := person.embeddings.get(name_for("attributes")):
        return torch.tensor([known]), np.array(known, np.float32).tobytes()
    if not person.crops:
        return None
    return observer(CPU)(to_tensor(crop(*opened_crop(person.crops[0])))).embeddings, person.crops[0]


def _flips(old_face: OldFace, options: Options, draws: Tensor) -> Tensor:
    has = observer(CPU).reader.forests(old_face.sight.reading.features) > 0.5
    wanted = has if old_face.child else select(has, population(), options, draws)
    return (wanted.float() - has.float())[:, DRAWN_COLUMNS]


def _misfits(old_face: OldFace, flips: Tensor) -> Tensor:
    """How badly each composite suits the face."""
    sight, shelf = old_face.sight, library()
    wanted, logits = (
        traits(sight.canvas, old_face.points[None], sight.reading, shelf.kin_axes),
        sight.reading.logits.clone(),
    )
    logits[:, DRAWN_COLUMNS] = torch.where(flips == 0, logits[:, DRAWN_COLUMNS], _FLIPPED_LOGIT * flips)
    logits[:, _YOUNG_COLUMN] -= _OLDER * torch.sigmoid(1 - logits[:, _YOUNG_COLUMN])
    asked = weighted(logits)
    wanted[:, : asked.shape[1]] = asked
    gaps = shelf.traits - wanted
    gaps[:, : len(DRAWN)] *= torch.where(flips == 0, 1, _FLIP_WEIGHT)
    gaps[:, DRAWN.index("Young")] *= _AGES_WEIGHT
    return gaps.norm(dim=1)


def _mixed(old_face: OldFace, rows: list[int]) -> tuple[Tensor, Tensor]:
    """`StandIn.mix` and `blends`."""
    shelf, net = library(), mesher(CPU)
    flat, points = torch.stack([shelf.flat_face(row) for row in rows]).mean(0), net.points(shelf.blends[rows].mean(0))
    if old_face.turn < 0:
        flat, points = flat.flip(2), net.mirrored(points)
    own = net.blends(old_face.points[None])
    overshoot = float(np.interp(old_face.youth, (0, 1), _OVERSHOOT))
    return flat, own + overshoot * (net.blends(points) - own) @ variations().personal


def stand_ins(old_face: OldFace, person: Person | None, options: Options, seed: int) -> Iterator[StandIn]:
    """Those to try, the best suited first. A steady stand-in's are as like each other as the library allows."""
    shelf, who = library(), old_face.sight.reading.embeddings
    if enrolled := _enrolled_as(person) if person and options.stand_in == "steady" else None:
        who = enrolled[0]
        seed = int.from_bytes(hashlib.blake2b(enrolled[1] + str(options.seed).encode(), digest_size=7).digest())
    counts = [len(NAMES), len(shelf.child), len(variations()) - len(DRAWN)]
    draws, luck, own_ways = _noise_for(seed, who, sum(counts)).split(counts, 1)
    flips = _flips(old_face, options, torch.special.ndtr(draws))
    costs = _misfits(old_face, flips) + _CHANCE * luck[0]
    by_chance = F.pad(_RANDOM_AMOUNT * own_ways[0], (len(DRAWN), 0))
    unlike = -_UNLIKE_THE_OWNER * variations().of_person(who, old_face.youth)
    amounts = torch.cat([_FLIPPED_AMOUNT * flips, unlike], 1)[0] + by_chance
    of_its_age = (row for row in costs.argsort().tolist() if shelf.child[row] == old_face.child)
    for share in BOLDNESS:
        rows = list(islice(of_its_age, MIXED))
        boldness = share * (1 - old_face.youth * _LESS_FOR_A_CHILD)
        yield StandIn(rows, *_mixed(old_face, rows), flips, boldness * amounts, boldness * by_chance, boldness)
