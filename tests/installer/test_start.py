"""start.py runs for real, with venv and pip, on a project and a PyTorch that are a few bytes each."""

import functools
import http.server
import os
import runpy
import shutil
import subprocess
import sys
import threading
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from photoveil_installer.machine import Machine, Python

START = Path(__file__).parents[2] / "installer" / "start.py"
start = runpy.run_path(str(START))

BACKEND = """
import os, pathlib, shutil, signal

def build_editable(folder, *_, **__):
    if os.environ.get("POWER_CUT"):
        os.killpg(0, signal.SIGKILL)
    return pathlib.Path(shutil.copy("photoveil-1-py3-none-any.whl", folder)).name
"""
COMMAND = """
import os, sys
from importlib.metadata import version

print(version("torch"), os.getcwd(), sys.argv[1:])
sys.exit(3)
"""
UV = """
import os, pathlib, sys

def main():
    folder = pathlib.Path(sys.argv[sys.argv.index("--install-dir") + 1], sys.argv[-1], "bin")
    folder.mkdir(parents=True)
    (folder / "python3").symlink_to(sys._base_executable)
"""


def wheel(folder, name, version, files=(), requires=""):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
        for path, text in files:
            archive.writestr(path, text)


@pytest.fixture
def index(tmp_path):
    """A package index that serves tmp_path/index."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def checkout(tmp_path, index):
    root = tmp_path / "my photoveil é"
    (root / "installer").mkdir(parents=True)
    assert START.read_text().count(start["TORCH_INDEX"]) == 1
    (root / "installer" / "start.py").write_text(START.read_text().replace(start["TORCH_INDEX"], f"{index}/whl"))
    (root / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "back"\nbackend-path = ["."]\n'
    )
    (root / "back.py").write_text(BACKEND)
    shutil.copytree(START.with_name("photoveil_installer"), root / "installer" / "photoveil_installer")
    (root / start["CONSTRAINTS"]).write_text("# Tested.\ntorch==1\ntorchvision==1\n")
    wheel(root, "photoveil", "1", [("photoveil_daemon.py", COMMAND)], "Requires-Dist: torch\n")
    for version in "12":
        wheel(tmp_path / "index" / "plain" / "torch", "torch", version)
    return root


@pytest.fixture
def launch(checkout, index, tmp_path):
    def launch(*arguments, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
        # With nothing on PATH there is no nvidia-smi, whatever machine runs the tests.
        environment |= {"PATH": "", "PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": f"{index}/plain"}
        return subprocess.Popen(
            [sys.executable, checkout / "installer" / "start.py", *arguments],
            env=environment | {"PIP_NO_CACHE_DIR": "1"} | variables,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    return launch


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a build for the CPU apart from the plain one.")
@pytest.mark.thorough
def test_a_start_that_was_cut_off_is_mended_by_the_next_and_later_ones_install_nothing(checkout, launch, tmp_path):
    for name in ("torch", "torchvision"):
        for version in "1+cpu", "2+cpu":
            wheel(tmp_path / "index" / "whl" / "cpu" / name, name, version, requires="Requires-Dist: not-here\n")
    _, said = launch(POWER_CUT="1").communicate()
    assert "PyTorch's cpu build: a download of about 0.4 GB" in said
    assert list(checkout.glob(".venv/lib/*/site-packages/torch-1+cpu.dist-info"))

    shutil.rmtree(tmp_path / "index" / "whl")
    together = [launch(), launch()]
    printed, said = zip(*(process.communicate() for process in together), strict=True)
    assert printed == (f"1 {tmp_path} ['serve']\n",) * 2
    assert (
        "".join(said).count("cpu build cannot be had.\nInstalling with the plain PyTorch: a download of about 3 GB")
        == 1
    )

    assert "Collecting" not in "".join(said)

    later = launch("protect", "a b.jpg", "--json")
    assert later.communicate() == (f"1 {tmp_path} ['protect', 'a b.jpg', '--json']\n", "")
    assert later.returncode == 3

    with (checkout / "pyproject.toml").open("a") as project:
        project.write("not TOML")
    said = launch().communicate()[1]
    assert "could not be installed" in said and "TOML" in said and "network" not in said
    assert not (checkout / ".venv" / "start" / "unfinished").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in for uv makes a link.")
def test_a_python_that_does_not_suit_has_uv_fetch_another_once(checkout, index, tmp_path, monkeypatch, capsys):
    version = start["UV"].partition("==")[2]
    script = (f"uv-{version}.dist-info/entry_points.txt", "[console_scripts]\nuv = uv:main\n")
    wheel(tmp_path / "index" / "plain" / "uv", "uv", version, [("uv.py", UV), script])
    variables = {"PATH": "", "PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": f"{index}/plain", "PIP_NO_CACHE_DIR": "1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(Python, "this", lambda: Python((3, 15, 0), Machine.this().processor))
    there = runpy.run_path(str(checkout / "installer" / "start.py"))
    there["STATE"].mkdir(parents=True)
    # A venv that borrows this pip is made in no time.
    (tmp_path / "lent").mkdir()
    (tmp_path / "lent" / "pip").symlink_to(Path(pytest.importorskip("pip").__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lent"))
    monkeypatch.setitem(
        there["fetched_python"].__globals__, "new_venv", lambda _, folder: venv.create(folder, symlinks=True)
    )
    fetched = there["STATE"] / "python" / Machine.this().python_to_fetch / "bin" / "python3"
    assert [there["suitable_python"]() for _ in range(2)] == [str(fetched)] * 2
    assert capsys.readouterr().err.count("Fetching Python") == 1


def test_an_unsupported_machine_is_refused_before_anything_is_written(checkout, monkeypatch):
    monkeypatch.setattr(Machine, "this", lambda: Machine("darwin", "x86_64", (15,)))
    with pytest.raises(SystemExit, match="Intel"):
        runpy.run_path(str(checkout / "installer" / "start.py"))["main"]([])
    assert not (checkout / ".venv").exists()


def test_each_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((START.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = START.with_name("constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for wanted in map(Requirement, sum(project["optional-dependencies"].values(), project["dependencies"])):
        assert wanted.name == "photoveil" or pins[wanted.name] in wanted.specifier


@pytest.mark.parametrize(
    ("platform", "cards", "builds"),
    [
        ("win32", "8.9, 581.29", ["cu132", "cu130"]),
        ("win32", "6.1, 581.29", ["cu126"]),
        ("win32", "12.0, 576.02", ["cu132", "cu130"]),
        ("linux", "12.0, 570.86", []),
        ("win32", "", []),
        ("linux", "6.1, 580.65.06\n9.0, 580.65.06", []),
        ("linux", "8.6, 550.54.14", ["cu126"]),
        ("linux", "3.5, 470.256.02", ["cpu"]),
        ("linux", "[N/A], 535.1", ["cpu"]),
        ("linux", "", ["cpu"]),
        ("darwin", "", []),
    ],
)
def test_pytorch_is_chosen_to_fit_the_card_and_its_driver(platform, cards, builds):
    assert start["torch_builds"](platform, cards) == builds


@pytest.mark.parametrize(("cards", "asked"), [("12.0, 576.02", True), ("12.0, 580.65", False), ("8.6, 550.54", False)])
def test_a_card_that_only_a_newer_driver_can_serve_is_told_so(monkeypatch, capsys, cards, asked):
    monkeypatch.setitem(start["install_torch"].__globals__, "output_of", lambda *_: cards)
    monkeypatch.setitem(start["install_torch"].__globals__, "is_reachable", lambda _: False)
    start["install_torch"]()
    assert ("needs driver 580 or newer" in capsys.readouterr().err) == asked


def test_a_browser_setting_that_names_no_program_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("PHOTOVEIL_BROWSER", str(tmp_path / "gone"))
    with pytest.raises(SystemExit, match="gone, which is not a program"):
        start["find_browser"]()
