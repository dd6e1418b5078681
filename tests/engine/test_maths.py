from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.metrics import structural_similarity
from torch.nn import functional as F

from photoveil.find.align import CANVAS, SIDE, Face, crop
from photoveil.judge.quality import quality
from photoveil.optimize.budget import PATCH, on_average
from photoveil.optimize.descent import descend, fit_budget
from photoveil.optimize.stretch import add_stretched
from photoveil.optimize.visibility import Reference, ssim, to_tensor
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.render.warps import paint_warp
from photoveil_models.nets.instant import SHAPE
from tests import photos
from training.export import calibrate

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)


@seeded
@given(st.integers(0, 400), st.integers(7, 100), st.floats(0, 60))
def test_ssim_is_scikit_images(corner, side, noise):
    first = np.asarray(photos.astronaut())[corner : corner + side, corner : corner + side + 3]
    second = (first + np.random.default_rng(0).normal(2, noise, first.shape)).clip(0, 255).astype(np.uint8)
    expected = structural_similarity(first, second, channel_axis=2)
    assert ssim(to_tensor(first), to_tensor(second)).item() == pytest.approx(expected, abs=2e-4)


def test_ssims_gradient_is_its_slope():
    original = to_tensor(np.asarray(photos.astronaut())[100:110, 200:211]).double().repeat(2, 1, 1, 1)
    changed = original + 9 * torch.randn(original.shape, generator=torch.Generator().manual_seed(0))
    assert torch.autograd.gradcheck(lambda images: ssim(images, original), changed.requires_grad_(), atol=1e-8)


def test_a_reports_ssim_is_that_of_the_whole_frame():
    first, second = np.asarray(photos.astronaut())[:199], np.asarray(photos.astronaut())[1:200]
    assert quality(first, second)[0] == pytest.approx(structural_similarity(first, second, channel_axis=2), abs=1e-4)


def test_descent_spends_its_budget_and_no_more_on_lowering_the_loss():
    torch.manual_seed(0)
    image = to_tensor(np.asarray(photos.astronaut().reduce(8)))
    wanted, start = torch.randn_like(image), torch.randn_like(image)
    change = descend(
        start,
        lambda p: image + 4 * p,
        lambda x, _: -(x * wanted).sum((1, 2, 3)),
        on_average(image),
        least_ssim=0.95,
        steps=12,
    )
    assert ssim(image + 4 * change, image).item() == pytest.approx(0.95, abs=0.002)
    assert F.cosine_similarity(change.flatten(), wanted.flatten(), dim=0) > 0.6


@pytest.mark.parametrize(("scale", "turn"), [(1, 1), (9, 1), (3, 0.6 + 0.8j)])
def test_the_photo_wears_the_cloak_that_was_optimised(scale, turn):
    pixels = np.array(photos.astronaut().crop((120, 10, 330, 220)).resize((210 * scale,) * 2))
    face = Face((0, 0, 1, 1), (105 + 105j) * scale, complex(scale * turn))
    canvases = Canvases.cut(pixels, [face], torch.device("cpu"))
    parameters = 3 * torch.randn(1, *SHAPE, generator=torch.Generator().manual_seed(0))
    paint_warp(pixels, warp_of(face, canvases.cloaks(parameters)[0]))
    worn, planned = to_tensor(crop(pixels, face, CANVAS, SIDE / CANVAS)), canvases.wearing(parameters)
    assert F.mse_loss(worn, planned) < 0.1 * F.mse_loss(canvases.pixels, planned)


def test_a_warp_moves_a_large_faces_edges_and_leaves_its_grain():
    noise = np.random.default_rng(0).integers(-3, 4, (768, 768, 1))
    before = (np.where(np.arange(768) < 384, 60, 180)[:, None] + noise).repeat(3, 2).astype(np.uint8)
    cloak = torch.zeros(3, CANVAS, CANVAS)
    cloak[1] = 1
    paint_warp(after := before.copy(), warp_of(Face((0, 0, 1, 1), 384 + 384j, 6 + 0j), cloak))
    assert after[100:600, 379:383].min() > 150
    assert np.abs(after[100:600, 100:300].astype(int) - before[100:600, 100:300]).mean() < 0.5


def test_stretching_strip_by_strip_equals_stretching_at_once():
    change = 5 * torch.randn(3, 20, 30, generator=torch.Generator().manual_seed(0))
    pixels = np.full((900, 1300, 3), 250, np.uint8)
    add_stretched(pixels, change)
    expected = (250 + F.interpolate(change[None], (900, 1300), mode="bicubic")).clamp(max=255)
    assert (to_tensor(pixels) - expected).abs().max() < 0.51


def test_calibration_lets_one_stranger_in_a_thousand_through():
    torch.manual_seed(0)
    people = torch.arange(400) // 2
    embeddings = F.normalize(torch.randn(200, 64)[people] + 0.3 * torch.randn(400, 64))
    threshold, true_matches = calibrate(embeddings.numpy(), people.numpy())
    strangers = (embeddings @ embeddings.T)[people[:, None] != people]
    assert (strangers > threshold).float().mean() == pytest.approx(0.001, abs=1e-4)
    assert true_matches == 1


def test_a_large_faces_cheek_is_not_shaded_beside_its_outline():
    pixels = torch.full((2, 3, 128, 128), 180.0)
    pixels[..., :26] = 20
    canvases = replace(Canvases.whole(pixels), scale=torch.tensor([1.0, 4.0]))
    small, large = canvases.cloaks(torch.ones(2, *SHAPE) * 9)[:, 0, 64, 26:30].amax(1)
    assert small > 10
    assert large < 3


@pytest.mark.parametrize(("place", "leeway"), [((60, 46), 4.2), ((80, 64), 6.5)], ids=["an eye", "the nose"])
def test_no_patch_gets_much_of_the_budget_and_an_eye_gets_less(place, leeway):
    canvases = Canvases.whole(to_tensor(np.asarray(photos.astronaut())[50:178, 160:288]))
    change = torch.zeros_like(canvases.pixels)
    change[..., place[0] - 3 : place[0] + 3, place[1] - 3 : place[1] + 3] = torch.eye(6)
    fitted = fit_budget(20 * change, canvases.pixels.add, canvases.damage, 0.98, rounds=8)
    losses = 1 - Reference(canvases.pixels).ssim_map(canvases.pixels + fitted)
    assert 0.5 * leeway < F.avg_pool2d(losses, PATCH, 1).max() / 0.02 < 1.25 * leeway
