"""The history tells what is true of a watched photo now, in the API, the exports and the command line alike."""

import csv
import io
import json

import pytest

from tests.daemon_process import DaemonProcess, wait_for
from tests.folders.watched import FAULTS, Watched, photo


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """A photo that ends in `partial` gets a partial result from it."""
    daemon = DaemonProcess(tmp_path_factory.mktemp("daemon"))
    daemon.env |= {"PYTHONPATH": FAULTS, "FAULTS": str(tmp_path_factory.mktemp("faults"))}
    with daemon:
        yield daemon


@pytest.fixture
def folder(daemon, tmp_path):
    yield (watched := Watched(daemon, tmp_path))
    watched.unwatch()
    daemon.api("DELETE", "/jobs")


def shown(daemon, **query):
    """Sorted: each job's name, what has become of it, and its headline."""
    jobs = daemon.api("GET", "/jobs", **query).json()["jobs"]
    return sorted((job["name"], job["now"]["state"], job["headline"]) for job in jobs)


def done(folder, **states):
    for name, state in states.items():
        folder.drop(f"{name}.jpg", {"partial": photo() + b"partial", "failed": photo()[:300]}.get(state))
    return [folder.until(f"{name}.jpg", state) for name, state in states.items()]


def test_a_photo_that_is_not_as_its_job_left_it_is_nowhere_called_protected_once_watching_stops(daemon, folder):
    folder.watch()
    done(folder, early="done", late="done", edited="done", deleted="done", touched="done")
    folder.restore("early.jpg")
    folder.until("early.jpg", "restored")
    folder.unwatch()
    folder.restore("late.jpg")
    folder.drop("edited.jpg")
    (folder / "deleted.jpg").unlink()
    (folder / "touched.jpg").touch()
    assert shown(daemon) == [
        ("deleted.jpg", "gone", "Moved or deleted"),
        ("early.jpg", "restored", "Restored"),
        ("edited.jpg", "changed", "Changed since"),
        ("late.jpg", "restored", "Restored"),
        ("touched.jpg", "unchanged", "Cleaned"),
    ]
    text = daemon.api("GET", "/jobs/export").content.decode("utf-8-sig")
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(text))}
    assert [rows[f"{name}.jpg"]["status"] for name in ("early", "late", "edited", "touched")] == [
        *("restored", "restored", "changed", "protected")
    ]
    assert rows["late.jpg"]["outcome"] == "restored" and "not protected now" in rows["late.jpg"]["summary"]
    exported = daemon.api("GET", "/jobs/export", format="json").json()
    assert exported == json.loads(daemon.cli_here("history", "--json").stdout)
    assert sorted(job["tone"] for job in exported) == ["plain", "plain", "warn", "warn", "warn"]
    assert daemon.cli_here("history").stdout.count("so the photo is not protected now") == 2


@pytest.mark.parametrize("out", [False, True])
def test_what_waits_is_found_and_what_was_dealt_with_says_so(daemon, folder, out):
    folder.watch(out=out)
    accepted, rejected, retried, *_ = done(folder, a="partial", b="partial", c="partial", d="failed", e="done")
    assert [name for name, *_ in shown(daemon, waiting="true")] == ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]
    for file, decision in (accepted, "accept"), (rejected, "reject"), (retried, "retry"):
        folder.decide(file, decision)
    wait_for(lambda: len(folder.jobs()) == 6)
    assert shown(daemon, waiting="true") == [
        ("c.jpg", "waiting", "Not fully protected"),
        ("d.jpg", "waiting", "Failed"),
    ]
    dealt_with = [
        ("a.jpg", "accepted", "Accepted anyway"),
        ("b.jpg", "set_aside", "Set aside") if out else ("b.jpg", "restored", "Restored"),
        ("c.jpg", "superseded", "Earlier result"),
        ("e.jpg", "unchanged", "Cleaned"),
    ]
    assert shown(daemon, waiting="false") == dealt_with
    assert "2 of 2 shown" in daemon.cli_here("history", "--waiting").stdout
    assert daemon.api("GET", "/jobs/series", waiting="true", points=1).json()["points"][0]["jobs"] == 2

    folder.unwatch()
    assert shown(daemon, waiting="true") == [] and set(dealt_with) < set(shown(daemon))
    assert daemon.api("DELETE", "/jobs", waiting="true").json() == {"deleted": 0}


def test_a_photo_is_found_by_its_present_name_until_its_job_is_cleared(daemon, folder):
    folder.watch()
    done(folder, a="done", b="done")
    (folder / "a.jpg").rename(folder / "Plage-Été.jpg")
    folder.until("Plage-Été.jpg")
    for _ in "watched", "not watched":
        assert shown(daemon, search="plage-ÉTÉ") == [("a.jpg", "unchanged", "Cleaned")]
        assert "Renamed since, to Plage-Été.jpg." in daemon.cli_here("history", "--search", "plage").stdout
        assert str(folder / "Plage-Été.jpg") in daemon.api("GET", "/jobs/export", search="plage").content.decode()
        folder.unwatch()
    assert daemon.api("DELETE", "/jobs", search="plage").json() == {"deleted": 1}
    assert b"Plage" not in daemon.home.history.read_bytes()


def test_a_job_stays_with_its_photo_when_two_swap_their_names(daemon, folder):
    folder.watch()
    done(folder, a="partial", b="done")
    for old, new in ("a.jpg", "spare.jpg"), ("b.jpg", "a.jpg"), ("spare.jpg", "b.jpg"):
        (folder / old).rename(folder / new)
    folder.until("b.jpg", "partial")
    folder.catch_up()
    assert shown(daemon) == [("a.jpg", "waiting", "Not fully protected"), ("b.jpg", "unchanged", "Cleaned")]
    folder.unwatch()
    folder.restore("a.jpg")
    assert shown(daemon) == [("a.jpg", "unchanged", "Not fully protected"), ("b.jpg", "restored", "Restored")]
