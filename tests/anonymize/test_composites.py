from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from torch.nn import functional as F

from photoveil import Options, Protector
from photoveil.optimize.visibility import blur
from photoveil.protections.appearance import Sight, centre, middle_of
from photoveil.protections.cloak.canvas import Canvases, warp_of
from photoveil.protections.replace import finishing, looks, moles, perturbation, stand_in, steering
from photoveil.protections.replace import replace as stages
from photoveil.protections.replace.compositing import bands, composite
from photoveil.protections.replace.library import ATTRIBUTES, library
from photoveil.protections.replace.mesh import filled
from photoveil.protections.replace.old_face import MARGIN, OldFace
from photoveil.protections.replace.reshaping import places, reshaped
from photoveil.protections.replace.stand_in import stand_ins
from photoveil.protections.replace.steering import steered
from photoveil.render.warps import paint_spots, paint_warp
from photoveil.runtime.model_set import built_in_checker, load_models
from photoveil_models.nets.attribute import DRAWN, NAMES
from photoveil_models.nets.mesh import BROWS, EYES, GAP, NOSE, TIP
from tests import photos

CPU, OPTIONS = torch.device("cpu"), Options(faces="anonymize")
UNFLIPPED = torch.zeros(1, len(DRAWN))


pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def old_face(face):
    return OldFace.cut(np.array(photos.head()), face)


@pytest.fixture
def owner(face, old_face):
    before = Canvases.cut(np.array(photos.head()), [face], CPU)
    return stages.from_owner(before, old_face, None, load_models(OPTIONS), 0)


def steered_face(old_face, seed=0):
    return composite(old_face, steered(old_face, composite(old_face, first_stand_in(old_face, seed))))


def enrolled():
    return Protector().enroll("Her", [photos.saved(photos.head())], "anonymize")


def first_stand_in(old_face, seed=0):
    return next(stand_ins(old_face, None, OPTIONS, seed))


def with_pixels(old_face, wide):
    """Other pixels, of which the nets have read the same."""
    other = OldFace(wide)
    vars(other).update({name: value for name, value in vars(old_face).items() if name != "wide"})
    return other


def test_the_library_holds_only_averages_and_has_children_old_people_and_beards():
    shelf = library()
    traits = dict(zip(ATTRIBUTES, shelf.traits.T, strict=False))
    old, women = traits["Young"] < -1.2, traits["Male"] < 0
    assert shelf.people.min() >= 8
    for kind in shelf.child, old & women, old & ~women, traits["No_Beard"] < 0, traits["Smiling"] > 0:
        assert kind.sum() >= 2 * stand_in.MIXED


def test_the_mesh_lies_on_the_parts_that_the_outline_net_marks(old_face):
    outlines = old_face.sight.outlines
    for plane, rings in (outlines.eyes, EYES), (outlines.brows, BROWS), (outlines.mouth, [GAP]):
        inside = filled([old_face.points[ring] for ring in rings], 128)
        assert (middle_of(plane) - middle_of(inside))[0, 1].abs() < 2.5 and (plane * inside).max() > 0.5


@pytest.mark.parametrize("at", [TIP, NOSE[1], BROWS[0][2], 17, 50], ids=["nose", "nostril", "brow", "lip", "cheek"])
def test_a_mark_on_the_old_face_does_not_reach_the_new_one(old_face, at):
    wanted, marked = first_stand_in(old_face), old_face.wide.clone()
    x, y = (old_face.points[at] + MARGIN).int().tolist()
    marked[..., y - 1 : y + 1, x - 1 : x + 1] *= 0.4
    plain, with_mark = (composite(each, wanted).wide for each in (old_face, with_pixels(old_face, marked)))
    assert (plain - with_mark).abs().max() < (marked - old_face.wide).abs().max() / 5


def test_the_mouth_is_as_open_as_it_was_though_the_donors_have_theirs_shut(old_face):
    shut = first_stand_in(old_face).points.clone()
    shut[GAP, 1] = shut[GAP, 1].mean()
    before, after = (float(points[14, 1] - points[13, 1]) for points in (old_face.points, reshaped(old_face, shut)[1]))
    assert before > 3 and after == pytest.approx(before, rel=0.15)


@pytest.mark.parametrize("name", ["Wearing_Lipstick", "Arched_Eyebrows", "Pointy_Nose"])
def test_a_flipped_attribute_picks_the_donors_and_is_read_in_the_new_face(monkeypatch, old_face, name):
    read, donors, vars(old_face)["youth"] = [], [], 0
    for flip in (1, -1):
        flips = flip * F.one_hot(torch.tensor([DRAWN.index(name)]), len(DRAWN)).float()
        monkeypatch.setattr(stand_in, "_flips", lambda *_, flips=flips: flips)
        read.append(steered_face(old_face).sight.logit(name))
        rows = [row for seed in range(8) for row in first_stand_in(old_face, seed).composites]
        donors.append(library().traits[rows, DRAWN.index(name)].mean())
    assert donors[0] > donors[1] and read[0] > read[1] + 1


def embeddings(old_face, *others):
    canvas = torch.cat([each.sight.canvas for each in (old_face, *others)])
    return Canvases.whole(canvas).seen_by(built_in_checker(), canvas)


def drawn(old_face, seeds=range(4)):
    vars(old_face)["youth"] = 0
    return [composite(old_face, first_stand_in(old_face, seed)) for seed in seeds]


def test_variations_take_a_composite_from_its_owner_in_the_eyes_of_a_net_that_took_no_part(monkeypatch, old_face):
    varied = embeddings(old_face, *drawn(old_face))
    monkeypatch.setattr(stand_in, "_UNLIKE_THE_OWNER", 0)
    only_by_chance = embeddings(old_face, *drawn(old_face))
    assert (varied[1:] @ varied[0]).mean() < (only_by_chance[1:] @ varied[0]).mean() - 0.08


def test_variations_by_chance_make_two_draws_less_alike(monkeypatch, old_face):
    varied = embeddings(*drawn(old_face))
    monkeypatch.setattr(stand_in, "_RANDOM_AMOUNT", 0)
    assert torch.pdist(varied).mean() > torch.pdist(embeddings(*drawn(old_face))).mean() + 0.15


def perturbed(owner, new, old_face, face):
    """Its canvas, cut from the painted photo."""
    still = SimpleNamespace(preview_of=lambda _: lambda edits: 0)
    planes = perturbation.perturb(owner, new, old_face, SimpleNamespace(strength="balanced"), still)
    paint_warp(photo := np.array(photos.head()), new.edit(face))
    paint_warp(photo, warp_of(face, planes))
    return Canvases.cut(photo, [face], CPU)


def test_a_face_that_is_less_like_its_owner_than_a_stranger_is_led_back(monkeypatch, old_face, owner, face):
    (new,), likeness = drawn(old_face, [0]), []
    for aim in (-0.2, 0.9):
        monkeypatch.setattr(perturbation, "STRANGER", aim)
        likeness.append(owner.likeness(perturbed(owner, new, old_face, face).pixels))
    assert likeness[0] < owner.likeness(new.sight.canvas) < likeness[1]


def test_the_perturbation_takes_two_draws_further_apart(monkeypatch, old_face, owner, face):
    faces = drawn(old_face, range(2))

    def likeness():
        canvases = [perturbed(owner, new, old_face, face) for new in faces]
        return torch.dot(*(each.seen_by(built_in_checker(), each.pixels)[0] for each in canvases))

    pulled = likeness()
    monkeypatch.setattr(perturbation, "ROUNDS", [(loss, steps, 0) for loss, steps, _ in perturbation.ROUNDS])
    assert pulled < likeness() - 0.08


def test_a_shadow_beside_the_nose_is_kept(monkeypatch, old_face):
    wanted, (x, y) = first_stand_in(old_face), old_face.points[TIP] + MARGIN
    shadow = 0.35 * (-((places() - torch.stack([x + 10, y - 6])) / torch.tensor([5, 12])).square().sum(2) / 2).exp()
    shaded = with_pixels(old_face, old_face.wide * (1 - shadow))

    def kept():
        plain, with_shadow = (composite(each, wanted).wide for each in (old_face, shaded))
        return ((plain - with_shadow) * shadow).sum() / ((old_face.wide - shaded.wide) * shadow).sum()

    with_patterns = kept()
    monkeypatch.setattr("photoveil.protections.replace.compositing.light_in", lambda rest, *_: 0 * rest)
    assert with_patterns > 0.5 and with_patterns > 1.4 * kept()


@pytest.mark.parametrize(("childs", "young", "childrens"), [(2, 0, 2), (-3.3, 3, 2), (-3.3, 0, 0), (-6, 3, 0)])
def test_a_child_and_one_in_doubt_get_childrens_faces_and_an_adult_none(old_face, childs, young, childrens):
    old_face.sight.reading.child[0], old_face.sight.reading.logits[0, NAMES.index("Young")] = childs, young
    assert {int(library().child[each.composites].sum()) for each in stand_ins(old_face, None, OPTIONS, 0)} == {
        childrens
    }


def test_a_child_has_no_attribute_flipped(old_face):
    options, vars(old_face)["child"] = replace(OPTIONS, epsilon=0), False
    assert any(next(stand_ins(old_face, None, options, seed)).flips.any() for seed in range(4))
    vars(old_face)["child"] = True
    assert not any(next(stand_ins(old_face, None, options, seed)).flips.any() for seed in range(4))


def test_the_finisher_sharpens_a_soft_composite_and_leaves_its_surroundings(old_face):
    new = composite(old_face, first_stand_in(old_face))
    soft = replace(new, face=blur(new.face, 0.7))
    done = finishing.finished(old_face, soft)
    before, after = (bands(each.wide)[:, 0].abs()[new.opacity[0] == 1].mean() for each in (soft, done))
    assert after > 1.05 * before and torch.equal(done.wide * (new.opacity == 0), soft.wide * (new.opacity == 0))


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


@pytest.mark.parametrize("failures", [1, len(stand_in.BOLDNESS)])
def test_a_spoilt_face_gives_way_to_a_milder_one_and_the_last_to_nothing(monkeypatch, old_face, failures):
    faults = iter([2] * failures + [0])
    monkeypatch.setattr(stages, "worst_fault", lambda *_: next(faults))
    monkeypatch.setattr(steering, "STEPS", 1)
    new = stages.new_face(old_face, stand_ins(old_face, None, OPTIONS, 0))
    assert new is None if failures > 1 else new.stand_in.boldness < first_stand_in(old_face).boldness


def test_a_face_that_is_mostly_hidden_is_not_replaced(old_face):
    masked = old_face.wide.clone()
    centre(masked)[..., 52:, :] = torch.tensor([40.0, 60, 160])[:, None, None]
    assert [stages.suits(each) for each in (old_face, OldFace(masked))] == [True, False]


def test_a_face_that_a_flash_has_washed_out_is_not_replaced(old_face):
    assert not stages.suits(with_pixels(old_face, 255 - (255 - old_face.wide) / 12))


def test_dark_skin_around_bright_eyes_is_not_taken_for_a_flash(old_face):
    assert not with_pixels(old_face, old_face.wide * (0.3 + 0.7 * old_face.outlines.eyes)).washed_out


@pytest.mark.parametrize(("asked", "alike"), [("steady", True), ("new", False)])
def test_an_enrolled_person_has_one_stand_in_only_if_that_is_asked_for(old_face, asked, alike):
    person, options = enrolled(), replace(OPTIONS, stand_in=asked)
    first, *others = (next(stand_ins(old_face, person, options, seed)) for seed in range(4))
    assert all(each.composites == first.composites for each in others) == alike
    assert all(F.cosine_similarity(first.amounts, each.amounts, 0) > 0.9 for each in others) == alike


def test_a_close_up_shows_no_lines_where_it_was_painted_in_strips(face, monkeypatch):
    photo = np.array(photos.head().resize((1140, 1200), Image.Resampling.BICUBIC))
    photo = (photo + np.random.default_rng(0).normal(0, 4, photo.shape)).clip(0, 255).astype(np.uint8)
    old_face = OldFace.cut(photo, large := face.scaled(6))
    edit = composite(old_face, first_stand_in(old_face)).edit(large)
    paint_warp(in_strips := photo.copy(), edit)
    monkeypatch.setattr("photoveil.render.warps.by_strips", lambda paint, height, _: paint(0, height))
    paint_warp(photo, edit)
    assert np.abs(in_strips.astype(int) - photo).max() <= 2


def test_a_mole_is_taken_off_a_close_up_and_the_features_stay(face):
    photo, large = (
        photos.head().resize((950, 1000), Image.Resampling.BICUBIC),
        replace(face, centre=5 * face.centre, step=5 * face.step),
    )
    clean, cheek = np.asarray(photo, int), large.centre + large.step * (-24 + 12j)
    ImageDraw.Draw(photo).circle((cheek.real, cheek.imag), 5, "#603828")
    pixels = np.array(photo)
    assert np.abs(pixels - clean).max() > 100
    paint_spots(pixels, moles.find(pixels, large, OldFace.cut(pixels, large)))
    assert np.abs(pixels - clean).max() < 35
