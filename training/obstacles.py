"""Made-up hands, glasses and things, held in front of aligned faces. No training set marks real ones."""

import random

import torch
from torch import Tensor
from torch.nn import functional as F

_PLACES = torch.arange(128) + 0.5 + 1j * (torch.arange(128)[:, None] + 0.5)
_between = random.uniform


def _from_stroke(start: complex, end: complex) -> Tensor:
    along = (((_PLACES - start) * (end - start).conjugate()).real / abs(end - start) ** 2).clamp(0, 1)
    return (_PLACES - start - along * (end - start)).abs()


def _blotches(cells: int, planes: int = 1) -> Tensor:
    return F.interpolate(torch.randn(1, planes, cells, cells), 128, mode="bicubic")[0]


def _colour(face: Tensor, darkest: float = 0) -> Tensor:
    return face[:, 60:108, 40:88].mean() * _between(darkest, 1.2) ** 2 * (torch.randn(3, 1, 1) * _between(0, 0.6)).exp()


def _shadowed(face: Tensor, cover: Tensor, depth: float) -> Tensor:
    shadow = F.avg_pool2d(cover.roll((random.randint(-1, 3), random.randint(-2, 2)), (0, 1))[None], 5, 1, 2)
    return face * (1 - depth * shadow)


def hand(face: Tensor, _eyes: Tensor) -> tuple[Tensor, Tensor]:
    """Each of these takes a face and its eyes' centres, and gives the face behind the obstacle, and where that is."""
    skin = face[:, 70:88, 44:84].mean((1, 2), keepdim=True) * _between(0.85, 1.2) * (torch.randn(3, 1, 1) * 0.03).exp()
    skin = skin * (0.07 * _blotches(7) + 0.025 * _blotches(30) + 0.015 * _blotches(9, 3)).exp()
    outwards = 1j * 1j ** _between(-1.15, 1.15)
    tip, way = 64 + 82j + outwards * _between(-4, 30), outwards * 1j ** _between(-0.5, 0.5)
    radius, roundness, depth = _between(4.5, 8), _between(0.1, 0.5), _between(0.1, 0.55)
    fingers, covered = random.choice((1, 2, 3, 4, 4, 5)), torch.zeros(128, 128)
    for finger in range(fingers):
        aside = 1j * way * (finger - fingers / 2) * 2 * radius
        start = tip + aside * _between(0.95, 1.3) + way * _between(0, 16)
        distance = _from_stroke(start, tip + 0.9 * aside + 100 * way) / radius
        cover = ((1 - distance) * radius / _between(0.8, 2) + 0.5).clamp(0, 1)
        lit = skin * _between(0.93, 1.1) * (1 - roundness * distance.clamp(max=1) ** 3)
        face, covered = torch.lerp(_shadowed(face, cover, depth), lit, cover), covered.maximum(cover)
    return face, covered


def thing(face: Tensor, _eyes: Tensor) -> tuple[Tensor, Tensor]:
    """Such as a microphone, a cup, a brim or a shoulder."""
    outwards, radius = 1j ** _between(0, 4), random.choice((_between(2, 16), _between(10, 50)))
    start = 64 + 78j + outwards * (radius + _between(-6, 28))
    distance = _from_stroke(start, start + 90 * outwards * 1j ** _between(-0.7, 0.7)) + _between(0, 3) * _blotches(8)[0]
    cover = ((radius - distance) / _between(0.8, 3) + 0.5).clamp(0, 1)
    pattern = F.interpolate(face[None, :, :40, :40].rot90(random.randrange(4), (2, 3)), 128, mode="bilinear")[0]
    pattern = pattern if random.random() < 0.4 else _colour(face) * (0.2 * _blotches(random.randint(3, 40))).exp()
    return torch.lerp(_shadowed(face, cover, _between(0, 0.4)), pattern, cover), cover


def glasses(face: Tensor, eyes: Tensor) -> tuple[Tensor, Tensor]:
    left, right = (complex(*eye) + 1j * drop for eye, drop in zip(eyes.tolist(), [_between(-1, 5)] * 2, strict=True))
    across, squareness = (right - left) / abs(right - left), _between(2, 5)
    wide, high = abs(right - left) * _between(0.38, 0.46), _between(7, 14)
    distances, lenses = [_from_stroke(left + wide * across - 2j, right - wide * across - 2j)], torch.zeros(128, 128)
    for eye, side in ((left, -1), (right, 1)):
        local = (_PLACES - eye) / across - side * 1.5
        radii = ((local.real / wide).abs() ** squareness + (local.imag / high).abs() ** squareness) ** (1 / squareness)
        hinge = eye + (side * (wide + 1.5) - 0.4j * high) * across
        distances += [
            (radii - 1).abs() * local.abs() / radii.clamp(min=0.01),
            _from_stroke(hinge, hinge + side * 14 - 2j),
        ]
        lenses = lenses.maximum(((1 - radii) * high).clamp(0, 1))
    distance, thickness = torch.stack(distances).amin(0), random.choice((_between(0.3, 0.9), _between(0.6, 2.4)))
    cover, dark = (thickness + 0.5 - distance).clamp(0, 1), random.random() < 0.2
    tint = _between(0.03, 0.3) if dark else _between(0.8, 1.08)
    face = torch.lerp(face, tint * face + _between(0, 22) * _blotches(10).clamp(min=0), lenses)
    frame = (_colour(face) if random.random() < 0.6 else _colour(face) / 6) * (0.35 * _blotches(24)).exp()
    face = torch.lerp(_shadowed(face, cover, _between(0, 0.5)), frame, cover * _between(0.7, 1))
    return face, (thickness + 1.5 - distance).clamp(0, 1).maximum(lenses * dark)
