from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from torch.nn import functional as F

from photoveil import Options, Protector
from photoveil.find.detect import find_faces
from photoveil.protections.appearance import OldFace, Sight, centre
from photoveil.protections.replace import drawing, looks, moles, warping
from photoveil.protections.replace import replace as stages
from photoveil.protections.replace.replace import WAYS, appearance_of, new_face
from photoveil.protections.replace.stand_in import painter, stand_in
from photoveil.render.warps import paint_spots, paint_warp
from photoveil.runtime.model_set import load_models
from photoveil_models.nets.attribute import NAMES
from photoveil_models.nets.generator import DRAWN
from photoveil_models.nets.painter import WINDOW, Brief, asked_traits
from tests import photos

CPU, OPTIONS = torch.device("cpu"), Options(faces="anonymize")
UNFLIPPED = torch.zeros(1, len(DRAWN))


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def face():
    (found,) = find_faces(load_models(OPTIONS).detector, np.array(photos.head()))
    return found


@pytest.fixture
def old_face(face):
    return appearance_of(np.array(photos.head()), face, CPU)


def enrolled():
    return Protector().enroll("Her", [photos.saved(photos.head())], "anonymize")


def tries(way, old_face, **changes):
    return way.tries(old_face, replace(stand_in(old_face, None, OPTIONS, 0), **changes))[1]


def test_the_painter_is_told_nothing_of_a_mark_on_the_inner_face(old_face):
    sight, marked = old_face.sight, old_face.sight.canvas.clone()
    marked[..., 77:80, 44:47] -= 60
    marked[..., 77:80, 41:44] += 60  # The cell's mean colour stays.
    clean, moled = (Brief.of(canvas, sight.reading, sight.outlines) for canvas in (sight.canvas, marked))
    first, second = (painter(CPU)(replace(brief, focus=clean.focus), torch.zeros(1, 64)) for brief in (clean, moled))
    assert (first - second).abs().max() < 0.01 < (marked - sight.canvas)[WINDOW].abs().max()


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_what_is_held_in_front_of_a_face_stays_as_it_is(face, way):
    photo, cheek = photos.head(), face.centre + face.step * (18 + 20j)
    stick = [(cheek.real, cheek.imag), (cheek.real + 60, cheek.imag + 60)]
    ImageDraw.Draw(photo).line(stick, "#2040a0", 14)
    pixels = np.array(photo)
    old_face = appearance_of(pixels, face, CPU)
    paint_warp(pixels, way.edit(pixels, face, way.tries(old_face, stand_in(old_face, None, OPTIONS, 0))[0][0]))
    inside = Image.new("1", photo.size)
    ImageDraw.Draw(inside).line([(cheek.real + 3, cheek.imag + 3), stick[1]], 1, 8)
    change = np.abs(pixels.astype(int) - np.asarray(photo))
    assert change[np.asarray(inside)].mean() < 2 and change.max() > 40


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_flipped_attribute_is_drawn(old_face, way):
    lipstick, read = F.one_hot(torch.tensor([DRAWN.index("Wearing_Lipstick")]), len(DRAWN)), []
    for flip in (1, -1):
        canvas = tries(way, old_face, flips=flip * lipstick.float())
        read.append(Sight.of(canvas).reading.logits[:, NAMES.index("Wearing_Lipstick")].mean())
    assert read[0] > read[1] + 0.3


def test_a_child_is_given_no_make_up_or_stubble_and_stays_as_young(old_face):
    traits = torch.full((1, len(DRAWN) + 3), 0.9)
    asked = dict(
        zip(
            DRAWN,
            asked_traits(traits, torch.where(torch.arange(len(DRAWN))[None] > 1, 1, -1))[0].tolist(),
            strict=False,
        )
    )
    assert asked["Young"] == pytest.approx(0.9)
    assert max(asked[name] for name in ("Heavy_Makeup", "Wearing_Lipstick", "5_o_Clock_Shadow")) < -0.6
    vars(old_face)["youth"] = 1
    assert not stand_in(old_face, None, replace(OPTIONS, epsilon=0), 0).flips.any()


def darker(canvas):
    return canvas * 0.8


def wiped(canvas):
    canvas = canvas.clone()
    canvas[..., 45:110, 36:92] = canvas[..., 72:82, 40:50].mean((2, 3), keepdim=True)
    return canvas


@pytest.mark.parametrize(("spoil", "expected"), [(darker, {"skin tone"}), (wiped, {"mouth", "face"})])
def test_a_spoilt_face_fails_its_checks_and_the_old_one_passes(old_face, spoil, expected):
    new = Sight.of(torch.cat([old_face.sight.canvas, spoil(old_face.sight.canvas)]))
    found = looks.faults(old_face, new, UNFLIPPED)
    assert {name for name, (_, spoilt) in found.items() if spoilt > 1} >= expected
    assert max(same for same, _ in found.values()) < 0.1


def test_a_way_that_spoils_the_face_gives_way_to_the_next(monkeypatch, old_face):
    spoilt, wanted = wiped(old_face.sight.canvas), stand_in(old_face, None, OPTIONS, 0)
    monkeypatch.setattr(drawing, "suits", lambda _: True)
    monkeypatch.setattr(drawing, "tries", lambda *_: (spoilt, spoilt))
    assert new_face(old_face, wanted).method == "warped"
    monkeypatch.setattr(warping, "tries", drawing.tries)
    assert new_face(old_face, wanted) is None


def test_a_face_that_is_too_large_or_half_hidden_is_not_drawn(old_face):
    masked = old_face.wide.clone()
    centre(masked)[..., 62:, :] = torch.tensor([40.0, 60, 160])[:, None, None]
    small, large, hidden = OldFace(old_face.wide, 0.3), OldFace(old_face.wide, 4), OldFace(masked, 0.3)
    assert [drawing.suits(each) for each in (small, large, hidden)] == [True, False, False]


@pytest.mark.parametrize(("asked", "alike"), [("steady", True), ("new", False)])
def test_an_enrolled_person_has_one_stand_in_only_if_that_is_asked_for(old_face, asked, alike):
    person = enrolled()
    mirrored, options = OldFace(old_face.wide.flip(3) * 0.9), replace(OPTIONS, stand_in=asked)
    first, second = (
        stand_in(each, person, options, seed).identities[0] for seed, each in enumerate((old_face, mirrored))
    )
    assert (F.cosine_similarity(first, second, 0) > 0.9) == alike


@pytest.mark.parametrize(("method", "count"), [("drawn", 1), ("warped", len(warping.PUSHES))])
def test_a_steady_stand_in_is_drawn_once_and_stays_the_same_in_the_last_try(monkeypatch, old_face, method, count):
    wanted, counts = stand_in(old_face, enrolled(), replace(OPTIONS, stand_in="steady"), 0), []

    def faulty_at_first(old_face, new, flips):
        counts.append(len(new.canvas))
        return torch.linspace(0.9, 0, counts[-1]) + (len(counts) == 1) * 2

    monkeypatch.setattr(stages, "WAYS", {method: WAYS[method]})
    monkeypatch.setattr(stages, "worst_fault", faulty_at_first)
    monkeypatch.setattr(drawing, "suits", lambda _: True)
    assert torch.equal(new_face(old_face, wanted).stranger, wanted.strangers[0]) and counts == [count] * 2


def test_a_mole_is_taken_off_a_close_up_and_the_features_stay(face):
    photo, large = (
        photos.head().resize((950, 1000), Image.Resampling.BICUBIC),
        replace(face, centre=5 * face.centre, step=5 * face.step),
    )
    clean, cheek = np.asarray(photo, int), large.centre + large.step * (-24 + 12j)
    ImageDraw.Draw(photo).circle((cheek.real, cheek.imag), 5, "#603828")
    pixels = np.array(photo)
    assert np.abs(pixels - clean).max() > 100
    paint_spots(pixels, moles.find(pixels, large, appearance_of(pixels, large, CPU)))
    assert np.abs(pixels - clean).max() < 35
