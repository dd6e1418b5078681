"""What holds for every row of the table of actions."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import photoveil
from photoveil import Options, Protector
from photoveil.action_table import ACTIONS
from tests import photos

INVERT = """
from photoveil.protections.contract import Finding

def apply(scene, targets):
    def paint(frame, dose):
        frame.pixels[:] = 255 - frame.pixels
    return [paint for _ in targets]

def verify(evidence):
    return Finding("hidden" if evidence.as_painted else "still_matches")
"""


@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_is_reported_in_its_own_words_and_only_keep_leaves_a_face_to_be_found(name):
    options = Options(faces="cover", retrieval="keep", seed=1)
    protector, photo = Protector(options), photos.saved(photos.head())
    choice = photoveil.FaceChoice(protector.protect(photo).report.faces[0].box, name)
    report = protector.protect(photo, choices=[choice]).report
    (face,) = report.faces
    assert (face.asked, face.action, report.status) == (name, name, "protected")
    assert f"1 {ACTIONS[name].done}." in report.detail and (face.chance > 0.5) == (name == "keep")
    assert report.outcome == ("as_asked" if name == "keep" else "protected")


@pytest.mark.thorough
def test_one_file_and_one_row_make_a_new_action_on_the_command_line(tmp_path):
    engine = shutil.copytree(Path(photoveil.__file__).parent, tmp_path / "photoveil")
    (engine / "actions" / "invert.py").write_text(INVERT)
    table, row = engine / "action_table.py", 'Action("invert", 35, "Invert", "inverted", "inverting", "A negative."),'
    table.write_text(table.read_text().replace("_ROWS = (", f"_ROWS = ({row}"))
    (tmp_path / "me.png").write_bytes(photos.saved(photos.head(), "PNG"))
    (tmp_path / "settings.json").write_text('{"pack": false}')
    command = [sys.executable, "-m", "photoveil_daemon", "protect", "me.png", "--faces=invert", "--retrieval=keep"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PHOTOVEIL_HOME": str(tmp_path)}
    run = subprocess.run([*command, "--json"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 face found: 1 inverted." in run.stdout, run.stderr
