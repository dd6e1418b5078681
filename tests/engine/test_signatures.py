"""Our own cloak is known by its face, whatever has become of the frame."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

from photoveil import FaceChoice, Options, Protector
from photoveil.find import signatures
from photoveil.find.embed import describe
from photoveil.find.plan import plan
from photoveil.runtime.model_set import built_in_checker, load_models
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


@pytest.mark.parametrize("part", [(0, 0, 0.5, 0.5), (0.5, 0, 0.5, 0.5), (0, 0.55, 1, 0.45)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_partly_restored_face_is_cloaked_again_and_needs_a_look(cloaked, monkeypatch, part, mirrored):
    """Its other parts tell that it was ours, however little the whole face still reaches."""
    original, first = cloaked
    scripted.useless_cloaks(monkeypatch)
    monkeypatch.setattr(signatures, "POSSIBLE_REACH", 0.1)
    copy = restored(picture(first.data), picture(original), [first.report.faces[0].box], part)
    second = protected(again(ImageOps.mirror(picture(copy))) if mirrored else copy, first)
    assert ends(second) == [("cloak", "protected_before")] and second.report.psnr and second.signature is None


def test_a_bare_face_that_reaches_far_enough_to_be_looked_at_is_told_by_its_parts(cloaked, pair, monkeypatch):
    scripted.useless_cloaks(monkeypatch)
    monkeypatch.setattr(signatures, "POSSIBLE_REACH", -1)
    assert ends(protected(pair[0], cloaked[1], pair[1], fallback="none")) == [("cloak", "still_matches")] * 2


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


@pytest.mark.parametrize("others", [[], [b"", b"\x01", b"\x01damaged"] * 2000])
def test_one_signature_is_found_among_thousands_and_a_damaged_one_is_passed_over(cloaked, others):
    own = cloaked[1].signature
    faces = protected(cropped(cloaked[1]), faces="cover").embeddings
    random = np.random.default_rng(0)
    strangers = [own[:2] + random.permutation(np.frombuffer(own[2:], np.int8)).tobytes() for _ in others]
    assert signatures.narrowed([*others, *strangers, b"\x02" + own[1:], own[:-1], own], faces) == own
