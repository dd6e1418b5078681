"""Train the generator of replaced faces. Run it again to resume."""

import argparse
from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil import Options
from photoveil.find.align import CANVAS, SIDE, TEMPLATE
from photoveil.optimize.visibility import blur, blur_matrix
from photoveil.protections.replace.morph import bounded, colouring, recoloured
from photoveil.protections.replace.selection import DRAWN_COLUMNS, coherent
from photoveil.runtime.model_set import load_models
from photoveil_models.nets.attribute import NAMES, pooled
from photoveil_models.nets.converted import layers_of
from photoveil_models.nets.generator import Generator, load_generator
from photoveil_models.recognisers import Recogniser
from training import checkpoints
from training.attributes import in_batches, train_head
from training.celeba import MARGIN, Faces, labelled, load_faces
from training.critic import Critic
from training.muon import Muon

WEIGHTS = {
    "own": 0.8,
    "nobody": 0.4,
    "flipped": 0.3,
    "kept": 0.5,
    "adversarial": 1.2,
    "reconstruction": 0.01,
    "strain": 3.0,
    "bending": 200.0,
    "colour": 1.2,
    "blotches": 1.0,
    "lighting": 4.0,
}
FAR_ENOUGH = 0.25
"""The cosine to its owner below which a face earns nothing more, so that it does not become their caricature."""
STILL = [NAMES.index(name) for name in ("Male", "Mouth_Slightly_Open", "Eyeglasses", "Blurry")]


class Run(nn.Module):
    """All that a checkpoint holds."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.generator = Generator(scale)
        self.critic = Critic(self.generator.encoder)

    def prepare(self, shared: Path, faces: Faces) -> None:
        encoder, device = self.generator.encoder.eval(), self.generator.spread.device
        encoder.load_state_dict(load_generator(device).encoder.state_dict())
        some, labels = labelled(shared, faces)
        self.critic.classifier, _ = train_head(encoder, some, labels)
        identities = F.normalize(in_batches(encoder, some[::4], device))
        _, deviations, axes = torch.linalg.svd(identities - identities.mean(0), full_matrices=False)
        self.generator.spread.copy_((deviations[:, None] / deviations.norm() * axes)[: len(self.generator.spread)])
        with torch.no_grad():  # sets the discriminator's batch norms, once and for all
            sample = some[::40].to(device).float()
            self.critic.realness(sample, encoder.maps(sample))


def _varied(faces: Tensor) -> Tensor:
    """As small, grey or dim as faces in photos are."""
    chance = torch.rand(4, len(faces), 1, 1, 1, device=faces.device)
    soften = blur_matrix(CANVAS, (5 * chance[0, ..., 0, 0] - 3.5).clamp(min=0))
    faces = torch.lerp(faces.mean(1, keepdim=True), faces, (chance[1] > 0.05).float())
    return (soften @ faces @ soften.mT * (0.8 + 0.3 * chance[2])).clamp(max=255)


def _realigned(canvas: Tensor, warp: Tensor) -> Tensor:
    """The warped face, aligned anew by its five moved landmarks, as a scraper would."""
    template = torch.tensor(TEMPLATE + MARGIN, dtype=torch.cfloat, device=warp.device)
    at_landmarks = warp[:, :, template.imag.round().long(), template.real.round().long()]
    moved = template - torch.complex(at_landmarks[:, 0], at_landmarks[:, 1])
    centred = template - template.mean()
    turn = (moved * centred.conj()).sum(1) / centred.abs().square().sum()
    shift = (moved.mean(1) - CANVAS / 2 * (1 + 1j) - turn * (template.mean() - CANVAS / 2 * (1 + 1j))) * (2 / CANVAS)
    turn = turn * SIDE / CANVAS
    pose = torch.stack([turn.real, -turn.imag, shift.real, turn.imag, turn.real, shift.imag], 1).view(-1, 2, 3).detach()
    grid = F.affine_grid(pose + torch.randn_like(pose) * 0.012, [len(warp), 3, SIDE, SIDE], align_corners=False)
    grid = grid + F.grid_sample(warp, grid, "bilinear", "border", False).permute(0, 2, 3, 1) * (2 / CANVAS)
    return F.grid_sample(canvas, grid, "bilinear", "border", False).contiguous(memory_format=torch.channels_last)


def _distortion(changes: Tensor) -> dict[str, Tensor]:
    """What makes a face look melted, blotched or differently lit."""
    changes = F.avg_pool2d(changes, 2)
    slopes = [changes[:, :2].diff(dim=axis) / 2 for axis in (2, 3)]
    colours = changes[:, 2:] * changes.new_tensor([2, 1, 1.5, 0.12, 0.12])[:, None, None]
    return {
        "strain": torch.stack([(s.square() * (1 + 20 * s.square())).mean() for s in slopes]).sum(),
        "bending": torch.stack([(s.diff(dim=axis) / 2).square().mean() for s in slopes for axis in (2, 3)]).sum(),
        "colour": colours.square().mean() * colours.shape[1],
        "lighting": blur(colours[:, [0, 2, 3, 4]], 6).square().mean() * 4,
    }


def losses(run: Run, others: list[Recogniser], canvas: Tensor) -> tuple[dict[str, Tensor], Tensor]:
    """The generator's losses by name, and the discriminator's."""
    generator, critic, count = run.generator, run.critic, len(canvas)
    faces = canvas[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
    with torch.no_grad():
        maps, own = generator.encode(faces)
        real = [planes[:count] for planes in maps]
        logits = critic.classifier(pooled(faces, real))
        has = logits > 0
        wanted = coherent(has ^ (torch.rand_like(logits) < 0.2))[:, DRAWN_COLUMNS]
        flips, nobody = wanted.float() - has[:, DRAWN_COLUMNS].float(), generator.nobody(count)

    # The first face also goes through with nothing to change, and has to come out as it went in.
    again = [*range(count), 0, *range(count, 2 * count), count]
    planes = generator([m[again] for m in maps], F.pad(nobody - own, (0, 0, 0, 1)), F.pad(flips, (0, 0, 0, 1)))
    changes, canvas = bounded(planes, CANVAS), canvas[again[: count + 1]]
    coloured = recoloured(canvas, colouring(changes, canvas)).clamp(0, 255)
    views = _realigned(coloured[:count], changes[:count, :2])

    fake = generator.encoder.maps(views)
    seen = [(F.normalize(generator.encoder.head(fake[-1])), slice(None))]
    for recogniser, rows in zip(others, (slice(count // 2), slice(-count // 4, None)), strict=True):
        seen.append((F.normalize(layers_of(recogniser, views.device)(views[rows])), rows))
    # Students learn the teachers' embeddings side by side, so the main teacher's is the first part of theirs.
    to_own, to_nobody = (
        torch.cat([(e * F.normalize(who[rows, : e.shape[1]])).sum(1) for e, rows in seen]) for who in (own, nobody)
    )
    read = critic.classifier(pooled(views, fake))
    drawn, drift = read[:, DRAWN_COLUMNS], F.smooth_l1_loss(read.tanh(), logits.tanh(), reduction="none")
    terms = {
        "own": F.softplus(to_own - FAR_ENOUGH, 10).mean(),
        "nobody": 1 - to_nobody.mean(),
        "flipped": (F.softplus(1.0 - flips * drawn, 2) * flips.abs()).sum() / flips.abs().sum().clamp(min=1),
        "kept": drift[:, STILL].mean() + (drift[:, DRAWN_COLUMNS] * (flips == 0)).mean() / 2,
        "adversarial": F.softplus(-critic.realness(views, fake)).mean(),
        "reconstruction": (coloured[-1] - canvas[-1]).abs().mean() + 4 * changes[-1, :2].abs().mean(),
        "blotches": ((coloured - canvas) / 40).pow(4).mean(),
        **_distortion(changes[:count]),
    }
    both = [torch.cat([r, f.detach()]) for r, f in zip((faces, *real), (views, *fake), strict=True)]
    verdicts = critic.realness(both[0], both[1:])
    return terms, F.softplus(-verdicts[:count]).mean() + F.softplus(verdicts[count:]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="folder for checkpoints")
    parser.add_argument("--steps", type=int, default=2400)
    parser.add_argument("--batch", type=int, default=12)
    parser.add_argument("--scale", type=int, default=1, help="widen the generator this many times")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    faces, path = load_faces(args.shared, held_out=False), args.work / "generator.safetensors"
    run = Run(args.scale).to(args.device)
    if not path.exists():
        run.prepare(args.shared, faces)
        checkpoints.save(path, run, 0)
    first = checkpoints.resume(path, run)
    run.to(memory_format=torch.channels_last)
    norms = (judge.get_submodule("norm") for judge in run.critic.discriminator)
    for module in (run.generator.encoder, run.critic.classifier, *norms):
        module.eval().requires_grad_(False)
    built_in = load_models(Options(device=args.device)).recognisers
    teachers = load_models(Options(device=args.device, models=args.shared / "models" / "teachers")).recognisers
    others = [r for r in (*built_in, *teachers) if r.name.endswith(("student-a", "insightface"))]

    drawing, judging = list(run.generator.decoder.parameters()), list(run.critic.discriminator.parameters())
    muon, adam = Muon(drawing), torch.optim.Adam(judging, 1e-3, betas=(0.5, 0.99))
    recent = defaultdict(list)
    for step in range(first, args.steps):
        canvas = _varied(faces.pixels[torch.randint(len(faces.pixels), (args.batch,))].to(args.device).float())
        terms, critic_loss = losses(run, others, canvas)
        torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum().backward(inputs=drawing)
        critic_loss.backward(inputs=judging)
        muon.step(0.008 * checkpoints.rate_share(step, args.steps))
        adam.step()
        adam.zero_grad()
        for name, term in (terms | {"critic": critic_loss}).items():
            recent[name].append(term.detach())
        if (step + 1) % 50 == 0 or step + 1 == args.steps:
            checkpoints.save_and_print(path, run, step + 1, recent)
    checkpoints.ship("generator", run.generator)


if __name__ == "__main__":
    main()
