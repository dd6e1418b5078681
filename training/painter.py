"""Train the painter of drawn faces. Run it again to resume."""

import argparse
import random
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils._pytree import tree_map_only

from photoveil.optimize.visibility import blur
from photoveil.protections.appearance import turn_of
from photoveil.protections.replace.drawing import MOST_TURN
from photoveil.protections.replace.selection import DRAWN_COLUMNS, coherent
from photoveil.runtime.model_set import built_in_recognisers
from photoveil_models.catalogue import weights_for
from photoveil_models.nets.attribute import Observer, Reading, load_observer
from photoveil_models.nets.converted import layers_of
from photoveil_models.nets.outline import Outliner, load_outliner
from photoveil_models.nets.painter import IDENTITY, WINDOW, Brief, Painter, asked_traits, landmarks_of, traits_of
from training import checkpoints
from training.celeba import MARGIN, load_faces
from training.children import labelled_children
from training.everyday import everyday_files, load_everyday
from training.muon import Muon

WEIGHTS = {
    "pixels": 5.0,
    "edges": 4.0,
    "maps": 2.5,
    "identity": 0.4,
    "nobody": 0.22,
    "own": 0.35,
    "traits": 0.25,
    "colour": 1.5,
    "landmarks": 40.0,
    "strain": 0.015,
    "adversarial": 0.22,
    "likeness": 0.6,
    "lines": 12.0,
    "natural": 0.12,
}
SHARES = (0.7, 0.2, 0.1)
"""Of celebrities, of faces in event photos, and of the children among those."""
SWAPPED_SHARE = 0.25


class Judge(nn.Module):
    """Scores patches of the window for being real: fine ones by their pixels, broad ones with a recogniser's maps."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Conv2d(3, 24, 4, 2, 1), nn.Conv2d(24, 48, 3, 2, 1), nn.Conv2d(48, 80, 3, 2, 1)])
        self.maps, self.broad = nn.Conv2d(72, 80, 1), nn.Conv2d(80, 64, 3)
        self.places = nn.ParameterList([torch.zeros(1, 48, 24, 20), torch.zeros(1, 80, 12, 10)])
        self.scores = nn.ModuleList([nn.Conv2d(48, 1, 3), nn.Conv2d(64, 1, 1)])

    def forward(self, windows: Tensor, maps: Tensor) -> tuple[Tensor, list[Tensor]]:
        first = F.leaky_relu(self.layers[0](4 * windows - 4), 0.2)
        fine = F.leaky_relu(self.layers[1](first) + self.places[0], 0.2)
        middle = self.layers[2](fine) + self.maps(F.group_norm(maps, 1)[..., 2:, 2:12]) / 2 + self.places[1]
        broad = F.leaky_relu(self.broad(F.leaky_relu(middle, 0.2)), 0.2)
        scores = F.avg_pool2d(self.scores[0](fine)[..., 3:-1, 2:-2], 2), self.scores[1](broad)
        return torch.cat([planes.flatten(1) for planes in scores], 1), [fine, broad]


class Run(nn.Module):
    """All that a checkpoint holds. What ships is `steady`, a running mean of the painter's weights."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.painter, self.judge = Painter(scale), Judge()
        self.steady = deepcopy(self.painter).requires_grad_(False).eval()


class FrozenNets(NamedTuple):
    """The frozen nets that look at real and drawn faces."""

    observer: Observer
    outliner: Outliner
    student: nn.Module


def in_half(work: Any, device: torch.device) -> Any:
    """It works in bfloat16, and answers in float32, as places and losses need."""
    inner = torch.autocast(device.type, torch.bfloat16)(work)
    return lambda *inputs: tree_map_only(Tensor, Tensor.float, inner(*inputs))


def _gap(drawn: list[Tensor], real: list[Tensor], rows: int) -> Tensor:
    pairs = zip(drawn, (maps.detach() for maps in real), strict=True)
    return torch.stack([F.l1_loss(ours[:rows], theirs[:rows]) / theirs.std() for ours, theirs in pairs]).mean()


def _fine_detail(windows: Tensor) -> Tensor:
    return blur((windows - blur(windows, 1.5)).abs(), 3)


def read(observer: Observer, canvas: Tensor) -> Reading:
    return observer(canvas[..., MARGIN:-MARGIN, MARGIN:-MARGIN])


@torch.no_grad()
def prepare(painter: Painter, nets: FrozenNets, sample: Callable[[int], Tensor]) -> None:
    """Measure how real identities are spread. The axes stay once they are set, as the weights rest on them."""
    briefs, embeddings = [], []
    for _ in range(100):
        reading = read(nets.observer, canvas := sample(16))
        briefs.append(Brief.of(canvas, reading, nets.outliner(canvas)))
        embeddings.append(reading.embeddings)
    if not painter.axes.any():
        every = torch.cat(embeddings)
        _, deviations, axes = torch.linalg.svd(every - every.mean(0), full_matrices=False)
        painter.mean.copy_(every.mean(0))
        painter.axes.copy_((axes.T / deviations * len(every) ** 0.5)[:, :IDENTITY])
    identities = [painter.identity(embedded) for embedded in embeddings]
    kinds, every = torch.cat(list(map(painter.kind, briefs, identities))), torch.cat(identities)
    painter.kin.copy_(torch.linalg.solve(kinds.T @ kinds + torch.eye(kinds.shape[1]).to(kinds), kinds.T @ every))
    variances, axes = torch.linalg.eigh((every - kinds @ painter.kin).T.cov())
    painter.spread.copy_(axes * variances.clamp(min=0).sqrt() @ axes.T)


def _swapped(painter: Painter, brief: Brief, before: Reading, own: Tensor) -> tuple[Brief, Tensor, Tensor]:
    """Each face's brief as nobody's, with some other attributes; that identity; and how the landmarks moved."""
    nobody = painter.nobody(painter.kind(brief, own), torch.randn_like(own))
    has = before.logits > 0
    flips = (coherent(has ^ (torch.rand_like(before.logits) < 0.15)).float() - has.float())[:, DRAWN_COLUMNS]
    shift = painter.shift(nobody - own)
    return painter.reshaped(replace(brief, traits=asked_traits(brief.traits, flips)), shift), nobody, shift


def losses(
    run: Run, nets: FrozenNets, canvas: Tensor, judged: bool, polishing: bool
) -> tuple[dict[str, Tensor], Tensor | None]:
    """The painter's losses by name, and the judge's.

    Most faces are drawn as themselves, which has a right answer. Once the judge takes part, the last few are drawn as
    nobody, with other attributes. The losses that ask for that identity teach how the landmarks should move, but also
    thin lines that only a recogniser likes. So polishing leaves them out, and takes the lines off again.
    """
    painter, same = run.painter, len(canvas) - int(judged * SWAPPED_SHARE * len(canvas))
    with torch.no_grad():
        before = read(nets.observer, canvas)
        brief, own = Brief.of(canvas, before, nets.outliner(canvas)), before.embeddings
        identities = painter.identity(own)
    if judged:
        rest = Reading([], *(values[same:] for values in before[1:]))
        swapped, nobody, shift = _swapped(painter, brief[same:], rest, identities[same:])
        brief = Brief(*map(torch.cat, zip(vars(brief[:same]).values(), vars(swapped).values(), strict=True)))
        identities = torch.cat([identities[:same], nobody])
    drawn, pasted = painter(brief, identities), canvas.clone()
    pasted[WINDOW] = torch.lerp(canvas[WINDOW], drawn, brief.opacity)
    after, error = read(nets.observer, pasted), (drawn - canvas[WINDOW]) / brief.light

    features = F.max_pool2d(brief.landmarks.detach()[:, [0, 2]].amax(1, keepdim=True), 5, 1, 2)
    attention, grey = ((brief.opacity > 0) * (1.2 + 3 * features))[:same], error[:same].mean(1, keepdim=True)
    slopes = grey.diff(dim=2).abs() * attention[:, :, 1:], grey.diff(dim=3).abs() * attention[..., 1:]
    terms = {
        "pixels": (error[:same].abs() * attention).mean(),
        "edges": slopes[0].mean() + slopes[1].mean(),
        "maps": _gap(after.maps, before.maps, same),
        "identity": 1 - (after.embeddings * own)[:same].sum(1).mean(),
    }
    if not judged:
        return terms, None

    real, fake = (((pictures[WINDOW] + 16) / brief.light) for pictures in (canvas, pasted))
    real_scores, real_features = run.judge(real, before.maps[1])
    scores, fake_features = run.judge(fake, after.maps[1])
    rim = (brief.opacity > 0) * (1 - F.avg_pool2d(brief.opacity, 5, 1, 2))
    marked = landmarks_of(nets.outliner(pasted[same:].clamp(0, 255)))
    terms |= {
        "colour": F.avg_pool2d((error * brief.opacity)[same:], 16).abs().mean() + (error.abs() * rim)[same:].mean(),
        "landmarks": F.mse_loss(marked, brief.landmarks[same:].detach()),
        "adversarial": F.softplus(-scores).mean(),
        "likeness": _gap(fake_features, real_features, same),
    }
    if polishing:
        terms["lines"] = (_fine_detail(fake[same:]) - _fine_detail(real[same:])).relu().mean()
        terms["natural"] = F.softplus(-scores[same:]).mean()
    else:
        # The small nets learn both teachers' embeddings side by side, so the student's is the first part of theirs.
        squares = pasted[same:, :, MARGIN:-MARGIN, MARGIN:-MARGIN]
        seen = F.normalize(nets.student(squares.roll(random.randint(-2, 2), random.choice((2, 3)))))
        to_own, to_nobody = (
            torch.cat([(seen * F.normalize(who[:, : seen.shape[1]])).sum(1), (after.embeddings[same:] * who).sum(1)])
            for who in (own[same:], F.normalize(painter.embedding(nobody)))
        )
        terms |= {
            "nobody": 1 - to_nobody.mean(),
            "own": F.softplus(to_own - 0.15, 10).mean(),
            "traits": F.smooth_l1_loss(traits_of(after)[same:], brief.traits[same:], beta=0.3),
            "strain": shift.diff(dim=2).square().mean() + shift.diff(dim=3).square().mean(),
        }
    return terms, F.softplus(-real_scores).mean() + F.softplus(scores).mean()


@torch.no_grad()
def _drawable(faces: Tensor, outliner: Outliner, device: str) -> Tensor:
    """The painter is too small to spend any of itself on profiles."""
    turns = [turn_of(outliner(some.to(device).float())) for some in faces.split(32)]
    return faces[torch.cat(turns).cpu() <= MOST_TURN]


def sampler(shared: Path, outliner: Outliner, device: str) -> Callable[[int], Tensor]:
    celebrities, everyday = load_faces(shared, held_out=False).pixels, load_everyday(shared)
    children, files = labelled_children(), everyday_files(shared)
    usable = [(row, name) for row, name in enumerate(files) if row % 20 and int(name[:-5].split("_")[-1]) >= 28]
    kinds = celebrities, everyday[[row for row, _ in usable]], everyday[[row for row, n in usable if children.get(n)]]

    pools = [_drawable(faces, outliner, device) for faces in kinds]

    def sample(count: int) -> Tensor:
        chosen = [pools[kind] for kind in torch.multinomial(torch.tensor(SHARES), count, replacement=True)]
        canvas = torch.stack([faces[torch.randint(len(faces), ())] for faces in chosen]).to(device).float()
        chance = torch.rand(3, count, 1, 1, 1, device=device)
        canvas = torch.where(chance[0] < 0.5, canvas, canvas.flip(3))
        canvas = torch.where(chance[1] < 0.04, canvas.mean(1, keepdim=True), canvas)
        return (canvas * (0.75 + 0.3 * chance[2])).clamp(max=255).contiguous(memory_format=torch.channels_last)

    return sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="folder for checkpoints")
    parser.add_argument(
        "--steps", type=int, nargs=3, default=(600, 4300, 5700), help="until judging, until polishing, in all"
    )
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--scale", type=int, default=1, help="widen the painter this many times")
    parser.add_argument("--from-built-in", action="store_true", help="start from the weights that ship")
    parser.add_argument("--half", action="store_true", help="bfloat16: quicker on a GPU, or a CPU that has it")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    torch.set_flush_denormal(True)
    device = torch.device(args.device)
    student = layers_of(next(net for net in built_in_recognisers() if net.name.endswith("student-a")), device)
    nets = FrozenNets(load_observer(device), load_outliner(device), student)
    run, path = Run(args.scale).to(args.device), args.work / "painter.safetensors"
    if args.half:
        parts = {
            nets.observer.reader.trunk: "maps",
            nets.outliner: "logits",
            run.painter: "forward",
            run.judge: "forward",
        }
        for net, method in parts.items():
            setattr(net, method, in_half(getattr(net, method), device))
    sample = sampler(args.shared, nets.outliner, args.device)
    if args.from_built_in:
        run.painter.load_state_dict(load_file(weights_for("painter")))
    first, (unjudged, unpolished, steps) = checkpoints.resume(path, run), args.steps
    prepare(run.painter, nets, sample)
    run.to(memory_format=torch.channels_last)

    drawing, judging = list(run.painter.parameters()), list(run.judge.parameters())
    muon, adam = Muon(drawing, args.half), torch.optim.Adam(judging, 1e-3, betas=(0.5, 0.99))
    recent = defaultdict(list)
    for step in range(first, steps):
        run.painter.shape.requires_grad_(step < unpolished)
        terms, judges_loss = losses(run, nets, sample(args.batch), step >= unjudged, step >= unpolished)
        total = torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()
        if not total.isfinite():
            raise SystemExit(f"Step {step} went wrong: {terms}")
        total.backward(inputs=[each for each in drawing if each.requires_grad], retain_graph=judges_loss is not None)
        if judges_loss is not None:
            judges_loss.backward(inputs=judging)
            adam.step()
            adam.zero_grad()
            terms["judge"] = judges_loss
        muon.step(0.006 * checkpoints.rate_share(step, steps))
        for steady, now in zip(run.steady.state_dict().values(), run.painter.state_dict().values(), strict=True):
            steady.copy_(steady.lerp(now, 0.02) if now.is_floating_point() and step > first else now)
        for name, term in terms.items():
            recent[name].append(term.detach())
        if (step + 1) % 100 == 0 or step + 1 == steps:
            checkpoints.save_and_print(path, run, step + 1, recent)
    checkpoints.ship("painter", run.steady)


if __name__ == "__main__":
    main()
