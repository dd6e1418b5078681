"""What holds for every row of the table of actions."""

import json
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
from tests.video.clips import clip
from tests.video.test_faces import frame

BLOCK = """
from photoveil.protections.contract import Change
from photoveil.render.edits import Area, Solid

def changes(scene, targets):
    return [Change((Solid(Area(target.face.shape, target.face.features)),)) for target in targets]

def retry(scene, target, change):
    return None
"""


@pytest.mark.parametrize("name", ACTIONS)
def test_an_action_is_reported_in_its_own_words_and_only_keep_leaves_a_face_to_be_found(name):
    options = Options(faces="cover", retrieval="keep", strength="strong", seed=1)
    protector, photo = Protector(options), photos.saved(photos.head())
    choice = photoveil.FaceChoice(protector.find(photo)[0].box, name)
    report = protector.protect(photo, choices=[choice]).report
    (face,) = report.faces
    assert (face.asked, face.action, report.status) == (name, name, "protected")
    assert f"1 {ACTIONS[name].done}." in report.detail and (face.chance > 0.5) == (name == "keep")
    assert report.outcome == ("as_asked" if name == "keep" else "protected")


@pytest.mark.thorough
def test_one_file_and_one_row_make_a_new_action_for_photos_and_videos_on_the_command_line(tmp_path):
    engine = shutil.copytree(Path(photoveil.__file__).parent, tmp_path / "photoveil")
    (engine / "protections" / "block.py").write_text(BLOCK)
    table, row = engine / "action_table.py", 'Action("block", 35, "Block", "blocked", "blocking", "A dark oval."),'
    table.write_text(table.read_text().replace("_ROWS = (", f"_ROWS = ({row}"))
    (tmp_path / "me.png").write_bytes(photos.saved(photos.head(), "PNG"))
    clip(tmp_path / "me.mp4", [frame(eileen=100)] * 2, sound=False)
    (tmp_path / "settings.json").write_text('{"pack": false}')
    command = [sys.executable, "-m", "photoveil_daemon", "protect", "me.png", "me.mp4", "--faces=block", "--json"]
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"PYTHONPATH": paths, "PHOTOVEIL_HOME": str(tmp_path)}
    run = subprocess.run([*command, "--retrieval=keep"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    reports = [json.loads(line) for line in run.stdout.splitlines()]
    as_expected = [each["summary"].startswith("Protected. 1 face found: 1 blocked.") for each in reports]
    assert as_expected == [True, True], run.stderr
    assert [each["faces"][0]["under_cover"] for each in reports] == [False, False]
