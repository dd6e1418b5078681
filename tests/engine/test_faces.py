import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from photoveil import FaceChoice, Options, PhotoveilError, Protector
from photoveil.find.align import TEMPLATE, Face, crop
from photoveil.find.detect import find_faces
from photoveil.find.embed import Description
from photoveil.judge.chance import chance_of
from photoveil.protections.cloak.growth import GROWTH
from photoveil.runtime.model_set import built_in_checker, load_models
from tests import photos
from tests.engine import scripted

COVER = Options(faces="cover", retrieval="keep")


def found(image):
    return find_faces(load_models(COVER).detector, np.asarray(image))


def test_a_face_that_lies_on_the_template_is_cut_out_unchanged():
    pixels = np.asarray(photos.astronaut())
    face = Face.from_landmarks((0, 0, 1, 1), TEMPLATE + 0.5 + 0.5j + 170 + 60j)
    assert np.abs(crop(pixels, face).astype(int) - pixels[60:172, 170:282]).max() <= 1


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_sideways_face_is_found_and_aligned_upright(degrees):
    upright, turned = photos.hopper(), photos.hopper().rotate(degrees, expand=True)
    (first,), (second,) = found(upright), found(turned)
    difference = crop(np.asarray(upright), first).astype(int) - crop(np.asarray(turned), second)
    assert np.abs(difference).mean() < 18


@pytest.mark.parametrize(("scale", "frame"), [(0.3, (1000, 700)), (0.5, (4000, 3000)), (12, (1500, 1700))])
def test_small_and_huge_faces_are_found(scale, frame):
    head = photos.astronaut().crop((160, 40, 290, 190))
    photo = Image.new("RGB", frame, "grey")
    photo.paste(head.resize((round(head.width * scale), round(head.height * scale))))
    (face,) = found(photo)
    assert face.box[2] == pytest.approx(90 * scale, rel=0.25)


def test_boxes_are_in_upright_pixels():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = photos.saved(photos.hopper().rotate(90, expand=True), exif=exif.tobytes())
    (face,) = Protector(COVER).protect(data).report.faces
    assert face.box == pytest.approx(found(photos.hopper())[0].box, abs=8)


def test_each_face_can_have_its_own_action_and_a_missed_one_a_drawn_box(pair):
    original, result = pair
    choices = [FaceChoice(result.report.faces[0].box, "keep"), FaceChoice((40, 400, 60, 70), "cover")]
    result = Protector(COVER).protect(original, choices=choices)
    outcomes = [(face.action, face.verdict) for face in result.report.faces]
    assert outcomes == [("keep", "kept"), ("cover", "hidden"), ("cover", "hidden")]
    assert np.asarray(Image.open(io.BytesIO(result.data)))[405:465, 45:95].std((0, 1)).max() < 2


def test_a_box_outside_the_photo_is_refused(pair):
    with pytest.raises(PhotoveilError, match="outside the photo"):
        Protector(COVER).protect(pair[0], choices=[FaceChoice((5000, 0, 50, 50), "cover")])


def test_a_cover_that_does_not_reach_the_file_is_not_called_protected(pair, monkeypatch):
    save, bare = Image.Image.save, Image.open(io.BytesIO(pair[0]))

    def save_the_original(image, *args, **options):
        save(bare if image.size == bare.size else image, *args, **options)

    monkeypatch.setattr(Image.Image, "save", save_the_original)
    assert Protector(COVER).protect(pair[0]).report.reasons == ("face_still_matches",)


def test_a_cover_that_misses_the_face_is_not_called_protected(pair, monkeypatch):
    monkeypatch.setattr("photoveil.render.paint_cover", lambda *_: None)
    assert Protector(COVER).protect(pair[0]).report.reasons == ("face_still_matches",)


def test_a_reversible_cover_comes_with_a_warning(pair):
    assert "A blur can be reversed" in Protector(replace(COVER, cover="blur")).protect(pair[0]).report.warnings[0]


def test_cloak_me_and_cover_everyone_else(pair):
    mirrored = photos.saved(photos.astronaut().transpose(Image.Transpose.FLIP_LEFT_RIGHT).reduce(2))
    me = Protector(COVER).enroll("Me", [mirrored])
    report = Protector(replace(COVER, people=(me,), strength="strong", seed=1)).protect(pair[0]).report
    assert [(face.action, face.verdict) for face in report.faces] == [("cloak", "hidden"), ("cover", "hidden")]
    assert [face.person for face in report.faces] == ["Me", None]


def test_an_enrolled_persons_cloak_moves_away_from_their_other_photos(monkeypatch):
    monkeypatch.setitem(GROWTH, "strong", replace(GROWTH["strong"], steps=(10,), pull=0))
    scripted.likeness(monkeypatch, [[scripted.SURE]])
    options = Options(retrieval="keep", seed=1)
    photo, other = photos.saved(photos.hopper()), photos.saved(photos.hopper().convert("L").reduce(8))
    me = Protector(options).enroll("Me", [other])
    likeness = []
    for people in ((), (me,)):
        cloaked = Protector(replace(options, people=people, strength="strong")).protect(photo).data
        seen = Protector(options).enroll("?", [cloaked]).embeddings
        likeness.append(sum(np.dot(seen[model], me.embeddings[model]) for model in seen))
    assert likeness[1] < likeness[0]


def test_the_chance_counts_an_enrolled_persons_other_photos_in_protect_and_check_alike(monkeypatch):
    scripted.hurried(monkeypatch)
    monkeypatch.setattr("photoveil.judge.faces.chance_of", lambda _, before, __: 0.1 if before.of_owner else 0.5)
    photo, options = photos.saved(photos.head()), Options(retrieval="keep", fallback="none", seed=1)
    knowing = Protector(replace(options, people=(Protector(options).enroll("Me", [photo]),)))
    result = knowing.protect(photo)
    reports = result.report, knowing.check(photo, result.data), Protector(options).check(photo, result.data)
    assert [report.faces[0].chance for report in reports] == [0.1, 0.1, 0.5]


@pytest.mark.parametrize(("width", "likeness", "raised"), [(300, 0.5, True), (100, 0.5, False), (300, -0.5, False)])
def test_a_recogniser_of_the_loss_can_only_raise_the_chance_and_only_a_portraits(width, likeness, raised):
    with_veto, without = (load_models(Options(device="cpu"), cloaks=cloaks) for cloaks in (True, False))
    (veto,), name = with_veto.vetoes, built_in_checker().name
    own, other = np.linalg.qr(np.random.default_rng(0).normal(size=(built_in_checker().kinds.shape[1], 2)))[0].T
    before = Description({name: own, veto.name: own}, clarity=2.6, width=width)
    after = replace(before, embeddings={name: other, veto.name: likeness * own + 0.87 * other})
    gain = chance_of(with_veto, before, after) - chance_of(without, before, after)
    assert gain > 0.3 if raised else gain == 0


def test_a_face_that_has_moved_away_from_its_owners_other_photos_is_less_likely_to_be_found():
    name, models = built_in_checker().name, load_models(Options(device="cpu"), cloaks=False)
    own, other, third = np.linalg.qr(np.random.default_rng(0).normal(size=(built_in_checker().kinds.shape[1], 3)))[0].T
    before = Description({name: own}, clarity=2.2, width=100)
    enrolled = replace(before, of_owner={name: 0.6 * own + 0.5 * other})
    away, towards = (replace(before, embeddings={name: 0.2 * own + way * other + 0.84 * third}) for way in (-0.5, 0.5))
    assert chance_of(models, enrolled, away) < chance_of(models, before, away)
    assert chance_of(models, enrolled, towards) > chance_of(models, before, towards)


def test_enrolment_refuses_a_photo_without_one_main_face():
    twins = Image.new("RGB", (1024, 512))
    for left in (0, 512):
        twins.paste(photos.astronaut(), (left, 0))
    for image, words in ((photos.landscape(), "No face"), (twins, "shows 2 faces")):
        with pytest.raises(PhotoveilError, match=words):
            Protector(COVER).enroll("Me", [photos.saved(image)])


def test_enrolment_takes_a_photo_that_falls_a_little_short_and_refuses_one_that_falls_far(monkeypatch):
    files = [photos.saved(photos.head())] * 2
    monkeypatch.setattr("photoveil.find.people.lead", lambda *_: -0.1)
    assert len(Protector(COVER).enroll("Me", files).crops) == 2
    monkeypatch.setattr("photoveil.find.people.lead", lambda *_: -0.2)
    with pytest.raises(PhotoveilError, match="someone else"):
        Protector(COVER).enroll("Me", files)


def test_enrolment_refuses_two_people_under_one_name_at_once_or_later(monkeypatch):
    monkeypatch.setattr("photoveil.find.people.STRANGER", 0)  # These two strangers lie near the real margin.
    one, other = photos.saved(photos.head()), photos.saved(photos.hopper().reduce(2))
    me = Protector(COVER).enroll("Me", [one, photos.saved(photos.head().convert("L").reduce(2))])
    for options, files in ((COVER, [one, other]), (replace(COVER, people=(me,)), [other])):
        with pytest.raises(PhotoveilError, match="someone else") as refusal:
            Protector(options).enroll("Me", files)
        assert refusal.value.code == "different_people"
    assert Protector(replace(COVER, people=(me,))).enroll("Grace", [other]).name == "Grace"
