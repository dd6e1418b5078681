"""Train the APF paper's server modules in its three stages. The teachers are its K = 2 larger recognisers."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from photoveil import Options
from photoveil.optimize.descent import unit
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.cloak.growth import PROBE_STEPS
from photoveil.runtime.model_set import load_models
from photoveil.runtime.model_set import probe as the_probe
from photoveil_models.nets.instant import InstantNet
from training import checkpoints
from training.celeba import load_faces

SSIM = 0.98
REPLAYS = 4
"""The teachers' gradients are dear and the U-Net is cheap, so each of its steps sees earlier gradients too."""


def _cases(shared: Path, device: str, batch: int) -> Iterator[tuple[Attack, Attack]]:
    """For ever: random faces, as the probe and as the teachers would attack them."""
    faces, generator = load_faces(shared, held_out=False).pixels, torch.Generator()
    generator.seed()
    teachers = load_models(Options(device=device, models=shared / "models" / "teachers")).in_role("cloak")
    while True:
        pixels = faces[torch.randint(len(faces), (batch,))].to(device).float()
        canvases = Canvases.whole(pixels)
        yield Attack.against([the_probe()], canvases, generator), Attack.against(teachers, canvases, generator)


def _probe_gradient(probe: Attack) -> Tensor:
    """One-step or iterative, as the modules serve both."""
    return probe.iterate(probe.one_step(), SSIM, PROBE_STEPS if torch.rand(()) < 0.7 else 0)


def _train(
    net: InstantNet, path: Path, weights: Iterable[nn.Parameter], rate: float, steps: int, loss: Callable[[], Tensor]
) -> None:
    optimiser, recent = torch.optim.Adam(weights, betas=(0.8, 0.99)), []
    for step in range(checkpoints.resume(path, net), steps):
        optimiser.param_groups[0]["lr"] = rate * checkpoints.rate_share(step, steps)
        net.zero_grad()
        (value := loss()).backward()
        optimiser.step()
        recent.append(value.item())
        if (step + 1) % 25 == 0 or step + 1 == steps:
            checkpoints.save(path, net, step + 1)
            print(f"{path.stem}, step {step + 1}: loss {sum(recent) / len(recent):.3f}", flush=True)
            recent.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("work", type=Path, help="folder for checkpoints")
    parser.add_argument("--steps", type=int, nargs=3, default=(100, 50, 125), metavar=("T", "U", "JOINT"))
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    net, cases = InstantNet().to(args.device), _cases(args.shared, args.device, args.batch)
    seen: list[tuple[Tensor, Tensor]] = []

    def transfer_loss() -> Tensor:
        """|T(g) - sum of alpha_k g_k|, with the teachers' gradient taken where the probe has led the face."""
        probe, teachers = next(cases)
        gradient = _probe_gradient(probe)
        seen.append((unit(gradient), teachers.gradient(gradient)))
        del seen[:-1000]
        pairs = [seen[-1], *(seen[index] for index in torch.randint(len(seen), (REPLAYS,)))]
        inputs, targets = (torch.cat(column) for column in zip(*pairs, strict=True))
        return F.mse_loss(unit(net.transfer(inputs)), targets)

    def universal_loss() -> Tensor:
        """The likeness of f(x_i + u) to every f(x_j). Its own x_j has the weight of all the others together."""
        _, teachers = next(cases)
        everyone = {r: (rows + rows.mean(0)) / 2 for r, rows in teachers.identities.items()}
        attack = replace(teachers, identities=everyone)
        cloaks = attack.fit(unit(net.universal).expand(args.batch, -1, -1, -1), SSIM)
        return attack.likeness(attack.canvases.wearing(cloaks)).mean()

    def joint_loss() -> Tensor:
        """The likeness of f(x + clip(T(g) + E(u))) to f(x_e)."""
        probe, teachers = next(cases)
        cloaks = teachers.fit(unit(net(unit(_probe_gradient(probe)))), SSIM)
        return teachers.likeness(teachers.canvases.wearing(cloaks)).mean()

    nn.init.normal_(net.universal)
    _train(
        net, args.work / "instant-transfer.safetensors", net.transfer.parameters(), 3e-3, args.steps[0], transfer_loss
    )
    net.universal.requires_grad_(True)
    _train(net, args.work / "instant-universal.safetensors", [net.universal], 0.3, args.steps[1], universal_loss)
    net.universal.requires_grad_(False).copy_(unit(net.universal))
    trained = [weights for weights in net.parameters() if weights.requires_grad]
    _train(net, args.work / "instant-joint.safetensors", trained, 2e-3, args.steps[2], joint_loss)
    checkpoints.ship("instant", dict(net.state_dict()))


if __name__ == "__main__":
    main()
