"""Each face gets the cloak that it needs, down to a floor, unless its look would change."""

import numpy as np
import pytest
import torch

from photoveil import FaceChoice, Options, Protector, render
from photoveil.find.align import CANVAS, SIDE, TEMPLATE, crop
from photoveil.find.detect import find_faces
from photoveil.judge.quality import ssim
from photoveil.media.image import decode
from photoveil.protections.cloak import look
from photoveil.protections.cloak.attack import Attack
from photoveil.protections.cloak.growth import GROWTH
from photoveil.runtime.model_set import load_models
from tests import photos
from tests.engine import scripted

HEAD, TWO = photos.saved(photos.head()), photos.saved(photos.two_people().reduce(2), "PNG")


@pytest.fixture(autouse=True)
def few_steps_and_no_veto(monkeypatch):
    scripted.hurried(monkeypatch)
    scripted.looks(monkeypatch, None)


def protect(data, choices=(), progress=None, **options):
    protector = Protector(Options(retrieval="keep", fallback="none", seed=1, **options))
    return protector.protect(data, choices=choices, progress=progress)


def test_a_cloak_grows_face_by_face_and_the_photo_is_saved_once(monkeypatch):
    stages, ssims = [], []
    for hard in (0, 1):
        scripted.previewed(monkeypatch, lambda target, hard=hard: 0.9 if (target.face.box[0] > 256) == hard else 0.001)
        ssims.append([face.ssim for face in protect(TWO, progress=lambda stage, _: stages.append(stage)).report.faces])
    (grown, faint), (other_faint, other_grown) = ssims
    assert grown < other_faint - 0.01 and other_grown < faint - 0.01
    assert min(faint, other_faint) > GROWTH["balanced"].first_ssim - 0.005 and stages.count("saving") == 2


def test_a_cloak_stops_growing_once_it_would_pass(monkeypatch):
    ssims = []
    for chances in ((0.001,), (0.3, 0.001), (0.9,)):
        scripted.previewed(monkeypatch, *chances)
        ssims.append(protect(HEAD).report.faces[0].ssim)
    assert ssims[0] > ssims[1] > ssims[2]


@pytest.mark.parametrize(("strength", "floor"), [("light", 0.985), ("balanced", 0.955), ("strong", 0.945)])
@pytest.mark.parametrize(
    "data", [HEAD, photos.saved(photos.hopper().crop((100, 50, 430, 420)))], ids=["small", "large"]
)
def test_a_face_that_never_passes_gets_its_strengths_floor_and_no_more(monkeypatch, data, strength, floor):
    scripted.previewed(monkeypatch, 0.99)
    result = protect(data, strength=strength)
    assert floor <= result.report.faces[0].ssim < floor + 0.02
    before, after = (decode(each).frames[0] for each in (data, result.data))
    (face,) = find_faces(load_models(Options()).detector, before)
    closer = [crop(each, face, zoom=1.13, averaged=False) for each in (before, after)]
    assert ssim(*closer) >= floor or strength == "light"


def test_a_cloak_keeps_off_the_face_beside_it(monkeypatch):
    scripted.previewed(monkeypatch, 0.9)
    photo = photos.astronaut().convert("RGB")
    photo.paste(photo.crop((178, 60, 300, 200)), (264, 60))
    data = photos.saved(photo, "PNG")
    cloaked, kept = sorted(Protector().find(data), key=lambda find: find.box[0])
    changed = (decode(protect(data, [FaceChoice(kept.box, "keep")]).data).frames[0] != np.asarray(photo)).any(2)
    own, other = (changed[y : y + height, x + 8 : x + width] for x, y, width, height in (cloaked.box, kept.box))
    assert own.mean() > 0.5 and not other.any()


@pytest.mark.parametrize("change", ["age", "expression"])
def test_the_look_has_a_veto_which_the_report_names_and_strong_overrules(monkeypatch, change):
    scripted.previewed(monkeypatch, 0.9)
    scripted.judged(monkeypatch, 0.9)
    scripted.looks(monkeypatch, change)
    held, strong = (protect(HEAD, strength=strength).report for strength in ("balanced", "strong"))
    assert (held.faces[0].held_back, held.faces[0].action) == (change, "cloak")
    assert held.faces[0].ssim > GROWTH["balanced"].first_ssim - 0.005
    assert f"would change the face's {change}" in held.detail and held.remedies[0].strength == "strong"
    assert strong.faces[0].held_back is None and strong.faces[0].ssim < 0.96


def test_a_veto_is_not_mentioned_where_the_face_is_hidden_all_the_same(monkeypatch):
    scripted.previewed(monkeypatch, 0.9)
    scripted.judged(monkeypatch, 0.1)
    scripted.looks(monkeypatch, "age")
    (face,) = protect(HEAD).report.faces
    assert (face.verdict, face.held_back) == ("hidden", None)


def test_one_face_can_have_a_strength_of_its_own(monkeypatch):
    scripted.previewed(monkeypatch, 0.9)
    first, _ = Protector().find(TWO)
    strong, light = protect(TWO, [FaceChoice(first.box, "cloak", strength="strong")], strength="light").report.faces
    assert (strong.strength, light.strength) == ("strong", "light") and strong.ssim < 0.97 < 0.98 < light.ssim


@pytest.mark.parametrize("youth", [0.0, 1.0], ids=["an adult", "a child"])
def test_no_cloak_darkens_the_skin_under_a_childs_nose_or_eyes(monkeypatch, youth):
    """The optimiser is made to want the whole face darker."""
    scripted.previewed(monkeypatch, 0.001)
    monkeypatch.setattr(look, "youth_of", lambda reading: torch.full((1,), youth))
    monkeypatch.setattr(Attack, "iterate", lambda _, start, *__, **___: torch.full_like(start, -9))
    made = []
    monkeypatch.setattr(render, "paint_warp", lambda pixels, warp: made.append(warp.added[0]))
    protect(HEAD)
    places = np.append(TEMPLATE[:2] + 9j, TEMPLATE[2] + 12j) + (CANVAS - SIDE) * (0.5 + 0.5j)
    shades = made[0][places.imag.astype(int), places.real.astype(int)]
    assert shades.min() > -0.01 if youth else shades.max() < -1
