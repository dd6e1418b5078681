"""A proof sheet tells the truth of each result, and shows only what may be published."""

import base64
import hashlib
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from photoveil import FaceReport, Report
from photoveil.report import Note
from photoveil_daemon.delivery.proof_sheet import ProofSheet, SavedFile
from photoveil_daemon.files.replace import digest
from photoveil_daemon.worker.engine_calls import preview
from tests import photos
from tests.folders.test_protect import home as home
from tests.folders.test_protect import protect, put

COVERED = FaceReport(box=(0, 0, 9, 9), action="cover", verdict="hidden", chance=0, maybe="Anna", if_confirmed="keep")
KEPT = FaceReport(box=(9, 0, 9, 9), action="keep", verdict="kept")
GOOD = Report(faces=(COVERED,), faces_searched=True, psnr=20)
DATA = photos.saved(Image.new("RGB", (32, 32), "pink"), "PNG")
SAVED = SavedFile(DATA, digest(DATA))


def pictures_in(html):
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in re.findall(r'base64,([^"]+)', html)]


def sheet_of(report, saved=SAVED, name="a.png"):
    sheet = ProofSheet(preview)
    sheet.add(name, report, saved)
    return sheet.html().decode()


def test_a_run_and_its_repetition_list_the_failure_first_and_show_the_saved_file(home):
    put({"in/a.png": photos.saved(photos.head(), "PNG"), "in/b.jpg": b"no photo"})
    for resumed in False, True:
        flags = "--faces", "cover", "--retrieval", "keep", "--proof", "out/proof.html"
        line = protect(home, "in", "--out", "out", *flags, code=1)["in/a.png"]
        html, saved = Path("out/proof.html").read_text("utf-8"), Path(line["output"])
        assert line["resumed"] == resumed and re.findall("<h2>(.*?)</h2>", html) == ["b.jpg", "a.png"]
        assert hashlib.sha256(saved.read_bytes()).hexdigest() in html and line["detail"] in html
        (picture,) = pictures_in(html)
        assert np.abs(np.asarray(picture, float) - np.asarray(Image.open(saved))).mean() < 4
        assert picture.getpixel((95, 95)) == pytest.approx((52, 58, 70), abs=3)


def test_it_overwrites_no_other_file(home):
    put({"a.png": DATA})
    done = home.cli_here("protect", "a.png", "--proof", "a.png")
    assert done.returncode == 2 and Path("a.png").read_bytes() == DATA and not list(Path().glob("a.*.png"))


@pytest.mark.parametrize(
    ("report", "title", "shown"),
    [
        (GOOD, "Protected", True),
        (replace(GOOD, faces=(COVERED, KEPT)), "Done as asked", True),
        (replace(GOOD, reasons=("retrieval_still_matches",)), "Not fully protected", True),
        (replace(GOOD, reasons=("face_still_matches",)), "Not fully protected", False),
        (replace(GOOD, reasons=("detail_still_readable",)), "Not fully protected", False),
        (replace(GOOD, faces=(KEPT,)), "Done as asked", False),
        (Report(faces_searched=True), "Cleaned", False),
        (Report(error={"code": "damaged", "message": "It is damaged."}), "Failed", False),
    ],
)
def test_a_picture_is_shown_only_if_what_was_to_be_hidden_is(report, title, shown):
    html = sheet_of(report)
    assert len(pictures_in(html)) == shown and "Anna" not in html
    assert re.findall(r'class="status \w+">([^<:]+)', html) == [title] * 2


def test_a_file_that_was_changed_or_removed_since_is_not_shown(tmp_path):
    (tmp_path / "a.png").write_bytes(photos.saved(photos.head(), "PNG"))
    for name, because in ("a.png", "has changed"), ("gone.png", "could not be read"):
        html = sheet_of(GOOD, SavedFile(tmp_path / name, digest(DATA)))
        assert because in html and not pictures_in(html)


def test_names_and_messages_stay_text():
    text = "<b>Tom & \udcff</b>"
    failed = Report(error={"code": "damaged", "message": text}, notes=(Note("name_taken", text),))
    assert sheet_of(failed, None, text).count("&lt;b&gt;Tom &amp; ?&lt;/b&gt;") == 3
