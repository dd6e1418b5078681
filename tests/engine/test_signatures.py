"""Our own cloak is known by its face, whatever has become of the frame."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from PIL import Image, ImageOps

from photoveil import FaceChoice, Options, Protector
from photoveil.find import signatures
from photoveil.find.cloak_classifier import cloak_score
from photoveil.find.earlier_work import SURE, UNSURE, WITH_A_HINT
from photoveil.find.embed import describe, embed
from photoveil.find.plan import plan
from photoveil.find.watermark import carriers, watermark
from photoveil.media.image import fingerprints
from photoveil.pipeline.photo import heeds
from photoveil.runtime.model_set import built_in_checker, load_models
from photoveil_models.recognisers import unit
from tests import photos
from tests.engine import scripted
from tests.imaging.cloaks import again, next_shot, picture, reframed, restored

CLOAK = Options(retrieval="keep", device="cpu", seed=2)


def protected(data, *earlier, choices=(), **options):
    protector = Protector(replace(CLOAK, **options))
    return protector.protect(data, choices=choices, signatures=[each.signature for each in earlier])


def ends(result):
    return [(face.action, face.verdict) for face in result.report.faces]


def cropped(result):
    return next(reframed(picture(result.data), [result.report.faces[0].box]))[1]


def test_a_reframed_cloak_is_left_alone_and_needs_a_look(cloaked):
    _, first = cloaked
    for name, copy, _ in reframed(picture(first.data), [first.report.faces[0].box]):
        second = protected(copy, first, fallback="cover")
        assert ends(second) == [("keep", "protected_before")], name
        assert picture(second.data) == picture(copy) and second.signature is None
    report, (face,) = second.report, second.report.faces
    assert (report.outcome, report.reasons) == ("needs_a_look", ("protected_before",))
    assert (face.asked, face.chance, face.similarity) == ("cloak", None, {})
    assert report.detail.startswith("1 face found: 1 protected before. A face that was protected before cannot be")
    assert report.detail.count("Start from the original") == 1
    assert [(each.code, each.action, each.faces) for each in report.remedies] == [("action", "cover", (0,))]


def test_a_replaced_face_is_known_too_and_neither_is_replaced(cloaked):
    replaced = protected(cloaked[0], faces="anonymize")
    assert replaced.report.faces[0].action == "anonymize"
    for earlier, asked in (replaced, "cloak"), (replaced, "anonymize"), (cloaked[1], "anonymize"):
        assert ends(protected(cropped(earlier), earlier, faces=asked)) == [("keep", "protected_before")]


def test_a_stronger_action_is_applied_but_only_an_opaque_one_is_called_hidden(cloaked):
    _, first = cloaked
    copy = cropped(first)
    assert ends(protected(copy, first, faces="cover")) == [("cover", "hidden")]
    softened = protected(copy, first, faces="soften")
    assert ends(softened) == [("soften", "protected_before")]
    assert softened.report.psnr is not None
    blurred = protected(copy, first, faces="cover", cover="blur")
    assert ends(blurred) == [("cover", "protected_before")]
    assert [each.code for each in blurred.report.remedies] == ["solid_cover"]
    kept = protected(copy, first, choices=[FaceChoice(softened.report.faces[0].box, "keep")])
    assert ends(kept) == [("keep", "kept")]


def test_the_other_faces_are_cloaked_as_usual(cloaked, monkeypatch):
    scripted.useless_cloaks(monkeypatch)
    both = photos.two_people()
    both.paste(picture(cloaked[1].data), (0, 40))
    second = protected(again(both, "PNG"), cloaked[1], fallback="none")
    assert sorted(ends(second)) == [("cloak", "still_matches"), ("keep", "protected_before")]
    hers = (0, 0, 512, 600)
    assert picture(second.data).crop(hers) == both.crop(hers) and picture(second.data) != both


def test_bare_faces_are_not_ours(cloaked, pair):
    known, her = [cloaked[1].signature, pair[1].signature], photos.astronaut()
    others = next_shot(her, 2), ImageOps.mirror(her), her.rotate(12, Image.Resampling.BICUBIC), photos.two_people()
    for data in cloaked[0], *map(again, others):
        faces = protected(data, faces="cover").embeddings
        assert faces and signatures.narrowed(known, faces) is None
        pixels = np.asarray(picture(data))
        targets = plan(load_models(CLOAK, cloaks=False), pixels, CLOAK, ()).targets
        assert max(cloak_score(pixels, target.face) for target in targets) < UNSURE


@pytest.mark.parametrize(
    "part", [(0, 0, 0.5, 0.5), (0.5, 0, 0.5, 0.5), (0, 0.55, 1, 0.45), (0.5, 0.5, 0.5, 0.5), (0.2, 0.65, 0.6, 0.25)]
)
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_partly_restored_face_is_not_ours_and_is_said_to_be_partly_bare(cloaked, part, mirrored):
    original, first = cloaked
    copy = restored(picture(first.data), picture(original), [first.report.faces[0].box], part)
    second = protected(again(ImageOps.mirror(picture(copy))) if mirrored else copy, first)
    report, (face,) = second.report, second.report.faces
    assert (face.verdict, face.chance, second.signature) == ("partly_restored", None, None)
    assert (report.outcome, report.reasons) == ("needs_a_look", ("partly_restored",))
    assert "1 partly bare" in report.detail and "protected before" not in report.detail


def test_a_sticker_on_a_cloaked_face_restores_nothing(cloaked):
    _, first = cloaked
    sticker = Image.new("RGB", (512, 512), "gold")
    copy = restored(picture(first.data), sticker, [first.report.faces[0].box], (0.1, 0.55, 0.15, 0.15))
    assert ends(protected(copy, first)) == [("keep", "protected_before")]


def test_each_of_two_cloaks_of_one_photo_is_known_as_whole(cloaked):
    both = cloaked[1], protected(cloaked[0], seed=9)
    assert [ends(protected(cropped(each), *both)) for each in both] == [[("keep", "protected_before")]] * 2


@pytest.mark.parametrize(("reach", "count"), [(signatures.POSSIBLE_REACH, None), (signatures.LEAST_REACH, 2)])
def test_a_trace_outweighs_a_signature_that_mistakes_another_cloak_of_its_photo(cloaked, monkeypatch, reach, count):
    original, first = cloaked
    trace = fingerprints.traces_in(
        fingerprints.make(original, first.data, first.report).data, first.report, signed=False
    )
    mistaken = signatures.Likeness(reach, partly_restored=True)
    monkeypatch.setattr("photoveil.find.earlier_work._likeness", lambda *_: mistaken)
    for name, copy, _ in islice(reframed(picture(first.data), [first.report.faces[0].box]), count):
        assert ends(Protector(CLOAK).protect(copy, signatures=[trace])) == [("keep", "protected_before")], name


@pytest.mark.parametrize(("score", "action"), [(UNSURE, "keep"), (1, "cloak")])
def test_a_face_with_little_of_our_cloak_is_cloaked_again_unless_it_wears_another(cloaked, monkeypatch, score, action):
    scripted.useless_cloaks(monkeypatch)
    scripted.cloak_scores(monkeypatch, lambda face: score)
    little = signatures.Likeness(signatures.POSSIBLE_REACH, partly_restored=True)
    monkeypatch.setattr("photoveil.find.earlier_work._likeness", lambda *_: little)
    assert ends(protected(cloaked[0], fallback="none")) == [(action, "partly_restored")]


@pytest.mark.parametrize("fallback", ["soften", "cover"])
def test_a_partly_restored_face_gets_the_fallback(cloaked, fallback):
    original, first = cloaked
    copy = restored(picture(first.data), picture(original), [first.report.faces[0].box], (0, 0, 0.5, 0.5))
    assert ends(protected(copy, first, fallback=fallback)) == [(fallback, "hidden")]


def test_a_cloak_without_a_signature_is_told_by_its_pixels(cloaked):
    _, first = cloaked
    for name, copy, _ in reframed(picture(first.data), [first.report.faces[0].box]):
        second = protected(copy, fallback="cover")
        assert ends(second) == [("keep", "seems_cloaked")], name
        assert picture(second.data) == picture(copy) and second.signature is None
    report = second.report
    assert (report.outcome, report.reasons, report.faces[0].chance) == ("needs_a_look", ("seems_cloaked",), None)
    assert "seems to be cloaked already" in report.detail and "Start from the original" in report.detail
    assert [(each.code, each.faces) for each in report.remedies] == [("action", (0,)), ("not_cloaked", (0,))]


def test_a_cloak_is_steered_towards_the_watermark(monkeypatch):
    def level():
        pixels = np.asarray(picture(protected(again(photos.head(), "PNG"), strength="light", fallback="none").data))
        face, mark = plan(load_models(CLOAK, cloaks=False), pixels, CLOAK, ()).targets[0].face, watermark()
        embedding = np.concatenate([unit(row) for row in embed(carriers(), pixels, face).values()])
        return ((embedding - mark.centre) @ mark.axes) ** 2 @ mark.signs

    watermarked = level()
    monkeypatch.setattr("photoveil.protections.cloak.attack.is_due", lambda *_: False)
    assert watermarked > level() + 0.2, "It gains 0.3 to 0.9, by the seed."


def test_a_face_in_doubt_that_was_softened_is_judged_as_any_other(monkeypatch):
    scripted.cloak_scores(monkeypatch, lambda face: UNSURE)
    scripted.hurried(monkeypatch)
    scripted.judged(monkeypatch, 0.01)
    assert ends(protected(photos.saved(photos.head()), fallback="soften")) == [("soften", "hidden")]


@pytest.mark.parametrize(
    ("score", "action", "verdict"),
    [(SURE, "keep", "seems_cloaked"), (UNSURE, "cloak", "seems_cloaked"), (UNSURE - 0.01, "cloak", "hidden")],
)
def test_a_false_alarm_is_held_until_a_choice_overrules_it(cloaked, monkeypatch, score, action, verdict):
    scripted.hurried(monkeypatch)
    scripted.judged(monkeypatch, 0.01)
    scripted.cloak_scores(monkeypatch, lambda face: score)
    first = protected(cloaked[0], fallback="none")
    assert ends(first) == [(action, verdict)] and (first.report.outcome == "protected") == (verdict == "hidden")
    chosen = protected(cloaked[0], face=("1,cloak",))
    assert ends(chosen) == [("cloak", "hidden")]
    assert ("seemed_cloaked" in [note.code for note in chosen.report.notes]) == (score == SURE)


def test_only_a_signature_that_knows_a_face_is_worth_a_second_run(cloaked, monkeypatch):
    known = [cloaked[1].signature]
    assert heeds(cropped(cloaked[1]), CLOAK, (), known)
    monkeypatch.setattr(signatures, "POSSIBLE_REACH", -1)  # Every stranger comes near it.
    monkeypatch.setattr("photoveil.find.earlier_work.narrowed", lambda stored, _: stored[0] if stored else None)
    assert not heeds(photos.saved(photos.hopper()), CLOAK, (), known)


def test_a_choice_does_not_overrule_a_signature(cloaked):
    assert ends(protected(cropped(cloaked[1]), cloaked[1], face=("1,cloak",))) == [("keep", "protected_before")]


def test_less_is_enough_beside_a_cloaked_face_or_near_a_signature(cloaked, pair, monkeypatch):
    scripted.useless_cloaks(monkeypatch)
    scripted.cloak_scores(monkeypatch, lambda face: SURE if face.centre.real < 512 else WITH_A_HINT)
    assert ends(protected(pair[0], fallback="none")) == [("keep", "seems_cloaked")] * 2
    scripted.cloak_scores(monkeypatch, lambda face: WITH_A_HINT)
    assert ends(protected(cloaked[0], fallback="none")) == [("cloak", "still_matches")]
    monkeypatch.setattr(signatures, "LEAST_REACH", 2)
    monkeypatch.setattr(signatures, "shares_left", lambda *_: None)
    assert ends(protected(cropped(cloaked[1]), cloaked[1])) == [("keep", "seems_cloaked")]


def test_a_cover_does_not_ask_the_classifier(cloaked, monkeypatch):
    scripted.cloak_scores(monkeypatch, lambda face: pytest.fail("It was asked."))
    assert ends(protected(cropped(cloaked[1]), faces="cover")) == [("cover", "hidden")]


def test_a_signature_matches_no_bare_photo_of_its_owner(cloaked):
    checker, her = built_in_checker(), photos.astronaut()
    (table,) = signatures.tables([cloaked[1].signature])

    def likeness(image):
        pixels = np.asarray(image)
        (target,) = plan(load_models(CLOAK, cloaks=False), pixels, CLOAK, ()).targets
        return signatures.directions(table) @ describe([checker], pixels, target.face).embeddings[checker.name]

    for bare in her, ImageOps.mirror(her), her.rotate(12, Image.Resampling.BICUBIC), her.convert("L").convert("RGB"):
        assert np.abs(likeness(bare)).max() < checker.threshold
    assert likeness(picture(cloaked[1].data)).max() > signatures.LEAST_REACH


@pytest.mark.parametrize("others", [[], [b"", signatures.VERSION, signatures.VERSION + b"damaged"] * 2000])
def test_one_signature_is_found_among_thousands_and_a_damaged_one_is_passed_over(cloaked, others):
    own = cloaked[1].signature
    faces = protected(cropped(cloaked[1]), faces="cover").embeddings
    random = np.random.default_rng(0)
    strangers = [own[:1] + random.permutation(np.frombuffer(own[1:], np.int8)).tobytes() for _ in others]
    assert signatures.narrowed([*others, *strangers, b"\x01" + own[1:], own[:-1], own], faces) == own


def test_a_weak_reach_counts_only_among_few_signatures(cloaked):
    random = np.random.default_rng(0)
    (own,) = signatures.tables([cloaked[1].signature])
    rows = own[:1].repeat(5000)
    rows["signs"] = random.integers(0, 256, rows["signs"].shape)
    key = np.tile((signatures.POSSIBLE_REACH + 0.02) * signatures.directions(rows[0]), 2).astype(np.float32).tobytes()
    few, many = (signatures.signature_of(row.tobytes() for row in some) for some in (rows[:10], rows))
    assert signatures.narrowed([few], [key]) == signatures.signature_of([rows[0].tobytes()])
    assert signatures.narrowed([many], [key]) is None
