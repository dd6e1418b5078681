"""PyTorch is only for gradients, and a run loads only the nets that it uses."""

import json
import subprocess
import sys

import pytest

from tests import photos
from tests.video.clips import clip
from tests.video.test_faces import frame

SCRIPT = """
import json, sys
sys.modules["torch"] = sys.modules["onnx"] = None
import photoveil.find.details.reading
from photoveil import Options, PhotoveilError, Protector
from photoveil.runtime.model_set import built_in_recognisers

def protector(faces, **more):
    return Protector(Options(faces=faces, retrieval="keep", **more))

said = {"found": len(Protector().find("me.jpg"))}
for action in ("cover", "soften"):
    said[action] = (result := protector(action).protect("me.jpg")).report.summary
    said[f"{action} video"] = protector(action).protect_video("me.mp4", f"{action}.mp4").report.outcome
said["loaded"] = [each.card.role for each in built_in_recognisers() if "_session" in vars(each)]
said["check"] = [protector("cloak").check("me.jpg", copy).outcome for copy in (result.data, "me.jpg")]
me = Protector().enroll("Me", ["me.jpg"], "cover")
said["known"] = protector("keep", people=(me,)).protect("me.jpg").report.faces[0].person
try:
    protector("cloak").protect("me.jpg")
except PhotoveilError as error:
    said["cloak"] = error.message
print(json.dumps(said))
"""


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    (folder / "me.jpg").write_bytes(photos.saved(photos.head()))
    clip(folder / "me.mp4", [frame(eileen=100)] * 2, sound=False)
    return json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=folder))


def test_finding_covering_softening_checking_and_enrolling_work(said):
    assert said["cover"].startswith("Protected. 1 face found: 1 covered.")
    assert said["soften"].startswith("Protected. 1 face found: 1 softened.")
    assert (said["found"], said["cover video"], said["soften video"]) == (1, "protected", "protected")
    assert (said["check"], said["known"]) == (["protected", "needs_a_look"], "Me")


def test_no_cloaking_net_is_loaded_for_a_cover(said):
    assert said["loaded"] == ["check"]


def test_a_cloak_is_refused_with_what_to_do_instead(said):
    assert "need PyTorch" in said["cloak"] and "Cover or soften" in said["cloak"]
