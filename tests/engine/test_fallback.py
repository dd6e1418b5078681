"""A face that a cloak cannot hide, and softening."""

import io

import numpy as np
import pytest
from PIL import Image

from photoveil import FaceChoice, Options, Protector
from photoveil.protections import soften
from tests import photos
from tests.engine import scripted


@pytest.fixture
def failing(monkeypatch):
    scripted.useless_cloaks(monkeypatch)


def far_away():
    photo = Image.linear_gradient("L").resize((900, 600)).convert("RGB")
    photo.paste(photos.head().reduce(2), (400, 300))
    return photo


def protect(image, choices=(), **options):
    result = Protector(Options(retrieval="keep", **options)).protect(photos.saved(image, "PNG"), choices=choices)
    return result.report, np.asarray(Image.open(io.BytesIO(result.data)).convert("RGB"), int)


def detail(pixels):
    return np.abs(np.diff(pixels, axis=1)).mean()


@pytest.mark.parametrize(("photo", "fallback"), [(photos.head, "auto"), (far_away, "none")])
def test_a_failed_cloak_stays_on_and_the_photo_needs_a_look(failing, photo, fallback):
    report, after = protect(photo(), fallback=fallback)
    (face,) = report.faces
    assert (face.asked, face.action, face.verdict) == ("cloak", "cloak", "still_matches") and face.chance > 0.8
    assert (report.status, report.outcome, report.reasons) == ("partial", "needs_a_look", ("face_still_matches",))
    assert report.summary.startswith("Not fully protected. 1 face found: 1 still recognisable.")
    assert (after - np.asarray(photo())).max() == 3


@pytest.mark.parametrize(
    ("photo", "fallback", "action"),
    [(far_away, "auto", "soften"), (photos.head, "soften", "soften"), (photos.head, "cover", "cover")],
)
def test_the_fallback_takes_over_from_the_original_pixels(failing, photo, fallback, action):
    report, after = protect(photo(), fallback=fallback, seed=0)
    (face,) = report.faces
    assert (face.asked, face.action, face.verdict, report.outcome) == ("cloak", action, "hidden", "protected")
    assert face.chance <= 0.15 and np.array_equal(after, protect(photo(), faces=action, seed=0)[1])


def test_one_of_a_posed_group_is_a_main_subject_however_small(failing):
    group = Image.linear_gradient("L").resize((900, 600)).convert("RGB")
    for left in (200, 600):
        group.paste(photos.head().reduce(2), (left, 300))
    report, after = protect(group)
    assert [face.action for face in report.faces] == ["cloak", "cloak"] and np.abs(after - np.asarray(group)).max() == 3


def test_a_small_face_that_is_left_is_reported_as_too_small(failing):
    report, _ = protect(photos.astronaut().resize((150, 150)))
    assert (report.status, report.reasons, report.faces[0].verdict) == ("partial", ("face_too_small",), "too_small")


def test_progress_never_goes_back_over_a_second_attempt(failing):
    told = []
    Protector(Options(retrieval="keep")).protect(photos.saved(far_away()), progress=lambda *news: told.append(news))
    stages, shares = zip(*told, strict=True)
    assert stages.count("saving") == 2 and list(shares) == sorted(shares) and shares[-1] < 1


@pytest.mark.parametrize("scale", [0.5, 3])
def test_softening_takes_the_detail_and_comes_back_into_focus_with_no_edge(scale, monkeypatch):
    monkeypatch.setattr(soften, "BLURS", soften.BLURS[-1:])  # Otherwise the recognisers' weights would pick the blur.
    stripes = np.indices((500, 700))[1] // 4 % 2 * 120 + 60
    photo = Image.fromarray(stripes.astype(np.uint8)).convert("RGB")
    photo.paste(photos.astronaut().crop((170, 50, 280, 180)).convert("L"), (295, 185))
    photo = photo.resize((round(700 * scale), round(500 * scale)), Image.Resampling.BICUBIC)
    report, after = protect(photo, faces="soften")
    (face,), before = report.faces, np.asarray(photo, int)
    x, y, width, height = face.box
    assert face.verdict == "hidden" and (after == after[..., :1]).all()
    assert (
        np.abs(np.diff(after[y : y + height * 7 // 8, x + width // 6 : x + width * 5 // 6], axis=1)).max()
        < 12 / scale + 6
    )
    rows, period = np.s_[y + height // 3 : y + height // 2], round(8 * scale)
    strips = [np.s_[rows, left : left + period + 1] for left in range(round(404 * scale), round(600 * scale), period)]
    focus = [detail(after[strip]) / detail(before[strip]) for strip in strips]
    assert focus[0] < 0.3 and focus[-1] == pytest.approx(1, abs=0.02) and max(np.diff(focus)) < 0.45


def test_softening_leaves_the_face_beside_it_sharp():
    photo = Image.new("RGB", (330, 200), "grey")
    photo.paste(photos.hopper().crop((130, 60, 400, 400)).resize((110, 139)), (165, 30))
    photo.paste(photos.astronaut().crop((165, 40, 285, 190)), (45, 25))
    _, kept = (face.box for face in protect(photo, faces="cover")[0].faces)
    report, after = protect(photo, [FaceChoice(kept, "keep")], faces="soften")
    assert [face.verdict for face in report.faces] == ["hidden", "kept"] and report.outcome == "as_asked"
    x, y, width, height = kept
    middle = np.s_[y + height // 4 : y + 3 * height // 4, x + width // 6 : x + 5 * width // 6]
    assert np.array_equal(after[middle], np.asarray(photo)[middle])


def test_softening_goes_further_while_the_face_is_known_and_says_when_it_gave_up(monkeypatch):
    monkeypatch.setattr(soften, "BLURS", (5.0,))
    results = []
    for chances in ([0.01, 0.01], [0.9, 0.9, 0.01, 0.01]):  # The face is judged as saved, and as posted.
        with monkeypatch.context() as patch:
            patch.setattr("photoveil.judge.faces.chance_of", lambda *_, left=chances: left.pop(0))
            results.append(protect(photos.head(), faces="soften", seed=0))
    (at_once, less), (later, more) = results
    assert at_once.outcome == later.outcome == "protected" and detail(more) < detail(less)
    monkeypatch.setattr(soften, "BLURS", (0.3,))
    assert protect(photos.head(), faces="soften")[0].reasons == ("face_still_matches",)
