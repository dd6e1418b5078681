"""Our own output is not cloaked again, and nothing makes it weaker unless the user asks."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from photoveil.options import FaceChoice
from photoveil_daemon.store.settings import Overrides
from tests.folders.drawn import BOX, FACE, drawn, edited, face_in, pixels_of, resaved, tagged
from tests.folders.stepped import Stepped
from tests.folders.watched import is_clean
from tests.photos import saved


@pytest.mark.parametrize("change", [tagged, resaved])
def test_a_protected_photo_that_is_tagged_or_saved_again_is_only_cleaned(stepped, change):
    stepped.watch()
    original = stepped.drop("a.png")
    cloaked = pixels_of((stepped / "a.png").read_bytes())
    for _ in range(2):
        stepped.change("a.png", change)
        assert (pixels_of((stepped / "a.png").read_bytes()) == cloaked).all() and is_clean(stepped / "a.png")
        assert stepped.states() == {"a.png": "done"}
    assert stepped.restore() == {"a.png": "restored"}
    assert (stepped / "a.png").read_bytes() == original


def test_a_protected_photo_that_is_saved_again_and_then_edited_past_knowing_is_not_called_done(stepped):
    stepped.watch()
    stepped.drop("a.png")
    stepped.change("a.png", resaved)
    stepped.drop("a.png", drawn(7))
    assert stepped.states() == {"a.png": "partial"}


def test_only_the_very_same_file_is_still_called_protected(stepped):
    cloaked = stepped.upload(drawn()).data
    same, other = stepped.upload(tagged(cloaked)), stepped.upload(resaved(cloaked))
    assert (same.data, same.report.outcome) == (cloaked, "protected")
    assert (face_in(other.data), other.report.outcome) == ("cloak", "cleaned")
    assert "not measured again" in other.report.warnings[0]
    assert face_in(stepped.upload(other.data).data) == "cloak"


def test_cleaning_a_tagged_output_does_not_make_us_forget_its_cloak(stepped):
    cloaked = stepped.upload(drawn()).data
    assert stepped.upload(tagged(cloaked), Overrides(faces="keep")).data == cloaked
    assert stepped.upload(cloaked).skipped


def test_a_cloak_is_not_cloaked_more_strongly_but_can_be_covered(stepped):
    original = drawn()
    cloaked = stepped.upload(original).data
    stronger = stepped.upload(cloaked, Overrides(strength="strong"))
    assert (face_in(stronger.data), stronger.hold) == ("cloak", "partial")
    assert stronger.report.reasons == ("protected_before",)
    for covered in (
        stepped.upload(cloaked, Overrides(faces="cover")),
        stepped.upload(cloaked, None, [FaceChoice(BOX, "cover")]),
    ):
        assert (face_in(covered.data), covered.hold) == ("cover", None)
    again = stepped.upload(original, Overrides(strength="strong"))
    assert (face_in(again.data), again.report.outcome) == ("cloak", "protected")


def test_a_cloak_that_failed_has_still_failed_once_it_is_saved_again(stepped):
    stepped.choose(strength="light")
    again = stepped.upload(resaved(stepped.upload(drawn()).data))
    assert (face_in(again.data), again.report.reasons) == ("cloak", ("face_still_matches",))


def test_an_output_with_a_bare_face_pasted_in_waits_for_a_look(stepped):
    original = drawn()
    pixels = pixels_of(stepped.upload(original).data)
    pixels[FACE][:37, :37] = pixels_of(original)[FACE][:37, :37]  # a third of it
    made = stepped.upload(saved(Image.fromarray(pixels), "PNG"))
    assert made.hold == "partial" and (pixels_of(made.data) != pixels).any()


def test_a_cropped_cloak_is_never_called_protected_but_its_original_saved_over_it_is(stepped):
    stepped.watch()
    stepped.drop("a.png")
    stepped.change("a.png", lambda data: saved(Image.fromarray(pixels_of(data)[:100, :100]), "PNG"))
    assert stepped.states() == {"a.png": "partial"}
    stepped.retry("a.png")
    stepped.drop("b.png", stepped.drop("b.png"))
    assert stepped.states() == {"a.png": "partial", "b.png": "done"}


def test_a_tagged_photo_that_falls_short_is_flagged_and_a_retry_starts_from_its_original(stepped):
    stepped.watch()
    stepped.drop("a.png")
    stepped.choose(strength="strong")
    stepped.change("a.png", tagged)
    assert (stepped.face("a.png"), stepped.states()) == ("cloak", {"a.png": "partial"})
    stepped.retry("a.png")
    assert (stepped.face("a.png"), stepped.states()) == ("cloak", {"a.png": "done"})


def test_a_second_home_leaves_a_folder_alone_that_the_first_watches(stepped, tmp_path):
    stepped.watch()
    with closing(Stepped(tmp_path, "second home")) as second:
        second.watch()
        stepped.drop("a.png")
        second.settle()
        assert "Another Photoveil" in second.described()["problem"]["message"]
        assert (stepped.face("a.png"), second.jobs()) == ("cloak", 0)


def test_a_covered_photo_stays_covered_whatever_is_done_to_its_file(stepped):
    stepped.choose(faces="cover", cover="blur")
    stepped.watch()
    stepped.drop("a.png")
    stepped.choose(faces="cloak", cover="solid", detection="eager")
    stepped.rename("a.png", "b.png")
    (stepped / "b.png").chmod(0o640)
    stepped.settle()
    assert stepped.jobs() == 1
    shutil.copy(stepped / "b.png", stepped / "copy.png")
    stepped.watch(existing=True)
    stepped.change("b.png", lambda data: data + b"appended")
    assert [stepped.face(name) for name in ("b.png", "copy.png")] == ["cover", "cover"]
    stepped.retry("copy.png")  # which is asking for the present options
    assert stepped.face("copy.png") == "cloak"


def test_a_covered_copy_stays_covered_when_its_source_is_edited_or_copied(stepped):
    stepped.choose(faces="cover")
    stepped.watch(out=stepped.out)
    stepped.drop("a.png")
    stepped.choose(faces="keep")
    stepped.drop("twin.png", stepped.change("a.png", edited))
    stepped.drop("new.png")
    assert stepped.copies() == {"a.png": "cover", "twin.png": "cover", "new.png": "keep"}


def test_without_the_history_a_replaced_photo_is_neither_redone_nor_called_done(stepped):
    stepped.choose(faces="cover")
    stepped.watch()
    stepped.drop("a.png")
    stepped.choose(faces="keep")
    stepped.stop()
    stepped.home.history.unlink()
    stepped.start()
    stepped.watch(existing=True)
    assert (stepped.face("a.png"), stepped.file("a.png").code) == ("cover", "forgotten")


@pytest.mark.parametrize("copies", [False, True])
def test_an_older_methods_cloak_stays_until_the_user_asks_and_is_then_made_from_its_original(stepped, copies):
    stepped.watch(out=stepped.out if copies else None)
    stepped.drop("a.png")
    stepped.stop()
    with closing(sqlite3.connect(stepped.home.history)) as sql, sql:
        sql.execute("UPDATE outputs SET report = json_set(report, '$.method_version', 1)")
    stepped.start()
    (stepped / "a.png").touch()
    stepped.rename("a.png", "b.png")
    assert (stepped.jobs(), stepped.states()) == (1, {"b.png": "done"})
    for _ in range(2):
        stepped.watch(existing=True)
        assert (stepped.jobs(), stepped.states()) == (2, {"b.png": "done"})
    assert face_in(stepped.file("b.png").output.read_bytes()) == "cloak"
