"""Does this copy still match my other photos?"""

from PIL import Image

from photoveil import Options, Protector
from tests import photos

ME = photos.saved(photos.head())
ME_AGAIN = photos.saved(photos.head().transpose(Image.Transpose.FLIP_LEFT_RIGHT).convert("L"))
OTHERS = [ME_AGAIN, photos.saved(photos.hopper().reduce(3)), photos.saved(photos.landscape().reduce(4))]


def protector(**options):
    return Protector(Options(retrieval="keep", **options))


def test_a_bare_face_matches_its_owners_other_photo_and_no_other():
    report = protector().check(ME, ME, against=OTHERS)
    told = [(each.photo, each.matches, each.matched_before, bool(each.similarity)) for each in report.faces[0].against]
    assert told == [(0, True, True, True), (1, False, False, True), (2, False, False, False)]
    assert "matches_other_photo" in report.reasons


def test_a_covered_face_matches_none_even_beside_someone_who_does():
    original = photos.saved(photos.two_people().reduce(2))
    me, _ = protector().find(original)
    covered = protector(faces="keep", face=(",".join(map(str, (*me.box, "cover"))),)).protect(original).data
    mine, hers = protector().check(original, covered, against=OTHERS[:2]).faces
    assert [(each.matches, each.matched_before) for each in mine.against] == [(False, True), (False, False)]
    assert [each.matches for each in hers.against] == [False, True]


def test_a_hidden_face_that_matches_what_was_posted_before_needs_a_look_and_is_offered_a_new_face(cloaked):
    original, result = cloaked
    report = protector().check(original, result.data, against=[result.data])
    assert (report.faces[0].verdict, report.reasons) == ("hidden", ("matches_other_photo",))
    assert "Two cloaked photos" in report.detail and report.remedies[0].action == "anonymize"
