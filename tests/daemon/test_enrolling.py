from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from photoveil import Person
from photoveil_daemon.cli import app
from photoveil_daemon.store import people
from tests.photos import astronaut, hopper, saved


@pytest.fixture
def portraits(tmp_path):
    for name, image in ("one.jpg", astronaut()), ("other.jpg", hopper()):
        (tmp_path / name).write_bytes(saved(image.reduce(2)))
    return tmp_path / "one.jpg", tmp_path / "other.jpg"


def test_the_command_enrols_nothing_of_two_people(home, portraits, worker_calls):
    refused = CliRunner().invoke(app, ["enroll", "Me", *map(str, portraits)]).exception
    assert refused.code == "different_people" and "other.jpg" in refused.message
    assert people.load_people(home) == {} and worker_calls == ["enroll", "enroll"]


def test_someone_elses_photo_is_not_added_to_an_enrolled_person(daemon, portraits, worker_calls):
    with ThreadPoolExecutor(2) as pool:
        answers = list(
            pool.map(lambda path: daemon.api("POST", "/people/Me/photos", data=path.read_bytes()), portraits)
        )
    try:
        assert sorted(answer.status_code for answer in answers) == [200, 422]
        stranger = [answer.ok for answer in answers].index(False)
        assert answers[stranger].json()["code"] == "different_people"
        refused = CliRunner().invoke(app, ["enroll", "Me", str(portraits[stranger])], env=daemon.env)
        assert "someone else" in refused.exception.message
        assert people.load_people(daemon.home)["Me"].photos == 1
    finally:
        daemon.home.people.unlink()


def test_a_further_photo_adds_new_recognisers_and_keeps_the_old(home):
    people.add(home, Person("Me", {"old": (1.0, 0.0)}), 3)
    assert people.add(home, Person("Me", {"new": (0.5,)}), 1).embeddings == {"old": (1.0, 0.0), "new": (0.5,)}
