"""Real git, on a checkout whose start.py only notes how it was run."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from photoveil_daemon.cli import app
from photoveil_daemon.errors import DaemonError
from photoveil_installer import update

START = "import pathlib, sys; pathlib.Path(__file__).with_name('ran').write_text(f'{} ' + sys.argv[1])"


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "-C", folder, *settings, *arguments], check=True, capture_output=True)


def release(origin, version):
    (origin / "installer/start.py").write_text(START.format(version))
    git(origin, "add", ".")
    git(origin, "commit", "-m", "Release")


def run():
    return CliRunner().invoke(app, ["update"], catch_exceptions=False).output


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "origin/installer").mkdir(parents=True)
    git(tmp_path / "origin", "init")
    release(tmp_path / "origin", 1)
    git(tmp_path, "clone", "origin", "mine")
    monkeypatch.setattr(update, "CHECKOUT", tmp_path / "mine")
    monkeypatch.setattr(update, "START", tmp_path / "mine/installer/start.py")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "mine/.venv"))
    monkeypatch.setenv("PHOTOVEIL_HOME", str(tmp_path / "home"))
    return tmp_path / "mine"


def test_an_update_sets_the_new_version_up_and_never_goes_over_the_users_changes(checkout, tmp_path):
    assert "up to date" in run() and not (checkout / "installer/ran").exists()
    release(tmp_path / "origin", 2)
    (tmp_path / "home/extension").mkdir()
    assert "Reload the extension" in run() and (checkout / "installer/ran").read_text() == "2 extension"

    release(tmp_path / "origin", 3)
    update.START.write_text("mine")
    with pytest.raises(DaemonError, match="Nothing was updated"):
        run()
    assert update.START.read_text() == "mine"


def test_a_copy_that_is_no_checkout_is_told_what_to_do(checkout):
    (checkout / ".git").rename(checkout / "gone")
    with pytest.raises(DaemonError, match="not a git checkout"):
        run()
    update.START.unlink()
    with pytest.raises(DaemonError, match="pip install --upgrade"):
        run()
