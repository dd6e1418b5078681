"""Move a batch of faces away from their owners, in the eyes of some recognisers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.find.people import embeddings_of
from photoveil.optimize.descent import Penalty, descend, fit_budget, unit
from photoveil.options import Person
from photoveil.protections.cloak.canvas import Canvases, projection_by
from photoveil.protections.cloak.watermarking import is_due, with_watermark
from photoveil_models.nets.instant import SHAPE
from photoveil_models.recognisers import Recogniser

RATE, MOMENTUM = 0.4, 0.25
_SHOWN = 0.75
"""The share of a cloak that the loss's recognisers are shown. The whole one fools them in ways that fool no other."""
_START_NOISE, _FIRST_STEP = 0.3, 0.5
"""Root mean squares of a cloak's parameters."""


def turns_of(recognisers: Sequence[Recogniser]) -> list[Recogniser]:
    """One round: each as often as its card says, spread evenly. If no card gives any, each has one."""
    places = [((turn + 0.5) / r.card.turns, r) for r in recognisers for turn in range(r.card.turns)]
    return [recogniser for _, recogniser in sorted(places, key=lambda place: place[0])] or list(recognisers)


@dataclass(frozen=True)
class Attack:
    canvases: Canvases
    identities: dict[Recogniser, Tensor]
    """The paper's f(x_e) for each face, by recogniser, as unit rows."""
    lengths: dict[Recogniser, Tensor]
    """Of the faces' own embeddings, which puts all recognisers on one scale."""
    generator: torch.Generator
    on_step: Callable[[], None] = lambda: None
    watermarks: bool = False

    @classmethod
    @torch.no_grad()
    def against(cls, recognisers: Sequence[Recogniser], canvases: Canvases, generator: torch.Generator) -> "Attack":
        """x_e is the face and its mirror image, whose mean has more of the person and less of the pose."""
        means = {
            r: (canvases.raw(r, canvases.pixels) + canvases.raw(r, canvases.pixels.flip(3))) / 2 for r in recognisers
        }
        lengths = {r: rows.norm(dim=1) for r, rows in means.items()}
        return cls(canvases, {r: F.normalize(rows) for r, rows in means.items()}, lengths, generator)

    def of_faces(self, rows: Tensor) -> "Attack":
        identities, lengths = ({r: e[rows] for r, e in each.items()} for each in (self.identities, self.lengths))
        return replace(self, canvases=self.canvases[rows], identities=identities, lengths=lengths)

    def by(self, recogniser: Recogniser) -> "Attack":
        return replace(self, identities={recogniser: self.identities[recogniser]})

    def knowing(self, people: Sequence[Person | None]) -> "Attack":
        """Where a face's owner is enrolled, move away from them as much as from this photo of them."""
        known = [embeddings_of(person, self.identities) if person else {} for person in people]
        identities = {}
        for recogniser, rows in self.identities.items():
            added = [torch.as_tensor(each.get(recogniser.name, 0 * rows[0])).to(rows) for each in known]
            identities[recogniser] = F.normalize(rows + torch.stack(added))
        return replace(self, identities=identities)

    def leaving_common(self, youth: float | Tensor, shares: tuple[float, float]) -> "Attack":
        """Leave some of what each face has in common with its look-alikes out of the push, to keep its age.

        The `shares` are an adult's and a child's.
        """
        identities, share = dict(self.identities), shares[0] + youth * (shares[1] - shares[0])
        for recogniser, rows in self.identities.items():
            if recogniser.kinds is not None:
                alike = torch.from_numpy(recogniser.look_alikes(rows.cpu().numpy())).to(rows.device)
                identities[recogniser] = F.normalize(rows - (share * (rows * alike).sum(1))[:, None] * alike)
        return replace(self, identities=identities)

    def towards(self, blends: Tensor, pull: float) -> "Attack":
        """Also pull each face to a stranger: a blend of the kinds of face, which is the same to each recogniser.

        The push alone sends all photos of a person the same way, and they go on matching each other. A `pull` of 1
        is as strong. What the stranger has in common with the owner is left out.
        """
        identities = dict(self.identities)
        for recogniser, own in self.identities.items():
            if recogniser.kinds is not None:
                rows = pull * F.normalize(blends @ torch.from_numpy(recogniser.kinds)).to(own.device)
                identities[recogniser] = F.normalize(own - rows + own * (rows * own).sum(1, keepdim=True))
        return replace(self, identities=identities)

    def likeness(self, images: Tensor, step: int | None = None) -> Tensor:
        """The loss: how far each face's embedding reaches towards its owner. A cosine would stall as that shortens.

        A `step` asks only the recogniser whose turn it is, and on every other turn shows it the mirror image.
        """
        self.on_step()
        recognisers, mirrored = list(self.identities), False
        if step is not None:
            turns = turns_of(recognisers)
            so_far = [turns[each % len(turns)] for each in range(step + 1)]
            recognisers, mirrored = so_far[-1:], so_far.count(so_far[-1]) % 2 == 0
        views = self.canvases.views(recognisers, images.flip(3) if mirrored else images, self.generator)
        pairs = zip(recognisers, views, strict=True)
        return torch.stack([projection_by(r, view, self.identities[r]) / self.lengths[r] for r, view in pairs]).sum(0)

    def gradient(self, parameters: Tensor) -> Tensor:
        """The direction in which the likeness falls fastest."""
        with torch.enable_grad():
            parameters = parameters.detach().requires_grad_()
            return -unit(torch.autograd.grad(self.likeness(self.canvases.wearing(parameters)).sum(), parameters)[0])

    def one_step(self) -> Tensor:
        """Taken from noise, as the gradient at the face itself is next to zero."""
        noise = torch.randn(len(self.canvases), *SHAPE, generator=self.generator) * _START_NOISE
        return self.gradient(noise.to(self.canvases.pixels.device)) * _FIRST_STEP

    def fit(self, parameters: Tensor, least_ssim: float | Tensor) -> Tensor:
        """The paper's clip: the same direction, at the length that gives this face SSIM."""
        return fit_budget(parameters, self.canvases.wearing, self.canvases.damage, least_ssim)

    def iterate(
        self,
        start: Tensor,
        least_ssim: float | Tensor,
        steps: int,
        *,
        done: int = 0,
        rate: float = RATE,
        penalty: Penalty = lambda images, step: None,
    ) -> Tensor:
        """`done` steps came before, so the turns go on from there."""
        aimed = self

        def loss(images: Tensor, step: int) -> Tensor:
            nonlocal aimed
            if self.watermarks and is_due(done, step):
                aimed = replace(self, identities=with_watermark(self.identities, self.canvases, images))
            return aimed.likeness(self.canvases.pixels.lerp(images, _SHOWN), done + step)

        return descend(
            start,
            self.canvases.wearing,
            loss,
            self.canvases.damage,
            least_ssim=least_ssim,
            steps=steps,
            rate=rate,
            penalty=lambda images, step: penalty(images, done + step),
            momentum=MOMENTUM,
        )
