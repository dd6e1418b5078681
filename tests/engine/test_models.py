import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import photoveil
from photoveil import Options, Person, PhotoveilError, Protector
from photoveil.runtime.model_set import load_models
from photoveil_models.catalogue import WEIGHTS, catalogue
from photoveil_models.nets.converted import layers_of
from tests import photos

CHECKERS = ("photoveil-checker",)


def roles(**options):
    return {model.name: model.role for model in Protector(Options(retrieval="keep", **options)).warm()}


def test_the_built_in_weights_are_small_and_are_no_pickles():
    files = [path for path in WEIGHTS.iterdir() if path.suffix != ".md"]
    assert {path.suffix for path in files} == {".onnx", ".safetensors", ".zip"}
    for archive in (zipfile.ZipFile(path) for path in files if path.suffix == ".zip"):
        assert {Path(name).suffix for name in archive.namelist()} == {".onnx"}
    assert sum(path.stat().st_size for path in files) < 32e6


def test_no_engine_code_names_a_net():
    names = "|".join(re.escape(each) for name, card in catalogue().items() for each in (name, card.file))
    sources = {path: path.read_text("utf-8") for path in Path(photoveil.__file__).parent.rglob("*.py")}
    assert sources and not {path.name: found for path, text in sources.items() if (found := re.findall(names, text))}


def test_finding_faces_loads_a_folders_checker_only_to_name_someone(models_folder):
    options, photo = Options(models=models_folder(role="check", sha256="0" * 64)), photos.saved(photos.head())
    assert len(Protector(options).find(photo)) == 1
    with pytest.raises(PhotoveilError, match="damaged"):
        Protector(replace(options, people=(Person("Me", {}),))).find(photo)


def test_a_folders_recognisers_replace_the_built_in_ones_of_their_role(models_folder):
    assert roles(models=models_folder()) == {"mine": "cloak"} | dict.fromkeys(CHECKERS, "check")
    cloaking = {f"photoveil-{name}": "cloak" for name in ("student-a", "student-b", "student-c", "separable")}
    assert roles(models=models_folder(role="check")) == cloaking | {"mine": "check"}


def test_the_packs_recognisers_join_the_built_in_ones(models_folder):
    assert roles(pack=models_folder()) == roles() | {"mine": "cloak"}


def test_an_onnx_recogniser_answers_as_onnx_runtime_does(models_folder):
    folder = models_folder()
    faces = np.random.default_rng(0).random((3, 3, 112, 112), np.float32) * 255
    session = onnxruntime.InferenceSession(folder / "mine.onnx")
    expected = np.concatenate([session.run(None, {"data": (f[None, ::-1] - 127.5) / 64})[0] for f in faces])
    (mine,) = load_models(Options(models=folder, device="cpu")).in_role("cloak")
    assert np.allclose(mine.raw(faces), expected, atol=1e-3)
    assert np.allclose(layers_of(mine, torch.device("cpu"))(torch.from_numpy(faces)), expected, atol=1e-3)


def test_a_cloak_is_made_with_the_folders_recogniser_and_the_probe(models_folder, in_the_loss, hurried):
    options = Options(retrieval="keep", strength="light", models=models_folder())
    (face,) = Protector(options).protect(photos.saved(photos.astronaut())).report.faces
    assert in_the_loss == {"mine", "photoveil-separable"}
    assert set(face.similarity) == {"mine", *CHECKERS}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_card_saved_by_a_windows_editor_is_read(models_folder, encoding):
    card = models_folder() / "mine.json"
    card.write_text(card.read_text().replace(",", ",\r\n"), encoding=encoding)
    assert "mine" in roles(models=card.rename(card.with_suffix(".JSON")).parent)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"threshold": "high"}, "threshold"),
        ({"std": 0}, "std"),
        ({"version": 2}, "version"),
        ({"sha256": "0" * 64}, "damaged"),
        ({"file": "gone.onnx"}, "gone.onnx cannot be read"),
        ({"file": "mine.json"}, "does not run"),
        ({"size": 224}, "does not run"),
    ],
)
def test_a_wrong_card_is_refused_with_its_cause(models_folder, changes, words):
    with pytest.raises(PhotoveilError, match=words) as refusal:
        roles(models=models_folder(**changes))
    assert refusal.value.code == "bad_model"


def test_a_folder_without_cards_is_refused(tmp_path):
    with pytest.raises(PhotoveilError, match="no model card"):
        roles(models=tmp_path / "nowhere")


def test_with_a_damaged_pack_the_built_in_models_carry_on(models_folder):
    options = Options(retrieval="keep", faces="cover", pack=models_folder(role="check", sha256="0" * 64))
    report = Protector(options).protect(photos.saved(photos.astronaut())).report
    assert report.status == "protected" and "photoveil models get" in report.warnings[0]


def test_a_folders_checker_that_still_knows_the_face_overrules_the_built_in_one(models_folder, cloaked):
    original, result = cloaked
    (face,) = (
        Protector(Options(retrieval="keep", models=models_folder(role="check"))).check(original, result.data).faces
    )
    assert (result.report.faces[0].verdict, face.verdict) == ("hidden", "still_matches")
