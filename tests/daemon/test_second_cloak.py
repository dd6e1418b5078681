"""A face that we have cloaked is not cloaked again, whichever way its crop comes in."""

import base64
import json
import sqlite3
from contextlib import ExitStack, closing

import pytest

from photoveil_daemon.store.history.outputs import stored
from tests import photos
from tests.daemon.conftest import job_of
from tests.daemon_process import DaemonProcess, wait_for
from tests.imaging.cloaks import again, picture, reframed

CLOAK = {"faces": "cloak", "strength": "strong", "retrieval": "keep"}
LEFT_ALONE = [("keep", "protected_before")]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """A daemon that has cloaked one face, that file, and its reframed copies by name."""
    with DaemonProcess(tmp_path_factory.mktemp("daemon"), defaults=CLOAK) as daemon:
        answer = daemon.api("POST", "/protect", data=photos.saved(photos.astronaut()))
        boxes = [face["box"] for face in job_of(daemon, answer)["faces"]]
        yield daemon, answer.content, {name: data for name, data, _ in reframed(picture(answer.content), boxes)}


def ends(job):
    return [(face["action"], face["verdict"]) for face in job["faces"]]


def test_an_upload_of_a_crop_is_left_alone_also_after_the_history_is_cleared(ours):
    daemon, cloaked, copies = ours
    assert daemon.api("DELETE", "/jobs").ok
    answer = daemon.api("POST", "/protect", data=copies["Cropped"], token=daemon.pair())
    job = job_of(daemon, answer)
    assert (ends(job), job["outcome"], job["reasons"]) == (LEFT_ALONE, "needs_a_look", ["protected_before"])
    assert picture(answer.content) == picture(copies["Cropped"])
    same = job_of(daemon, daemon.api("POST", "/protect", data=cloaked))
    assert same["skipped"] and ends(same) == [("cloak", "hidden")]
    covered = job_of(daemon, daemon.api("POST", "/protect", data=answer.content, faces="cover"))
    assert (ends(covered), covered["outcome"]) == ([("cover", "hidden")], "protected")


def test_a_brightened_output_is_flagged_and_not_cloaked_again(ours):
    daemon, _, copies = ours
    answer = daemon.api("POST", "/protect", data=copies["Brightness 80%"])
    assert ends(job_of(daemon, answer)) == LEFT_ALONE and picture(answer.content) == picture(copies["Brightness 80%"])


def test_a_small_face_is_known_by_its_trace(ours):
    daemon, *_ = ours
    small = again(photos.hopper(), "PNG", scale=0.15)
    answer = daemon.api("POST", "/protect", data=small, fallback="none")
    (face,) = job_of(daemon, answer)["faces"]
    assert face["action"] == "cloak" and face["box"][2] < 32
    daemon.api("POST", "/protect", data=again(photos.head()), faces="cover")  # It waits for the last one's records.
    with closing(sqlite3.connect(daemon.home.history)) as sql, sql:
        sql.execute("DELETE FROM signatures WHERE digest IN (SELECT digest FROM traces)")
    _, crop, _ = next(reframed(picture(answer.content), [face["box"]]))
    assert ends(job_of(daemon, daemon.api("POST", "/protect", data=crop))) == LEFT_ALONE


def test_its_original_is_cloaked_as_any_photo(ours):
    daemon, *_ = ours
    job = job_of(daemon, daemon.api("POST", "/protect", data=again(photos.head()), strength="light", fallback="none"))
    assert job["faces"][0]["action"] == "cloak" and "protected_before" not in job["reasons"]


def test_a_screenshot_in_a_watched_folder_waits_for_a_look(ours, tmp_path):
    daemon, _, copies = ours
    assert daemon.cli_here("folders", "add", tmp_path).returncode == 0
    (tmp_path / "shot.png").write_bytes(copies["Screenshot at 130%"])
    (job,) = wait_for(lambda: daemon.api("GET", "/jobs", search="shot.png").json()["jobs"])
    assert (ends(job), job["outcome"]) == (LEFT_ALONE, "needs_a_look")
    assert picture((tmp_path / "shot.png").read_bytes()) == picture(copies["Screenshot at 130%"])


def test_signatures_reach_no_answer_and_no_log(ours):
    daemon, *_ = ours
    with stored(daemon.home, "signatures") as signatures:
        start = next(signatures)[:12]
    told = [daemon.api("GET", path) for path in ("/jobs", "/status")]
    text = "".join([*(answer.text for answer in told), daemon.output.read_text()])
    assert all(answer.ok for answer in told)
    assert not any(each in text for each in ("signature", start.hex(), base64.b64encode(start).decode()))


@pytest.mark.parametrize("on_a_cluster", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_the_command_knows_them_without_a_daemon(ours, tmp_path, on_a_cluster):
    daemon, _, copies = ours
    alone, flags = DaemonProcess(tmp_path, defaults=CLOAK | {"strength": "light"}), []
    with closing(sqlite3.connect(daemon.home.history)) as source, closing(sqlite3.connect(alone.home.history)) as copy:
        source.backup(copy)
    (tmp_path / "in").mkdir()
    for name in "Cropped", "Brightness 120%":
        (tmp_path / "in" / f"{name}.jpg").write_bytes(copies[name])
    with ExitStack() as stack:
        if on_a_cluster:
            elsewhere = alone.env | {"PHOTOVEIL_HOME": str(tmp_path / "elsewhere")}
            cluster = pytest.importorskip("distributed").LocalCluster(n_workers=1, env=elsewhere, **LOOPBACK)
            flags = ["--scheduler", stack.enter_context(cluster).scheduler_address]
        done = alone.cli_here("protect", tmp_path / "in", "--out", tmp_path / "out", "--json", *flags)
    assert done.returncode == 3, done.stderr
    assert [ends(json.loads(line)) for line in done.stdout.splitlines()] == [LEFT_ALONE] * 2


def test_another_computer_holds_a_crop_until_the_user_says_that_it_is_the_original(ours, tmp_path):
    other, photo = DaemonProcess(tmp_path, defaults=CLOAK | {"strength": "light"}), tmp_path / "crop.jpg"
    photo.write_bytes(ours[2]["Cropped"])
    held = other.cli_here("protect", photo)
    said = held.stdout + held.stderr
    assert held.returncode == 3 and "seems to be cloaked already" in said
    assert picture((tmp_path / "crop.needs-a-look.jpg").read_bytes()) == picture(ours[2]["Cropped"])
    flags = said.partition("This is the original: protect the face:")[2].split()[:2]
    job = json.loads(other.cli_here("protect", photo, "--json", *flags).stdout)
    assert job["faces"][0]["action"] == "cloak" and not {"seems_cloaked", "protected_before"} & set(job["reasons"])
