"""The CWDM paper's tables: its losses alone, and with the product's term for the clusters' rims."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import interpolate, mse_loss

from benchmarks.hash_baselines import dbscan, hdm_loss
from benchmarks.searching import Adversary, parser, row
from photoveil.media.image import as_posted
from photoveil.optimize.budget import on_average
from photoveil.optimize.descent import descend
from photoveil.optimize.visibility import blur, ssim, to_tensor
from photoveil.protections.hiding import cwdm
from photoveil.protections.hiding.codes import (
    FARTHEST_FITTED,
    counts_by_distance,
    fit_references,
    hamming_distance,
    k_means,
)
from photoveil.runtime.device import reduced_precision
from photoveil_models.catalogue import backbone_for
from photoveil_models.hash_models import References
from training.hashnet import precision_and_recall
from training.retrieval_sets import features_of, load_photos

SETS = {
    # Input size of the model in the loss and of the other; photos a class to train each on, to protect, to query with.
    "cifar10": ((112, 112), (200, 60), 2, 100),
    "fashion": ((112, 112), (200, 60), 2, 100),
    "retrieval": ((160, 224), (100, 50), 2, 30),
}
BOUND, LEAST_SSIM = 16, 0.961
CURVES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "tanh": lambda p, d: p[0] * (1 - (p[1] * d - p[2]).tanh()),
    "exponential": lambda p, d: p[0] * (-p[1] * d).exp() + p[2],
}
FITTED_DISTANCES = torch.arange(FARTHEST_FITTED + 1.0)
Loss = Callable[[Tensor], Tensor]


def _arrays(images: Tensor) -> list[np.ndarray]:
    return list(images.detach().round().byte().permute(0, 2, 3, 1).contiguous().numpy())


def _posted(images: Tensor) -> list[np.ndarray]:
    return [as_posted(photo) for photo in _arrays(images)]


def _fitted(curve: Callable[[Tensor, Tensor], Tensor], counts: Tensor) -> Tensor:
    def errors(parameters: np.ndarray) -> np.ndarray:
        return (curve(torch.tensor(parameters), FITTED_DISTANCES.double()) - counts).numpy()

    return torch.tensor(least_squares(errors, [float(counts.max()), 0.3, 0.1], bounds=(0, np.inf), max_nfev=60).x)


class Experiment:
    def __init__(self, shared: Path, cache: Path, name: str, steps: int) -> None:
        sides, counts, private, queries = SETS[name]
        test = load_photos(shared, name, "test", private + queries)
        self.name, self.steps, self.classes = name, steps, len(test.labels.unique())
        private *= self.classes
        self.white, self.black = (
            Adversary.train(model, side, load_photos(shared, name, "train", count), test, private, cache)
            for model, side, count in zip((backbone_for("hash"), backbone_for("held_out")), sides, counts, strict=True)
        )
        resize = partial(interpolate, size=sides[0], mode="bilinear", antialias=True)
        self.originals = torch.cat([resize(to_tensor(photo)) for photo in test.pixels[:private]]).round().contiguous()
        white = self.white
        self.codes = white.head.codes(white.train_features)
        precision, _ = precision_and_recall(white.query_codes, white.query_labels, self.codes, white.train_labels)
        # Precision is best at a distance of 0, so take the largest threshold that comes within two points of that.
        self.thresholds = int(white.head.threshold), int((precision >= precision.max() - 0.02).nonzero().max())
        self.membership = k_means(self.codes.numpy(), 2 * self.classes)
        self.references = self._references(self.membership)

    def _references(self, membership: np.ndarray) -> References[Tensor]:
        return References(*cwdm.as_tensors(fit_references(self.codes.numpy(), membership)))

    def hide(self, loss: Loss) -> tuple[Tensor, list[Tensor]]:
        """The hidden images, and their codes at each step."""
        history = []

        def through_jpeg(images: Tensor, step: int) -> Tensor:
            posting = to_tensor(np.stack(_posted(images))) - images.detach()
            with reduced_precision(images.device):
                features = self.white.backbone(images + posting)
            outputs = self.white.head(features.float())
            history.append(outputs.detach().sign())
            return loss((outputs * (0.3 + 0.7 * step / self.steps)).tanh())

        def render(parameters: Tensor) -> Tensor:
            return (self.originals + BOUND * blur(parameters, 0.7).tanh()).clamp(0, 255)

        start = 0.1 * torch.randn(self.originals.shape, generator=torch.Generator().manual_seed(0))
        damage = on_average(self.originals)
        best = descend(start, render, through_jpeg, damage, least_ssim=LEAST_SSIM, steps=self.steps, rate=0.4)
        return render(best).round(), history

    def report(self, label: str, images: Tensor) -> None:
        white, black, posted = self.white, self.black, _posted(images)
        codes, judged = white.codes(posted), features_of(black.backbone, posted)
        softmax = LogisticRegression(max_iter=200).fit(black.train_features, black.train_labels)
        row(
            self.name,
            label,
            *(white.queries(codes, limit, strong=strong) for limit in self.thresholds for strong in (False, True)),
            white.accuracy(codes),
            white.accuracy(white.codes(_arrays(images))),
            float(ssim(images, self.originals).mean()),
            f"{mse_loss(images / 255, self.originals / 255):.1e}",
            float(softmax.score(judged, black.private_labels)),
            black.safe_share(black.head.codes(judged)),
        )

    def table(self) -> list[Tensor]:
        references = self.references
        beyond = [int((cwdm.lowest_points(references) > references.radii + limit).sum()) for limit in self.thresholds]
        print(f"{self.name}: thresholds {self.thresholds}; Property 2 holds for {beyond} of {len(references.radii)}")
        self.report("no defence", self.originals)
        own = self.white.head.codes(self.white.private_features)
        self.report("HDM", self.hide(partial(hdm_loss, originals=own))[0])
        images, history = self.hide(partial(cwdm.cwdm_loss, references=references))
        self.report("CWDM", images)
        both = self.hide(lambda codes: cwdm.cwdm_loss(codes, references) + cwdm.rim_loss(codes, references))
        self.report("CWDM and the rim term", both[0])
        return history

    def _variant(self, label: str, loss: Loss, *notes: object) -> None:
        codes = self.white.codes(_posted(self.hide(loss)[0]))
        row(self.name, label, *(self.white.queries(codes, limit, strong=True) for limit in self.thresholds), *notes)

    def clusterings(self) -> None:
        sizes = [round(share * self.classes) for share in (1.5, 3)]
        memberships = {f"k-means, k = {k}": k_means(self.codes.numpy(), k) for k in sizes}
        memberships |= {f"DBSCAN, eps {eps}": dbscan(self.codes.numpy(), eps) for eps in (0.5, 2.5, 3.5)}
        for label, membership in memberships.items():
            references = self._references(membership)
            note = f"{len(references.centres)} clusters, {int((membership < 0).sum())} outliers"
            self._variant(label, partial(cwdm.cwdm_loss, references=references), note)

    def fits(self) -> None:
        centres = self.references.centres
        distances = hamming_distance(centres, self.codes).numpy()
        by_cluster = [counts_by_distance(each[self.membership == i]) for i, each in enumerate(distances)]
        counts = torch.tensor(np.stack(by_cluster), dtype=torch.float32)
        fits = {name: (curve, torch.stack([_fitted(curve, each) for each in counts])) for name, curve in CURVES.items()}
        fits["quadratic, not lifted"] = (lambda p, d: p[0] + p[1] * d + p[2] * d * d, self.references.quadratics)
        for name, (curve, parameters) in fits.items():
            fitted = partial(curve, parameters.float().T)
            error = mse_loss(fitted(FITTED_DISTANCES[:, None]).T, counts).sqrt()

            def loss(codes: Tensor, fitted: Callable[[Tensor], Tensor] = fitted) -> Tensor:
                return fitted(hamming_distance(codes, centres)).square().sum(1)

            self._variant(name, loss, f"RMS error of the fit {error:.2f}")


def _plot(histories: dict[Experiment, list[Tensor]], path: Path) -> None:
    figure = Figure((3.2 * len(histories), 3), layout="constrained")
    panels = figure.subplots(1, len(histories), sharey=True, squeeze=False)[0]
    for axes, (experiment, history) in zip(panels, histories.items(), strict=True):
        white = experiment.white
        distances = hamming_distance(torch.stack(history), white.query_codes)
        axes.plot(distances[:, white.private_labels[:, None] == white.query_labels].mean(1), label="own class")
        axes.plot(distances.mean((1, 2)), label="all queries")
        axes.plot(distances.amin(2).mean(1), label="nearest query")
        axes.axhline(experiment.thresholds[0], color="grey", linestyle=":", label="threshold, best F1")
        axes.set(title=experiment.name, xlabel="step")
    panels[0].set_ylabel("mean Hamming distance")
    panels[0].legend(fontsize="small")
    figure.savefig(path, dpi=100)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments.add_argument("--sweep", nargs="*", choices=SETS, default=list(SETS), help="vary clusters and fits")
    arguments.add_argument("--steps", type=int, default=40)
    arguments.add_argument("--plot", type=Path)
    args = arguments.parse_args()
    queries = [f"{who}, {limit}" for limit in ("F1", "precision") for who in ("Weak", "Strong")]
    row("Set", "Defence", *queries, "Accuracy", "Before JPEG", "SSIM", "MSE", "Softmax", "Black box")
    experiments = [Experiment(args.shared, args.cache, name, args.steps) for name in args.sets]
    histories = {experiment: experiment.table() for experiment in experiments}
    if args.plot:
        _plot(histories, args.plot)
    for experiment in experiments:
        if experiment.name in args.sweep:
            row("Set", "Variant", "Strong, F1", "Strong, precision", "")
            experiment.clusterings()
            experiment.fits()


if __name__ == "__main__":
    main()
