"""Who a face is to become: an identity that is nobody's, of its owner's kind, with selected attributes."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.align import crop
from photoveil.find.people import opened_crop
from photoveil.optimize.visibility import to_tensor
from photoveil.options import Options, Person
from photoveil.protections.appearance import OldFace, observer
from photoveil.protections.replace.selection import DRAWN_COLUMNS, select
from photoveil.report import Method
from photoveil_models.catalogue import name_for
from photoveil_models.nets.attribute import NAMES, load_population
from photoveil_models.nets.painter import IDENTITY, load_painter

CHOICES = 4
YOUNG = 0.4
"""From this `OldFace.youth` a face keeps all its attributes."""
painter, population = cache(load_painter), cache(load_population)


@dataclass(frozen=True)
class StandIn:
    identities: Tensor
    """CHOICES rows to choose from, in the painter's terms. A steady stand-in has one."""
    flips: Tensor
    """For each of DRAWN: 1 to add it, -1 to take it away, 0 to leave it. As sensitive as the attributes."""
    strangers: Tensor
    """For each identity, the embedding of what sets it apart from others of its kind."""

    def plainer(self) -> "StandIn":
        """For a second round of tries: with the attributes left alone and, unless it is steady, other strangers."""
        return replace(self, flips=0 * self.flips, strangers=self.strangers * (-1 if len(self.identities) > 1 else 1))


class NewFace(NamedTuple):
    method: Method
    planes: Tensor
    canvas: Tensor
    stranger: Tensor
    flips: Tensor


def _noise_for(seed: int, who: Tensor, count: int) -> Tensor:
    """Normally distributed numbers: a random projection of the embedding `who`.

    They change as little as it does, so a stand-in is the same in each frame of an animation, and does not depend on
    the other faces. Without the seed they say nothing of `who`.
    """
    return F.normalize(who.cpu()) @ torch.randn(who.shape[1], count, generator=torch.Generator().manual_seed(seed))


def _enrolled_as(person: Person, device: torch.device) -> tuple[Tensor, bytes] | None:
    """Their embedding by the attribute reader, and a secret that lasts as long as their enrolment."""
    if known := person.embeddings.get(name_for("attributes")):
        return torch.tensor([known], device=device), np.array(known, np.float32).tobytes()
    if not person.crops:
        return None
    first = to_tensor(crop(*opened_crop(person.crops[0]))).to(device)
    return observer(device)(first).embeddings, person.crops[0]


def stand_in(old_face: OldFace, person: Person | None, options: Options, seed: int) -> StandIn:
    net, sight = painter(old_face.wide.device), old_face.sight
    own = net.identity(sight.reading.embeddings)
    enrolled = _enrolled_as(person, own.device) if person and options.stand_in == "steady" else None
    if enrolled:
        own = net.identity(enrolled[0])
        seed = int.from_bytes(hashlib.blake2b(enrolled[1] + str(options.seed).encode(), digest_size=7).digest())
    counts = [CHOICES * IDENTITY, len(NAMES)]
    noise, draws = _noise_for(seed, own, sum(counts)).split(counts, 1)
    noise = noise.view(CHOICES, IDENTITY)[: 1 if enrolled else CHOICES].to(own.device)
    identities = net.nobody(net.kind(old_face.brief, own), noise)

    has = observer(old_face.wide.device).reader.forests(sight.reading.features).cpu() > 0.5
    wanted = has if old_face.youth > YOUNG else select(has, population(), options, torch.special.ndtr(draws))
    flips = (wanted.float() - has.float())[:, DRAWN_COLUMNS].to(own.device)
    return StandIn(identities, flips, net.embedding(noise @ net.spread) - net.mean)
