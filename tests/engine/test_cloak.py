import io
import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import photoveil
from photoveil import Options, PhotoveilError, Protector, render
from photoveil.protections import cloak
from photoveil.protections.cloak import batches, canvas
from photoveil.protections.cloak.growth import GROWTH
from photoveil.protections.contract import Change
from photoveil.runtime.model_set import built_in_checker
from tests import photos

CLOAK = Options(retrieval="keep", seed=1)


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), dtype=int)


def protect(image, format="PNG", **options):
    return Protector(replace(CLOAK, **options)).protect(photos.saved(image, format))


def test_the_public_api_is_what_the_docs_say():
    names = ["FaceChoice", "FaceReport", "Options", "Person", "PhotoveilError", "Protector", "Report", "Result"]
    assert photoveil.__all__ == sorted([*names, "DetailChoice", "DetailReport", "VideoResult"])


def test_the_default_cloak_moves_every_face_for_a_recogniser_that_took_no_part(pair):
    report = pair[1].report
    (checker,) = [model.name for model in report.models if model.role == "check"]
    assert [face.action for face in report.faces] == ["cloak", "cloak"]
    for face in report.faces:
        assert face.similarity[checker] < 0.6 < 0.9 < face.similarity_before[checker]
        assert face.ssim >= 0.955 and (face.verdict == "hidden") == (face.chance <= 0.15)


def test_a_cloaked_photo_is_called_protected(cloaked):
    assert cloaked[1].report.summary == "Protected. 1 face found: 1 cloaked. There was no metadata to remove."


def test_the_file_loses_its_metadata_and_keeps_its_size(pair):
    original, result = pair
    assert b"SecretCamera" in original and b"SecretCamera" not in result.data
    assert "location" in result.report.removed_metadata
    assert len(result.data) < 1.3 * len(original)


def test_only_the_head_changes_and_a_grey_photo_stays_grey(hurried):
    grey = photos.astronaut().convert("L").convert("RGB")
    result = protect(grey)
    after, changed = pixels(result.data), (pixels(result.data) != np.asarray(grey)).any(2)
    assert (after == after[..., :1]).all()
    assert changed[60:170, 180:270].mean() > 0.5
    assert not changed[230:].any() and not changed[:, 330:].any()


def test_a_seed_repeats_a_cloak_and_no_seed_does_not(hurried):
    face = photos.astronaut().crop((130, 20, 320, 220))
    seeded, again, free, other = (protect(face, seed=seed).data for seed in (5, 5, None, None))
    assert seeded == again and free != other


def test_one_seed_serves_all_of_a_photos_frames_and_another_photo_gets_another(monkeypatch):
    seeds = []
    monkeypatch.setattr(cloak, "changes", lambda scene, targets: seeds.append(scene.seed) or [Change()])
    first, second = photos.head(), photos.head().transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    for frames in ([first, second], [second]):
        Protector(CLOAK).protect(photos.saved(frames[0], "PNG", save_all=True, append_images=frames[1:]))
    assert seeds[0] == seeds[1] != seeds[2]


def test_a_stronger_cloak_moves_the_face_further(cloaked):
    light, strong = protect(photos.astronaut(), strength="light").report.faces[0], cloaked[1].report.faces[0]
    assert light.ssim >= 0.985 and 0.975 > strong.ssim >= 0.945
    assert all(strong.similarity[model] < light.similarity[model] for model in light.similarity)


def test_two_strong_cloaks_of_one_face_lead_to_different_strangers(monkeypatch):
    def likeness(pull):
        monkeypatch.setitem(GROWTH, "strong", replace(strong, pull=pull, steps=(8,)))
        first, second = (protect(photos.head(), strength="strong", seed=seed).data for seed in (1, 2))
        return np.mean(list(Protector(CLOAK).check(first, second).faces[0].similarity.values()))

    strong = GROWTH["strong"]
    assert likeness(strong.pull) < likeness(0) - 0.05


def test_the_instant_cloak_needs_no_refinement_to_move_a_face(monkeypatch):
    monkeypatch.setitem(GROWTH, "balanced", replace(GROWTH["balanced"], first_ssim=0.98, steps=(0,)))
    (face,) = protect(photos.head()).report.faces
    assert face.ssim > 0.975 and face.similarity[built_in_checker().name] < 0.8


def test_one_frame_with_an_unprotected_face_makes_an_animation_partial(monkeypatch):
    paint, count = render.paint_cover, itertools.count()
    monkeypatch.setattr(render, "paint_cover", lambda *args: next(count) == 1 or paint(*args))
    frames = [photos.astronaut().crop((left, 20, left + 200, 220)) for left in (120, 125, 130)]
    data = photos.saved(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=100)
    report = Protector(replace(CLOAK, faces="cover")).protect(data).report
    assert (report.status, [face.verdict for face in report.faces]) == (
        "partial",
        ["hidden", "still_matches", "hidden"],
    )


def test_the_checking_recogniser_is_never_in_the_loss(in_the_loss, hurried):
    models = protect(photos.head(), strength="light").report.models
    assert in_the_loss == {model.name for model in models if model.role == "cloak"}
    assert built_in_checker().name not in in_the_loss


def test_a_photo_without_a_face_is_cleaned_and_says_so():
    original = photos.with_gps(photos.landscape())
    result = Protector(CLOAK).protect(original)
    assert result.report.summary == "Cleaned. No face was found. Metadata removed."
    assert (pixels(result.data) == pixels(original)).all()


@pytest.mark.parametrize("size", [(1, 1), (6, 3000), (3000, 13)])
def test_a_sliver_of_a_photo_is_no_trouble(size):
    result = protect(photos.landscape().resize(size))
    assert (result.report.status, Image.open(io.BytesIO(result.data)).size) == ("protected", size)


def test_each_frame_of_an_animation_is_cloaked(hurried):
    frames = [photos.astronaut().crop((left, 20, left + 200, 220)) for left in (120, 130)]
    data = photos.saved(frames[0], "WEBP", save_all=True, append_images=frames[1:], duration=100)
    report = Protector(CLOAK).protect(data).report
    assert [(face.frame, face.action) for face in report.faces] == [(0, "cloak"), (1, "cloak")]
    assert all(face.similarity[built_in_checker().name] < 0.8 for face in report.faces)


def test_progress_rises_and_can_cancel(pair):
    shares = []

    def progress(stage, share):
        shares.append(share)
        if len(shares) == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Protector(CLOAK).protect(pair[0], progress=progress)
    assert shares == sorted(set(shares))


@pytest.mark.thorough
def test_reduced_precision_cloaks_too(monkeypatch, layers_only, hurried):
    monkeypatch.setattr(canvas, "reduced_precision", lambda device: torch.autocast(device.type, torch.bfloat16))
    assert protect(photos.head(), strength="strong").report.faces[0].similarity[built_in_checker().name] < 0.6


def test_running_out_of_memory_is_a_plain_refusal(monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(batches, "grow", exhausted)
    with pytest.raises(PhotoveilError, match="not enough memory"):
        protect(photos.astronaut())


@pytest.mark.parametrize("options", [{"strength": "extreme"}, {"device": "abacus"}])
def test_what_cannot_be_done_is_refused(options):
    with pytest.raises(PhotoveilError) as refusal:
        protect(photos.landscape(), **options)
    assert refusal.value.code == "bad_option"
