"""start.py runs for real, with venv and pip, on a project and a PyTorch that are a few bytes each."""

import functools
import http.server
import os
import runpy
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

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

def main():
    print(version("torch"), os.getcwd(), sys.argv[1:])
    return 3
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
        threading.Thread(target=server.serve_forever, daemon=True).start()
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
    script = ("photoveil-1.dist-info/entry_points.txt", "[console_scripts]\nphotoveil = command:main\n")
    wheel(root, "photoveil", "1", [("command.py", COMMAND), script], "Requires-Dist: torch\n")
    wheel(tmp_path / "index" / "plain" / "torch", "torch", "1")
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
def test_a_start_that_was_cut_off_is_mended_by_the_next_and_later_ones_install_nothing(checkout, launch, tmp_path):
    for name in ("torch", "torchvision"):
        wheel(tmp_path / "index" / "whl" / "cpu" / name, name, "1+cpu")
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

    later = launch("protect", "a b.jpg", "--json")
    assert later.communicate() == (f"1 {tmp_path} ['protect', 'a b.jpg', '--json']\n", "")
    assert later.returncode == 3

    with (checkout / "pyproject.toml").open("a") as project:
        project.write("not TOML")
    assert "could not be installed" in launch().communicate()[1]
    assert not (checkout / ".venv" / "start" / "unfinished").exists()


@pytest.mark.parametrize(
    ("platform", "cards", "builds"),
    [
        ("win32", "8.9, 581.29", ["cu132", "cu130"]),
        ("win32", "6.1, 581.29", ["cu126"]),
        ("win32", "12.0, 576.02", ["cu128"]),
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


def test_a_browser_setting_that_names_no_program_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("PHOTOVEIL_BROWSER", str(tmp_path / "gone"))
    with pytest.raises(SystemExit, match="gone, which is not a program"):
        start["find_browser"]()
