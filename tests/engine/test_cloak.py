import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import photoveil
from photoveil import Options, PhotoveilError, Protector, pipeline
from photoveil.actions.cloak import batches, canvas, search
from tests import photos

CLOAK = Options(retrieval="keep", seed=1)


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), dtype=int)


def protect(image, format="PNG", **options):
    return Protector(replace(CLOAK, **options)).protect(photos.saved(image, format))


def test_the_public_api_is_what_the_docs_say():
    names = ["FaceChoice", "FaceReport", "Options", "Person", "PhotoveilError", "Protector", "Report", "Result"]
    assert photoveil.__all__ == names


def test_every_face_is_hidden_from_a_recogniser_that_took_no_part(pair):
    report = pair[1].report
    (checker,) = [model for model in report.models if model.role == "check"]
    assert (report.status, [face.verdict for face in report.faces]) == ("protected", ["hidden", "hidden"])
    for face in report.faces:
        assert face.similarity[checker.name] < checker.threshold < 0.9 < face.similarity_before[checker.name]
        assert face.ssim > 0.87
    assert report.summary == "Protected. 2 faces found: 2 cloaked. Metadata removed."


def test_the_file_loses_its_metadata_and_keeps_its_size(pair):
    original, result = pair
    assert b"SecretCamera" in original and b"SecretCamera" not in result.data
    assert "location" in result.report.removed_metadata
    assert len(result.data) < 1.3 * len(original)


def test_check_tells_a_protected_copy_from_an_unprotected_one_also_when_shrunk_or_cropped(pair):
    original, result = pair
    for change in (lambda image: image.resize((768, 450)), lambda image: image.crop((100, 20, 1000, 500))):
        for data, verdict in ((result.data, "hidden"), (original, "still_matches")):
            report = Protector(CLOAK).check(original, photos.saved(change(Image.open(io.BytesIO(data)))))
            assert [face.verdict for face in report.faces] == [verdict] * 2


def test_a_cloak_that_does_not_reach_the_file_is_not_called_protected(monkeypatch):
    monkeypatch.setattr(pipeline, "wear", lambda *_: None)
    report = protect(photos.astronaut(), strength="light").report
    assert (report.status, report.reasons) == ("partial", ("face_still_matches",))
    assert report.summary.startswith("Not fully protected. 1 face found: 1 still recognisable.")


def test_only_the_head_changes_and_a_grey_photo_stays_grey():
    grey = photos.astronaut().convert("L").convert("RGB")
    result = protect(grey)
    after, changed = pixels(result.data), (pixels(result.data) != np.asarray(grey)).any(2)
    assert (after == after[..., :1]).all()
    assert changed[60:170, 180:270].mean() > 0.5
    assert not changed[230:].any() and not changed[:, 330:].any()


def test_a_seed_repeats_a_cloak_and_no_seed_does_not():
    face = photos.astronaut().crop((130, 20, 320, 220))
    seeded, again, free, other = (protect(face, strength="light", seed=seed).data for seed in (5, 5, None, None))
    assert seeded == again and free != other


def test_one_seed_serves_all_of_a_photos_frames_and_another_photo_gets_another(monkeypatch):
    seeds = []
    monkeypatch.setattr(pipeline, "cloak_all", lambda *args: seeds.append(args[4]) or [])
    first, second = photos.landscape().reduce(16), photos.landscape().reduce(16).rotate(180)
    for frames in ([first, second], [second]):
        Protector(CLOAK).protect(photos.saved(frames[0], "PNG", save_all=True, append_images=frames[1:]))
    assert seeds[0] == seeds[1] != seeds[2]


def test_a_stronger_cloak_moves_the_face_further():
    light, strong = (protect(photos.astronaut(), strength=s).report.faces[0] for s in ("light", "strong"))
    assert light.ssim > 0.94 > strong.ssim
    assert all(strong.similarity[model] < light.similarity[model] for model in light.similarity)


def test_two_cloaks_of_one_face_lead_to_different_strangers(monkeypatch):
    def likeness():
        first, second = (protect(photos.astronaut(), seed=seed).data for seed in (1, 2))
        return max(Protector(CLOAK).check(first, second).faces[0].similarity.values())

    pulled = likeness()
    monkeypatch.setitem(search.EFFORTS, "balanced", replace(search.EFFORTS["balanced"], pull=0))
    assert pulled < likeness() - 0.1


def test_a_light_cloak_comes_with_a_warning():
    assert "still be matched by other" in protect(photos.astronaut(), strength="light").report.warnings[0]


def test_a_face_that_still_matches_gets_every_round_and_an_easy_one_only_the_first(monkeypatch):
    ssims, effort = [], search.EFFORTS["balanced"]
    for margin in (2, -2):
        monkeypatch.setitem(search.EFFORTS, "balanced", replace(effort, margin=margin))
        ssims.append(protect(photos.astronaut()).report.faces[0].ssim)
    assert ssims == pytest.approx([effort.rounds[-1][0], effort.rounds[0][0]], abs=0.012)


def test_the_instant_cloak_needs_no_refinement_to_move_a_face(monkeypatch):
    monkeypatch.setitem(search.EFFORTS, "balanced", replace(search.EFFORTS["balanced"], rounds=((0.94, 0),)))
    (face,) = protect(photos.astronaut()).report.faces
    assert face.ssim > 0.93 and face.similarity["photoveil-dense"] < 0.6


def test_one_frame_with_an_unprotected_face_makes_an_animation_partial(monkeypatch):
    cover = pipeline.cover
    monkeypatch.setattr(pipeline, "cover", lambda photo, frame, *args: frame == 1 or cover(photo, frame, *args))
    frames = [photos.astronaut().crop((left, 20, left + 200, 220)) for left in (120, 125, 130)]
    data = photos.saved(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=100)
    report = Protector(replace(CLOAK, faces="cover")).protect(data).report
    assert (report.status, [face.verdict for face in report.faces]) == (
        "partial",
        ["hidden", "still_matches", "hidden"],
    )


def test_the_checking_recogniser_is_never_in_the_loss(in_the_loss):
    protect(photos.astronaut(), strength="light")
    assert in_the_loss == {"photoveil-separable", "photoveil-bottleneck"}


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


def test_reduced_precision_cloaks_too(monkeypatch, layers_only):
    monkeypatch.setattr(canvas, "reduced_precision", lambda device: torch.autocast(device.type, torch.bfloat16))
    assert protect(photos.astronaut()).report.status == "protected"


def test_running_out_of_memory_is_a_plain_refusal(monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(batches, "search", exhausted)
    with pytest.raises(PhotoveilError, match="not enough memory"):
        protect(photos.astronaut())


@pytest.mark.parametrize("options", [{"strength": "extreme"}, {"device": "abacus"}])
def test_what_cannot_be_done_is_refused(options):
    with pytest.raises(PhotoveilError) as refusal:
        protect(photos.landscape(), **options)
    assert refusal.value.code == "bad_option"
