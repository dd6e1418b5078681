"""Move a batch of faces away from their owners, in the eyes of some recognisers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from photoveil.optimize.descent import descend, fit_budget, unit
from photoveil.protections.cloak.canvas import Canvases, projection_by
from photoveil_models.nets.instant import SHAPE
from photoveil_models.recognisers import Recogniser


@dataclass(frozen=True)
class Attack:
    canvases: Canvases
    identities: dict[Recogniser, Tensor]
    """The paper's f(x_e) for each face, by recogniser, as unit rows."""
    lengths: dict[Recogniser, Tensor]
    """Of the faces' own embeddings, which puts all recognisers on one scale."""
    generator: torch.Generator
    on_step: Callable[[], None] = lambda: None

    @classmethod
    @torch.no_grad()
    def against(cls, recognisers: Sequence[Recogniser], canvases: Canvases, generator: torch.Generator) -> "Attack":
        """x_e is the face and its mirror image, whose mean has more of the person and less of the pose."""
        views = torch.cat([canvases.pixels, canvases.pixels.flip(3)])
        both = canvases[torch.arange(len(canvases)).repeat(2)]
        means = {r: both.raw(r, views).unflatten(0, (2, -1)).mean(0) for r in recognisers}
        lengths = {r: rows.norm(dim=1) for r, rows in means.items()}
        return cls(canvases, {r: F.normalize(rows) for r, rows in means.items()}, lengths, generator)

    def of_faces(self, rows: Tensor) -> "Attack":
        identities, lengths = ({r: e[rows] for r, e in each.items()} for each in (self.identities, self.lengths))
        return replace(self, canvases=self.canvases[rows], identities=identities, lengths=lengths)

    def by(self, recogniser: Recogniser) -> "Attack":
        return replace(self, identities={recogniser: self.identities[recogniser]})

    def towards(self, strangers: dict[Recogniser, Tensor]) -> "Attack":
        """Also pull each face to a stranger, whose length is the pull. What the two have in common is left out."""
        identities = dict(self.identities)
        for recogniser, rows in strangers.items():
            own = identities[recogniser]
            identities[recogniser] = F.normalize(own - rows + own * (rows * own).sum(1, keepdim=True))
        return replace(self, identities=identities)

    def likeness(self, images: Tensor, step: int | None = None) -> Tensor:
        """The loss: how far each face's embedding reaches towards its owner. A cosine would stall as that shortens.

        A `step` asks only the recogniser whose turn it is, and every other turn shows it the mirror image.
        """
        self.on_step()
        recognisers, turn = list(self.identities), 0
        if step is not None:
            turn, index = divmod(step, len(recognisers))
            recognisers = [recognisers[index]]
        views = self.canvases.views(recognisers, images.flip(3) if turn % 2 else images, self.generator)
        pairs = zip(recognisers, views, strict=True)
        return torch.stack([projection_by(r)(view, self.identities[r]) / self.lengths[r] for r, view in pairs]).sum(0)

    def gradient(self, parameters: Tensor) -> Tensor:
        """The direction in which the likeness falls fastest."""
        with torch.enable_grad():
            parameters = parameters.detach().requires_grad_()
            return -unit(torch.autograd.grad(self.likeness(self.canvases.wearing(parameters)).sum(), parameters)[0])

    def one_step(self) -> Tensor:
        """Taken from noise, as the gradient at the face itself is next to zero."""
        noise = torch.randn(len(self.canvases), *SHAPE, generator=self.generator) * 0.3
        return self.gradient(noise.to(self.canvases.pixels.device)) * 0.5

    def fit(self, parameters: Tensor, least_ssim: float | Tensor) -> Tensor:
        """The paper's clip: the same direction, at the length that gives this face SSIM."""
        return fit_budget(parameters, self.canvases.wearing, self.canvases.damage, least_ssim)

    def iterate(self, start: Tensor, least_ssim: float | Tensor, steps: int) -> Tensor:
        render, damage = self.canvases.wearing, self.canvases.damage
        return descend(start, render, self.likeness, damage, least_ssim=least_ssim, steps=steps, rate=0.4, momentum=0.6)
