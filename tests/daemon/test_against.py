"""Does this copy still match my other photos?"""

import json

import pytest
from PIL import ImageOps
from typer.testing import CliRunner
from urllib3 import encode_multipart_formdata

from photoveil.report import MatchReport
from photoveil_daemon.cli import app
from photoveil_daemon.cli.check import _in_words
from photoveil_daemon.worker.engine_calls import MOST_OTHER_PHOTOS
from tests.daemon.conftest import photo, refusal
from tests.photos import head, hopper, saved

ME, ME_AGAIN, STRANGER = saved(head()), saved(ImageOps.mirror(head())), saved(hopper().reduce(3))
PAIR = [("original", ME), ("protected", ME)]


def check(*args):
    return CliRunner().invoke(app, ["check", *args])


@pytest.fixture
def album(tmp_path, monkeypatch, worker_calls):
    (tmp_path / "album").mkdir()
    monkeypatch.chdir(tmp_path / "album")
    files = {"me.jpg": ME, "copy.jpg": ME, "again.jpg": ME_AGAIN, "her.jpg": STRANGER, "view.jpg": photo()}
    for name, data in (files | {"raw.nef": photo("TIFF"), "notes.txt": b"hello"}).items():
        (tmp_path / "album" / name).write_bytes(data)
    return tmp_path / "album"


def test_the_command_says_for_each_photo_whether_it_matches_and_offers_replace(album):
    done = check("me.jpg", "copy.jpg", "--against", "again.jpg", "her.jpg", "view.jpg", "--retrieval", "keep")
    assert done.exit_code == 3
    assert [line.strip() for line in done.stdout.splitlines() if "Against" in line] == [
        "Against again.jpg: STILL MATCHES",
        "Against her.jpg: does not match, and nor does the original",
        "Against view.jpg: no face was found there",
    ]
    assert "Two cloaked photos of one person can match each other" in done.stdout
    assert "photoveil protect me.jpg --face " in done.stdout and ",anonymize" in done.stdout


def test_a_photo_that_only_the_cloak_matches_is_a_match():
    assert _in_words(MatchReport(photo=0, matches=True, matched_before=False)).startswith("MATCHES")


def test_a_folder_stands_for_its_other_photos_and_what_was_left_out_is_said(album):
    report = json.loads(check("me.jpg", "copy.jpg", "--against=.", "--json").stdout)
    assert report["against"] == ["again.jpg", "her.jpg", "view.jpg"] and "matches_other_photo" in report["reasons"]
    assert [match["matches"] for match in report["faces"][0]["against"]] == [True, False, False]
    assert [(note["code"], note["message"].split()[0]) for note in report["notes"]] == [("not_compared", "raw.nef")]


@pytest.mark.parametrize("bad", ["notes.txt", "gone.jpg", "cut.jpg", "raw.nef", "empty"])
def test_a_bad_photo_is_named(album, bad):
    (album / "cut.jpg").write_bytes(ME[: len(ME) // 2])
    (album / "empty").mkdir()
    done = check("me.jpg", "copy.jpg", "--against", "again.jpg", bad, "--json")
    assert done.exit_code == 1 and json.loads(done.stdout)["error"]["message"].startswith(bad)


def post(daemon, parts, cut=None, **more):
    body, kind = encode_multipart_formdata(parts)
    return daemon.api("POST", "/check", data=body[:cut], headers={"Content-Type": kind}, **more)


def test_the_route_compares_in_order_and_keeps_nothing(daemon):
    report = post(daemon, [("against", STRANGER), *PAIR, ("against", ME_AGAIN)]).json()
    assert [(match["photo"], match["matches"]) for match in report["faces"][0]["against"]] == [(0, False), (1, True)]
    assert "anonymize" in [remedy["action"] for remedy in report["remedies"]]
    assert daemon.api("GET", "/jobs").json()["total"] == 0


def test_the_route_refuses_what_it_cannot_compare(daemon):
    bad = post(daemon, [*PAIR, ("against", ("notes.txt", b"hello, world"))])
    assert refusal(bad) == (415, "not_an_image") and bad.json()["message"].startswith("notes.txt: ")
    for parts in PAIR[:1], [*PAIR, PAIR[0]], [*PAIR, ("agianst", ME)]:
        assert refusal(post(daemon, parts)) == (400, "bad_request")
    for cut in 10, 70, 500, -10:
        assert refusal(post(daemon, PAIR, cut)) == (400, "bad_request")
    assert refusal(daemon.api("POST", "/check", data=ME)) == (400, "bad_request")
    assert refusal(post(daemon, [*PAIR, *[("against", b"x")] * (MOST_OTHER_PHOTOS + 1)])) == (413, "too_large")
    assert refusal(post(daemon, PAIR, token=daemon.pair())) == (403, "forbidden")
