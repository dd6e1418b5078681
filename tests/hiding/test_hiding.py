import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image

from photoveil import Options, Protector
from photoveil.find.align import Face
from photoveil.judge.hiding import verify_hiding
from photoveil.media.image import as_posted, decode
from photoveil.optimize.stretch import add_stretched
from photoveil.optimize.visibility import to_tensor
from photoveil.protections.hiding import optimiser
from photoveil.protections.hiding.disguise import Disguise
from photoveil.protections.hiding.loss_nets import LossNets
from photoveil.protections.hiding.parameters import FAINT, PARAMETERS, Limits, Parameters
from photoveil.protections.hiding.room import lack_of_room, room_in
from photoveil.protections.hiding.surrogate import surrogate_of
from photoveil.report import Report
from photoveil_models.nets.backbone import load_exact
from tests.hiding.test_words import measured
from tests.photos import astronaut, hopper, landscape, saved


@pytest.fixture
def brief(monkeypatch):
    """For promises that hold however few the steps."""
    monkeypatch.setitem(PARAMETERS, "light", Parameters(0.95, Limits(1, 20, FAINT), 1, (1,), Limits(1, 20, FAINT)))


NOWHERE = np.zeros((1, 1), np.float32)


def changed(hider, pixels, spare=NOWHERE, *, seed=0, strength="light"):
    result = pixels.copy()
    add_stretched(result, torch.from_numpy(hider.change(pixels, spare, strength=strength, seed=seed)))
    return result


def test_a_saved_and_recompressed_photo_is_hidden_and_both_kinds_of_model_are_reported(hider):
    protector, original = Protector(Options(faces="keep", retrieval="hide", seed=0)), saved(landscape())
    result = protector.protect(original)
    assert result.report.status == "protected"
    assert result.report.ssim > 0.95
    ours, held_out = result.report.retrieval.models
    assert (ours.in_loss, held_out.in_loss) == (True, False)
    assert min(ours.hamming_distance, ours.nearest_cluster) > ours.threshold
    assert ours.expected_queries_after > 10 * ours.expected_queries_before
    assert protector.check(original, result.data).retrieval == result.report.retrieval


@pytest.mark.parametrize("face_shows", [True, False])
def test_hair_and_skin_stay_as_they_are_even_where_no_face_is_found(hider, brief, face_shows):
    photo = astronaut().copy()
    if not face_shows:
        photo.paste(photo.crop((185, 25, 265, 60)).resize((95, 125)), (178, 62))
    result = Protector(Options(faces="keep", retrieval="hide", strength="light", seed=0)).protect(saved(photo, "PNG"))
    assert any(not face.doubtful for face in result.report.faces) == face_shows
    moved = (decode(result.data).frames[0] != np.asarray(photo)).any(2)
    assert not moved[20:215, 160:300].any() and moved.mean() > 0.05


@pytest.mark.parametrize(("agrees", "verdict"), [(True, "hidden"), (False, "weakened")])
def test_it_is_called_hidden_only_if_the_model_outside_the_loss_agrees(hider, monkeypatch, agrees, verdict):
    reports = iter([measured(20, 90, 0), measured(20 if agrees else 3, 90, 0, in_loss=False)])
    monkeypatch.setattr("photoveil.judge.hiding.compare", lambda *_: next(reports))
    pixels = np.array(landscape().reduce(4))
    report = Report(retrieval=verify_hiding(hider, pixels, pixels), faces_searched=True)
    assert report.retrieval.verdict == verdict
    assert ("image search" in report.summary, report.outcome == "protected") == (agrees, agrees)


def test_a_photo_that_was_only_recompressed_is_not_called_hidden(hider):
    pixels = np.array(landscape())
    assert verify_hiding(hider, pixels, as_posted(pixels)).verdict == "still_matches"


def test_a_verdict_and_a_reference_set_need_no_pytorch_and_hiding_says_that_it_does(hider):
    code = """
import sys, numpy, pytest
sys.modules["torch"] = None
from photoveil.judge.hiding import verify_hiding
from photoveil.protections.hiding import HidingUnavailable, index, load_hider
plain = numpy.full((64, 64, 3), 200, numpy.uint8)
report = verify_hiding(load_hider(None, "cpu"), plain, plain, strength="light")
assert (report.verdict, report.cause, report.strength, len(report.models)) == ("still_matches", "too_plain", "light", 2)
with pytest.raises(HidingUnavailable, match="needs PyTorch"):
    load_hider(None, "cpu", to_hide=True)
del sys.modules["torch"]  # SciPy takes the entry for the module.
assert index.build_index(plain // level for level in range(1, 11)) and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_photo_that_lands_in_another_cluster_is_not_called_hidden(hider):
    report = verify_hiding(hider, np.array(landscape()), np.array(hopper().crop((130, 90, 400, 370))))
    assert report.models[0].hamming_distance > report.models[0].threshold
    assert report.verdict == "still_matches"


def test_a_blue_sky_stays_and_at_worst_a_wall_moves_by_a_level_and_shaded_skin_by_one_more():
    pixels = np.full((810, 1080, 3), 200, np.uint8)
    pixels[:120] = 40, 100, 180
    pixels[250:500] = (0.6 + 0.3 * np.sin(np.arange(250) / 15))[:, None, None] * (250, 190, 160)  # like arms
    pixels[500:] = 40
    pixels[600:] = np.random.default_rng(0).integers(0, 255, (70, 360, 1)).repeat(3, 0).repeat(3, 1)
    bounds = room_in(pixels, [], PARAMETERS["balanced"].limits).bounds
    for bound, most in (bounds[0], 0), (bounds[-1], 1):
        result = pixels.copy()
        add_stretched(result, torch.from_numpy(np.stack([bound] * 3)))
        moved = np.abs(result.astype(int) - pixels)
        assert not moved[:100].any()
        assert moved[140:240].max() == moved[510:560].max() == most
        assert moved[:560].max() <= most + 1
        assert moved[650:].mean() > 5


def test_a_logo_is_told_why_it_cannot_be_hidden(hider, brief):
    logo = Image.new("RGBA", (300, 300))
    logo.paste((200, 30, 30, 255), (100, 100, 200, 200))
    report = (
        Protector(Options(faces="keep", retrieval="hide", strength="light", seed=0)).protect(saved(logo, "PNG")).report
    )
    assert (report.reasons, report.retrieval.cause) == (("retrieval_still_matches",), "too_plain")
    assert "plain areas" in report.detail and "post it" not in report.detail.lower()
    assert lack_of_room(np.array(hopper()), [Face.from_box((40, 40, 430, 520))]) == "mostly_face"
    assert lack_of_room(np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8), []) is None


def test_a_grey_photo_stays_grey(hider, brief):
    pixels = np.array(landscape().convert("L").convert("RGB"))
    result = changed(hider, pixels)
    assert not np.array_equal(result, pixels)
    assert np.ptp(result, axis=2).max() == 0


@pytest.mark.parametrize("precision", [torch.bfloat16, None])
def test_hiding_runs_with_and_without_reduced_precision(hider, brief, monkeypatch, precision):
    monkeypatch.setattr(optimiser, "reduced_precision", lambda _: torch.autocast("cpu", precision, bool(precision)))
    pixels = np.array(landscape().resize((96, 64)))
    assert verify_hiding(hider, pixels, changed(hider, pixels)).models[0].hamming_distance > 3


def test_each_backbone_shapes_the_disguise_in_its_own_way(hider):
    balanced, strong = ([net.name for net in hider.turns(strength)] for strength in ("balanced", "strong"))
    assert balanced == ["resnet18-classic", "resnet18"] * 3
    assert strong == ["resnet18-classic", "dinov2", "deit-tiny", "resnet18", "dinov2"] * 10
    nets, image = LossNets(hider.in_loss, "cpu"), to_tensor(np.array(landscape().resize((96, 64))))
    disguise = Disguise(nets, [nets.own, nets.named("deit-tiny")] * 2, image, nets.own.backbone(image), 0)
    first, second, fourth = (optimiser._gradient(partial(disguise.loss, step=i), image).ravel() for i in (0, 1, 3))
    assert torch.cosine_similarity(second, fourth, 0) > 2 * torch.cosine_similarity(first, second, 0).abs()


def test_a_seed_repeats_the_change(hider, brief):
    pixels = np.array(landscape().resize((96, 64)))
    assert np.array_equal(changed(hider, pixels), changed(hider, pixels))
    assert not np.array_equal(changed(hider, pixels), changed(hider, pixels, seed=1))


@pytest.mark.parametrize(("size", "spared"), [((1, 1), 0), ((1080, 3), 0), ((64, 64), 1)])
def test_a_blank_photo_of_any_shape_gets_a_small_finite_change(hider, brief, size, spared):
    pixels = np.array(Image.new("RGB", size))
    change = hider.change(pixels, np.full((4, 4), spared, np.float32), strength="light", seed=0)
    assert np.abs(change).max() <= 1 - spared


@pytest.mark.parametrize("name", ["resnet18", "deit-tiny"])
def test_the_surrogate_sees_what_the_backbone_sees(hider, name):
    backbone = load_exact(name, 96)
    surrogate, inputs = surrogate_of(backbone), backbone.prepare(to_tensor(np.array(landscape())))
    assert torch.allclose(surrogate.features(surrogate.middle(inputs)), backbone.net(inputs), atol=1e-4)
