import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageSequence

from photoveil import FaceChoice, Options, Protector
from photoveil.find.detect import find_faces
from photoveil.protections.cloak.canvas import Canvases
from photoveil.protections.replace import perturbation
from photoveil.protections.replace import replace as stages
from photoveil.protections.replace.library import library
from photoveil.runtime.model_set import load_models, probe
from photoveil_models.nets.attribute import NAMES
from photoveil_models.nets.instant import SHAPE
from tests import photos
from training.universal import Classifier

REPLACE = Options(faces="anonymize", retrieval="keep", device="cpu", seed=1)
CPU = torch.device("cpu")
HEAD = photos.astronaut().crop((110, 0, 340, 250))


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), dtype=int)


def protect(image, choices=(), **options):
    return Protector(replace(REPLACE, **options)).protect(photos.saved(image, "PNG"), choices=choices)


@pytest.fixture
def perturbed_briefly(monkeypatch):
    monkeypatch.setattr(perturbation, "ROUNDS", [(loss, 1, pull) for loss, _, pull in perturbation.ROUNDS])


@pytest.fixture(scope="module")
def both():
    return protect(photos.two_people())


@pytest.fixture(scope="module")
def canvases():
    photo = np.array(photos.two_people())
    return Canvases.cut(photo, find_faces(load_models(REPLACE).detector, photo), CPU)


def test_both_people_become_someone_else_and_are_still_faces(both):
    assert [face.action for face in both.report.faces] == ["anonymize"] * 2
    *_, checker = [model for model in both.report.models if model.role == "check"]
    for face in both.report.faces:
        assert face.method == "composite"
        assert face.similarity[checker.name] < 0.5 < 0.9 < face.similarity_before[checker.name]
    assert len(find_faces(load_models(REPLACE).detector, pixels(both.data).astype(np.uint8))) == 2


def test_the_report_has_the_populations_privacy_and_nobodys_attributes(both, perturbed_briefly):
    assert both.report.attribute_privacy == protect(HEAD).report.attribute_privacy
    assert both.report.attribute_privacy.epsilon == 18
    assert 8 <= both.report.attribute_privacy.k_anonymity <= library().people.min()
    logged = json.dumps(both.report.to_dict()).lower()
    assert not [name for name in NAMES if name.lower() in logged]


def test_a_perturbation_keeps_off_the_next_face(monkeypatch, perturbed_briefly):
    made, perturb, half = [], stages.perturb, HEAD.crop((62, 0, 168, 250))
    monkeypatch.setattr(stages, "perturb", lambda *args: made.append(perturb(*args)) or made[-1])
    photo = Image.new("RGB", (300, 250), "grey")
    for left in 50, 140:
        photo.paste(half.crop((8, 0, 98, 250)), (left, 0))
    first, _ = Protector(REPLACE).find(photos.saved(photo, "PNG"))
    protect(photo, [FaceChoice(first.box, "anonymize")], faces="keep")
    outer, inner = (made[0][:, :, columns].abs().mean() for columns in (np.s_[6:12], np.s_[-12:-6]))
    assert inner < outer / 3


def test_a_perturbation_spares_the_nose(monkeypatch, perturbed_briefly):
    made, perturb = [], stages.perturb
    monkeypatch.setattr(stages, "perturb", lambda *args: made.append(perturb(*args)) or made[-1])
    protect(HEAD)
    monkeypatch.setattr(perturbation, "_ON_THE_NOSE", 0)
    protect(HEAD)
    spared, free = (each[:, 70:82, 58:70].abs().mean() for each in (made[0], made[-1]))
    assert spared < free / 2


def test_the_face_itself_changes_with_every_perturbation_off(monkeypatch):
    monkeypatch.setattr(stages, "perturb", lambda *_: torch.zeros(3, 128, 128))
    (face,) = protect(HEAD).report.faces
    assert max(face.similarity.values()) < 0.7


@pytest.mark.parametrize(
    ("fallback", "action", "status"), [("auto", "cloak", "partial"), ("cover", "cover", "protected")]
)
def test_a_face_that_cannot_be_replaced_gets_the_fallback_and_the_report_says_so(monkeypatch, fallback, action, status):
    monkeypatch.setattr(stages, "MOST_DOUBT", 0)
    report = protect(HEAD, fallback=fallback).report
    assert [(face.asked, face.action, face.method) for face in report.faces] == [("anonymize", action, None)]
    assert report.status == status and any("could not be replaced" in warning for warning in report.warnings)


def test_each_face_takes_its_own_action(both, perturbed_briefly):
    first, second = (face.box for face in both.report.faces)
    result = protect(photos.two_people(), [FaceChoice(first, "anonymize")], faces="keep")
    assert [(face.action, face.method) for face in result.report.faces] == [("anonymize", "composite"), ("keep", None)]
    assert (pixels(result.data) == np.asarray(photos.two_people()))[:, second[0] :].all()


@pytest.mark.parametrize("scale", [0.3, 6])
def test_small_or_huge_a_face_fades_into_its_photo_with_no_seam_and_stays_grey(scale):
    ramp = Image.linear_gradient("L").resize((400, 400))
    ramp.paste(HEAD.convert("L"), (85, 75))
    grey = ramp.resize((round(400 * scale),) * 2, Image.Resampling.BICUBIC).convert("RGB")
    result = protect(grey, fallback="none")
    after, (face,) = pixels(result.data), result.report.faces
    assert max(face.similarity.values()) < 0.5
    assert (face.action, face.method) == ("anonymize", "composite") and (after == after[..., :1]).all()
    change = np.abs(after - np.asarray(grey))[..., 0]
    left, top, width, height = face.box
    assert change[top : top + height, left : left + width].mean() > 5
    for axis in (0, 1):
        outermost = np.flatnonzero(change.max(axis))[[0, -1]]
        assert 0 < outermost[0] < outermost[1] < grey.width - 1
        assert change.sum(axis)[outermost].max() < change.sum(axis).max() / 15


def test_a_photo_keeps_its_stand_in_at_any_strength_and_another_seed_changes_it(perturbed_briefly):
    light, strong, other = (
        pixels(protect(HEAD, strength=strength, seed=seed).data)[70:160, 80:150]
        for strength, seed in (("light", None), ("strong", None), ("light", 5))
    )
    assert np.abs(light - strong).mean() < np.abs(light - other).mean() / 2


def test_an_animation_keeps_one_new_face_from_frame_to_frame(perturbed_briefly):
    marked = HEAD.copy()
    marked.paste("red", (0, 246, 4, 250))
    animation = photos.saved(HEAD, "PNG", save_all=True, append_images=[marked])
    result = Protector(replace(REPLACE, strength="light", seed=None)).protect(animation)
    first, second = (
        np.asarray(f.convert("RGB"), int) for f in ImageSequence.Iterator(Image.open(io.BytesIO(result.data)))
    )
    assert np.abs(first - second)[:200].mean() < np.abs(first - np.asarray(HEAD))[:200].mean() / 5


@torch.no_grad()
def test_a_deepfool_step_crosses_the_nearest_border_where_noise_of_its_length_does_not(canvases):
    face, nothing = canvases[torch.tensor([0])], torch.zeros(SHAPE)
    noise = torch.randn(3, *SHAPE, generator=torch.Generator().manual_seed(0))
    gallery = torch.cat([face.seen_by(probe(), face.wearing(v[None])) for v in (nothing, *(noise * 2))])
    classifier = Classifier(probe(), gallery)
    step = classifier.deepfool(face, nothing, steps=6)
    shuffled = step.flatten()[torch.randperm(step.numel(), generator=torch.Generator().manual_seed(0))].view(SHAPE)
    assert classifier.scores(face, step).argmax() != 0 == classifier.scores(face, shuffled).argmax()
