"""Find the variations that do most to tell faces apart, for how far they take a face from a usual one.

They are tried on composites in real heads, and the teachers say who each has become.
"""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil import Options
from photoveil.protections.cloak.canvas import Canvases, raw_by
from photoveil.protections.replace.compositing import NewFace, composite
from photoveil.protections.replace.old_face import MARGIN, OldFace
from photoveil.protections.replace.replace import suits
from photoveil.protections.replace.stand_in import stand_ins
from photoveil.protections.replace.steering import previewer
from photoveil_models.cards import RecogniserCard, read_cards
from photoveil_models.recognisers import Recogniser
from training import checkpoints
from training.donors import Donors, second_photos
from training.variation_rows import halves_and_blends

WAYS, _EMBEDDING_AXES, _FACE_AXES = 128, 160, 1200
_ODDNESS = 120
"""The sum of the squared deviations by which a face is moved, along the axes on which real faces differ.

More parts two photos further, but draws thin, odd brows.
"""
_FIRST_UNLIKE, _CAUTION = 0.6, 0.05
"""At the start: the share of the owner's own amounts that is taken away, and the ridge of their estimate."""
_OWNER_WEIGHT, _PAIR_WEIGHT = 0.7, 0.3
"""Beside how well chance alone tells who a face is: its likeness to its owner, and to their other replaced photo."""
_PAIRS, _RATES, _FORGETTING = 8, (0.001, 0.003), 0.01


def teachers_in(shared: Path) -> list[Recogniser]:
    folder = shared / "models" / "teachers"
    cards = read_cards(folder).items()
    return [Recogniser(name, card, folder) for name, card in cards if isinstance(card, RecogniserCard)]


def seen_by(teacher: Recogniser, canvases: Tensor) -> Tensor:
    batches = (Canvases.whole(some.float()) for some in canvases.split(8))
    return torch.cat([each.seen_by(teacher, each.pixels) for each in batches])


class PersonalWays(nn.Module):
    """They start as the mean change of a face with each axis of its teachers' embeddings."""

    def __init__(self, rows: Tensor, identities: list[Tensor], embeddings: Tensor) -> None:
        """Of the same faces, each less its mean: the last are the attribute reader's, and the others the teachers'."""
        super().__init__()
        scores, sizes, axes = (each[..., :_FACE_AXES] for each in torch.svd_lowrank(rows, _FACE_AXES + 100))
        whitened = torch.linalg.svd(torch.cat(identities, 1), full_matrices=False).U[:, :_EMBEDDING_AXES]
        turn, shares, ways = torch.linalg.svd(whitened.T @ scores, full_matrices=False)
        amounts = whitened @ turn[:, :WAYS] * len(rows) ** 0.5
        self.axes, self.spread = (axes * sizes).T / len(rows) ** 0.5, embeddings.std()
        self.covariance = (embeddings / self.spread).T.cov()
        self.ways = nn.Parameter((shares[:, None] * ways)[:WAYS])
        steadied = self.covariance + _CAUTION * torch.eye(len(self.covariance))
        owners = torch.linalg.solve(steadied, embeddings.T @ amounts / (self.spread * len(rows)))
        self.unlike = nn.Parameter(_FIRST_UNLIKE * owners)
        self.meanings = [0.3 * amounts.T @ each / len(rows) for each in identities]
        """For each teacher: what each way has lately added to an embedding."""

    @property
    def from_embedding(self) -> Tensor:
        return self.unlike / self.spread

    def rows(self, amounts: Tensor) -> Tensor:
        spread = torch.eye(WAYS) + self.unlike.T @ self.covariance @ self.unlike
        return amounts @ self.ways @ self.axes * (_ODDNESS / (self.ways * (spread @ self.ways)).sum()).sqrt()


def _unvaried(old_face: OldFace, seed: int) -> NewFace:
    stand_in = next(stand_ins(old_face, None, Options(), seed))
    return composite(old_face, replace(stand_in, amounts=0 * stand_in.amounts))


def _replaced_pairs(donors: Donors, count: int) -> tuple[Tensor, list[NewFace]]:
    """The rows of two photos each of that many people, and their unvaried composites."""
    pairs, rows, faces = torch.stack(second_photos(donors.people), 1), list[int](), list[NewFace]()
    for pair in pairs[torch.randperm(len(pairs))].tolist():
        old_faces = [OldFace(F.pad(donors.pixels[[row]].float(), [MARGIN] * 4, "replicate")) for row in pair]
        if all(map(suits, old_faces)):
            rows += pair
            faces += [_unvaried(old, row) for old, row in zip(old_faces, pair, strict=True)]
        if len(rows) == 2 * count:
            break
    return torch.tensor(rows), faces


def tune(
    ways: PersonalWays, donors: Donors, usual: Tensor, teachers: list[Recogniser], people: int, steps: int
) -> None:
    """`usual` is the attribute reader's mean embedding."""
    rows, faces = _replaced_pairs(donors, people)
    owners, embeddings = [seen_by(each, donors.pixels[rows]) for each in teachers], donors.embeddings[rows] - usual
    groups = [{"params": each, "lr": rate} for each, rate in zip(ways.parameters(), _RATES, strict=True)]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: checkpoints.rate_share(step, steps))
    recent = []
    for step in range(steps):
        turn, first = step % len(teachers), 2 * torch.randint(len(rows) // 2, (_PAIRS,))
        batch, chance = torch.cat([first, first + 1]), torch.randn(2 * _PAIRS, WAYS)
        with torch.enable_grad():
            halves, blends = halves_and_blends(ways.rows(chance - embeddings[batch] @ ways.from_embedding))
            changes = zip(batch.tolist(), torch.cat([halves, halves.flip(3)], 3), blends, strict=True)
            varied = torch.cat([previewer(faces[row])(flat, shape) for row, flat, shape in changes]).clamp(0, 255)
            (views,) = Canvases.whole(varied).views([teachers[turn]], varied, torch.default_generator)
            who = F.normalize(raw_by(teachers[turn], views))
            others = F.normalize(chance @ ways.meanings[turn]), owners[turn][batch.roll(_PAIRS)], who.roll(_PAIRS, 0)
            cosines = (who * torch.stack(others)).sum(2).mean(1)
            (cosines @ torch.tensor([-1, _OWNER_WEIGHT, _PAIR_WEIGHT])).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        ways.meanings[turn].lerp_(chance.T @ who / len(batch), _FORGETTING)
        recent.append(cosines)
        if len(recent) == 50 * len(teachers):
            print(
                "step {}: chance {:.3f}, owner {:.3f}, pair {:.3f}".format(step, *torch.stack(recent).mean(0)),
                flush=True,
            )
            recent.clear()
