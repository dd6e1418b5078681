import pytest
from safetensors.numpy import load_file, save_file
from typer.testing import CliRunner

from photoveil import Options, PhotoveilError, Protector
from photoveil.protections.hiding import load_hider
from photoveil_daemon.cli import app
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.store.home import Home
from photoveil_daemon.store.settings import engine_options
from photoveil_daemon.store.settings.file import load_settings
from photoveil_models.catalogue import weights_for
from tests.photos import landscape, saved

BUILT_IN_INDEX = weights_for("hash_index")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTOVEIL_HOME", str(tmp_path / "home"))
    return Home.find()


def album(folder, count):
    (folder / "trip").mkdir(parents=True)
    for number in range(count):
        landscape().crop((30 * number, 0, 30 * number + 300, 300)).save(folder / "trip" / f"{number}.jpg")
    (folder / "broken.jpg").write_bytes(b"not a photo")
    return str(folder)


@pytest.mark.thorough
def test_a_users_own_photos_become_the_reference_set_until_it_is_reset(hider, home, tmp_path):
    result = CliRunner().invoke(app, ["index", "build", album(tmp_path / "photos", 10)], catch_exceptions=False)
    assert "broken.jpg" in result.stderr
    own = load_hider(engine_options(home, load_settings(home)).index, "cpu")
    assert [len(judge.references.codes) for judge in own.judges] == [10, 10]

    CliRunner().invoke(app, ["index", "reset"], catch_exceptions=False)
    assert load_settings(home).index is None
    assert not home.index.exists()


def test_too_few_photos_are_refused_and_change_nothing(hider, home, tmp_path):
    with pytest.raises(DaemonError, match="at least 10 readable photos, and there are 1"):
        CliRunner().invoke(app, ["index", "build", album(tmp_path / "photos", 1)], catch_exceptions=False)
    assert load_settings(home).index is None


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "missing"),
        (lambda path: path.write_bytes(BUILT_IN_INDEX.read_bytes()[:5000]), "damaged"),
        (lambda path: save_file(load_file(BUILT_IN_INDEX), path, {"version": "2"}), "newer"),
        (lambda path: save_file(load_file(BUILT_IN_INDEX), path, {"version": "1", "heads": "0"}), "other hash models"),
    ],
)
def test_an_unusable_reference_set_stops_protection_and_names_the_cause(tmp_path, write, cause):
    write(tmp_path / "index")
    with pytest.raises(PhotoveilError, match=cause):
        Protector(Options(faces="keep", index=tmp_path / "index")).protect(saved(landscape()))
