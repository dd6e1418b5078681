import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import photoveil
from photoveil import Options, PhotoveilError, Protector
from photoveil.protections import cloak, cover
from photoveil.protections.cloak import attack, batches, canvas, search
from tests import photos

CLOAK = Options(retrieval="keep", seed=1)


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), dtype=int)


def protect(image, format="PNG", **options):
    return Protector(replace(CLOAK, **options)).protect(photos.saved(image, format))


def test_the_public_api_is_what_the_docs_say():
    names = ["FaceChoice", "FaceReport", "Options", "Person", "PhotoveilError", "Protector", "Report", "Result"]
    assert photoveil.__all__ == sorted([*names, "DetailChoice", "DetailReport", "VideoResult"])


def test_every_face_is_hidden_from_a_recogniser_that_took_no_part(pair):
    report = pair[1].report
    checkers = [model.name for model in report.models if model.role == "check"]
    assert (report.status, [face.verdict for face in report.faces]) == ("protected", ["hidden", "hidden"])
    for face in report.faces:
        assert all(face.similarity[name] < 0.7 < 0.9 < face.similarity_before[name] for name in checkers)
        assert face.ssim >= 0.95 and face.chance < 0.5
    assert report.summary == "Protected. 2 faces found: 2 cloaked. Metadata removed."


def test_the_file_loses_its_metadata_and_keeps_its_size(pair):
    original, result = pair
    assert b"SecretCamera" in original and b"SecretCamera" not in result.data
    assert "location" in result.report.removed_metadata
    assert len(result.data) < 1.3 * len(original)


def test_only_the_head_changes_and_a_grey_photo_stays_grey():
    grey = photos.astronaut().convert("L").convert("RGB")
    result = protect(grey)
    after, changed = pixels(result.data), (pixels(result.data) != np.asarray(grey)).any(2)
    assert (after == after[..., :1]).all()
    assert changed[60:170, 180:270].mean() > 0.5
    assert not changed[230:].any() and not changed[:, 330:].any()


def test_a_seed_repeats_a_cloak_and_no_seed_does_not():
    face = photos.astronaut().crop((130, 20, 320, 220))
    seeded, again, free, other = (protect(face, seed=seed).data for seed in (5, 5, None, None))
    assert seeded == again and free != other


def test_one_seed_serves_all_of_a_photos_frames_and_another_photo_gets_another(monkeypatch):
    seeds = []
    monkeypatch.setattr(cloak, "apply", lambda scene, targets: seeds.append(scene.seed) or [None])
    first, second = photos.head(), photos.head().transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    for frames in ([first, second], [second]):
        Protector(CLOAK).protect(photos.saved(frames[0], "PNG", save_all=True, append_images=frames[1:]))
    assert seeds[0] == seeds[1] != seeds[2]


def test_a_stronger_cloak_moves_the_face_further():
    light, strong = (protect(photos.astronaut(), strength=s).report.faces[0] for s in ("light", "strong"))
    assert light.ssim >= 0.985 and 0.97 > strong.ssim >= 0.95
    assert all(strong.similarity[model] < light.similarity[model] for model in light.similarity)


def test_two_strong_cloaks_of_one_face_lead_to_different_strangers(monkeypatch):
    def likeness():
        first, second = (protect(photos.head(), strength="strong", seed=seed).data for seed in (1, 2))
        return max(Protector(CLOAK).check(first, second).faces[0].similarity.values())

    pulled = likeness()
    monkeypatch.setitem(search.EFFORTS, "strong", replace(search.EFFORTS["strong"], pull=0))
    assert pulled < likeness() - 0.1


def test_a_face_that_still_matches_gets_more_steps_and_never_more_change(monkeypatch):
    effort, likeness, steps, ssims = search.EFFORTS["balanced"], attack.Attack.likeness, [], []
    monkeypatch.setattr(attack.Attack, "likeness", lambda *args: steps.append(margin) or likeness(*args))
    for margin in (2, -2):
        monkeypatch.setitem(search.EFFORTS, "balanced", replace(effort, margin=margin))
        ssims.append(protect(photos.head()).report.faces[0].ssim)
    assert steps.count(2) == steps.count(-2) + 3 * effort.turns[1]
    assert ssims == pytest.approx([effort.ssim] * 2, abs=0.005)


def test_a_cloak_that_shows_too_much_in_the_saved_file_is_made_fainter(monkeypatch):
    monkeypatch.setitem(search.EFFORTS, "balanced", replace(search.EFFORTS["balanced"], ssim=0.96))
    (face,) = protect(photos.head()).report.faces
    assert face.action == "cloak" and 0.975 <= face.ssim < 0.98


def test_the_instant_cloak_needs_no_refinement_to_move_a_face(monkeypatch):
    monkeypatch.setitem(search.EFFORTS, "balanced", replace(search.EFFORTS["balanced"], turns=(0,), most_chance=1))
    (face,) = protect(photos.astronaut()).report.faces
    assert face.ssim > 0.975 and face.similarity["photoveil-dense"] < 0.75


def test_one_frame_with_an_unprotected_face_makes_an_animation_partial(monkeypatch):
    paint = cover.cover
    monkeypatch.setattr(cover, "cover", lambda frame, *args: frame.index == 1 or paint(frame, *args))
    frames = [photos.astronaut().crop((left, 20, left + 200, 220)) for left in (120, 125, 130)]
    data = photos.saved(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=100)
    report = Protector(replace(CLOAK, faces="cover")).protect(data).report
    assert (report.status, [face.verdict for face in report.faces]) == (
        "partial",
        ["hidden", "still_matches", "hidden"],
    )


def test_the_checking_recogniser_is_never_in_the_loss(in_the_loss):
    protect(photos.astronaut(), strength="light")
    assert in_the_loss == {"photoveil-student-a", "photoveil-student-b", "photoveil-separable"}


def test_a_photo_without_a_face_is_cleaned_and_says_so():
    original = photos.with_gps(photos.landscape())
    result = Protector(CLOAK).protect(original)
    assert result.report.summary == "Cleaned. No face was found. Metadata removed."
    assert (pixels(result.data) == pixels(original)).all()


@pytest.mark.parametrize("size", [(1, 1), (6, 3000), (3000, 13)])
def test_a_sliver_of_a_photo_is_no_trouble(size):
    result = protect(photos.landscape().resize(size))
    assert (result.report.status, Image.open(io.BytesIO(result.data)).size) == ("protected", size)


def test_each_frame_of_an_animation_is_cloaked():
    frames = [photos.astronaut().crop((left, 20, left + 200, 220)) for left in (120, 130)]
    data = photos.saved(frames[0], "WEBP", save_all=True, append_images=frames[1:], duration=100)
    report = Protector(CLOAK).protect(data).report
    assert [(face.frame, face.verdict) for face in report.faces] == [(0, "hidden"), (1, "hidden")]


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
def test_reduced_precision_cloaks_too(monkeypatch, layers_only):
    monkeypatch.setattr(canvas, "reduced_precision", lambda device: torch.autocast(device.type, torch.bfloat16))
    assert protect(photos.astronaut()).report.status == "protected"


def test_running_out_of_memory_is_a_plain_refusal(monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(batches, "search", exhausted)
    with pytest.raises(PhotoveilError, match="not enough memory"):
        protect(photos.astronaut())


@pytest.mark.parametrize("options", [{"strength": "extreme"}, {"device": "abacus"}])
def test_what_cannot_be_done_is_refused(options):
    with pytest.raises(PhotoveilError) as refusal:
        protect(photos.landscape(), **options)
    assert refusal.value.code == "bad_option"
