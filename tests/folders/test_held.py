import io
import json
from email import message_from_bytes

import pytest
from PIL import Image

from tests.daemon_process import wait_for
from tests.folders.watched import files_in, is_clean, photo, portrait


def test_a_partial_result_stays_out_of_the_output_folder_until_it_is_accepted(folder):
    folder.watch(out=True)
    for name in ("yes.jpg", "no.jpg"):
        folder.drop(name, photo() + b"partial")
    yes, no = folder.until("yes.jpg", "partial"), folder.until("no.jpg", "partial")
    assert yes["message"].startswith("Not fully protected") and files_in(folder.out) == []
    folder.decide(no, "reject")
    folder.catch_up()
    folder.decide(yes, "accept")
    assert files_in(folder.out) == ["yes.jpg"] and is_clean(folder.out / "yes.jpg")
    assert files_in(folder.daemon.home.root / "held") == []
    assert folder.daemon.api("GET", f"/jobs/{yes['job']}").json()["output"] == str(folder.out / "yes.jpg")


def test_only_the_result_that_the_user_saw_can_be_accepted(folder):
    folder.watch(out=True)
    folder.drop("a.jpg", photo() + b"partial")
    seen = folder.until("a.jpg", "partial")
    folder.drop("a.jpg", photo() + b"partial")
    folder.catch_up()
    assert folder.daemon.api("POST", f"/folders/files/{seen['id']}/accept").status_code == 404
    assert files_in(folder.out) == []


def test_in_place_a_partial_result_is_flagged_once_and_rejecting_it_brings_the_original_back(folder):
    folder.watch()
    original = folder.drop("a.jpg", photo() + b"partial")
    folder.until("a.jpg", "partial")
    assert is_clean(folder / "a.jpg")
    (folder / "a.jpg").rename(folder / "b.jpg")
    folder.decide(folder.until("b.jpg", "partial"), "reject")
    folder.catch_up()
    assert (folder / "b.jpg").read_bytes() == original
    assert list(folder.listed("restored")) == ["b.jpg"] and len(folder.jobs()) == 1


def test_a_record_says_what_has_become_of_its_photo(folder):
    def file():
        return folder.daemon.api("GET", f"/jobs/{waiting['job']}").json()["file"]

    folder.watch()
    folder.drop("a.jpg", photo() + b"partial")
    waiting = folder.until("a.jpg", "partial")
    assert wait_for(folder.jobs)[0]["file"] == waiting | {"renamed": False}
    (folder / "a.jpg").rename(folder / "b.jpg")
    folder.decide(folder.until("b.jpg", "partial"), "accept")
    assert (file()["state"], file()["path"], file()["renamed"]) == ("done", str(folder / "b.jpg"), True)
    shown = folder.daemon.api("GET", f"/folders/files/{file()['id']}/image", size=20)
    assert (shown.headers["Photoveil-Width"], Image.open(io.BytesIO(shown.content)).width) == ("40", 20)
    folder.restore("b.jpg")
    wait_for(lambda: file()["state"] == "restored")
    (folder / "b.jpg").unlink()
    wait_for(lambda: file() is None)


def test_a_retry_can_ask_for_more_for_one_photo(folder):
    folder.watch(out=True)
    folder.drop("a.jpg", photo() + b"partial")
    retry = f"/folders/files/{folder.until('a.jpg', 'partial')['id']}/retry"
    assert folder.daemon.api("POST", retry, json={"face": [7]}).status_code == 400
    assert folder.daemon.api("POST", retry, json={"format": "png", "face": ["1,1,9,9,keep"]}).ok
    assert folder.until("a.jpg", "partial")["output"] == str(folder.out / "a.png")


@pytest.mark.parametrize("out", [True, False])
def test_a_sample_is_made_from_the_original_and_changes_nothing(folder, out):
    def contents():
        return {path: path.read_bytes() for path in folder.path.parent.glob("[io]*/*.jpg")}

    folder.watch(out=out, options={"box": ["0,0,40,40"]})
    original = Image.open(io.BytesIO(folder.drop("a.jpg"))).convert("L")
    file = folder.until("a.jpg")
    before, jobs = contents(), wait_for(folder.jobs)
    asked = {"box": ["0,0,8,8"], "detail": ["0,0,40,40,ignore"]}
    answer = folder.daemon.api("POST", f"/folders/files/{file['id']}/sample", json=asked)
    assert answer.ok, answer.text
    form = message_from_bytes(f"Content-Type: {answer.headers['Content-Type']}\r\n\r\n".encode() + answer.content)
    report, image = (part.get_payload(decode=True) for part in form.get_payload())
    assert [detail["box"] for detail in json.loads(report)["details"]] == [[0, 0, 8, 8]]
    shown = Image.open(io.BytesIO(image)).convert("L")
    assert abs(shown.getpixel((30, 30)) - original.getpixel((30, 30))) < 20 and shown.getextrema()[1] > 100
    assert (contents(), folder.jobs(), folder.until("a.jpg")) == (before, jobs, file)

    if out:
        (folder / "a.jpg").unlink()
    else:
        folder.daemon.api("POST", "/vault/empty", json={"confirm": True}).raise_for_status()
    assert folder.daemon.api("POST", f"/folders/files/{file['id']}/sample").status_code in (404, 409)


def test_under_the_high_risk_preset_each_photo_waits_for_a_look(folder):
    folder.watch(out=True, options={"preset": "high-risk"})
    folder.drop("me.jpg", portrait())
    waiting = folder.until("me.jpg", "review")
    shown = Image.open(io.BytesIO(folder.daemon.api("GET", f"/folders/files/{waiting['id']}/image").content))
    darkest, lightest = shown.crop((85, 80, 125, 120)).convert("L").getextrema()
    assert lightest - darkest < 10 and files_in(folder.out) == []
    assert "me.jpg: waiting for your look" in folder.daemon.cli_here("folders", "list").stdout
    assert folder.daemon.cli_here("folders", "accept", folder.path).returncode == 0
    assert files_in(folder.out) == ["me.jpg"]
