from dataclasses import replace

import numpy as np
import pytest
import torch

from photoveil import Options, Protector
from photoveil.judge.hiding import verify_hiding
from photoveil.protections.hiding import hider as loading
from photoveil_models.backbones import RESNETS
from photoveil_models.hub import HubError, fetch
from photoveil_models.search_models import SEARCH
from tests.photos import astronaut, landscape, saved
from tests.stand_in_hub import stand_in_hub

CPU = torch.device("cpu")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """One that refuses everything. `lend` puts backbones of the real cache into the test's."""
    real = {name: file.cached for name, file in RESNETS.items()}

    def lend(*names):
        for name in names:
            RESNETS[name].cached.parent.mkdir(parents=True, exist_ok=True)
            RESNETS[name].cached.symlink_to(real[name])

    with stand_in_hub(monkeypatch, tmp_path) as hub:
        hub.lend = lend
        yield hub
    loading._load.cache_clear()


def test_with_no_model_faces_are_still_protected_and_the_hub_is_asked_once_for_each(hub):
    hub.files[RESNETS["resnet50"].repo], stages, photo = b"no model", [], saved(astronaut().resize((256, 256)))
    for _ in range(2):
        report = Protector(Options(faces="cover")).protect(photo, progress=lambda stage, _: stages.append(stage)).report
        assert (report.status, report.reasons) == ("partial", ("retrieval_unavailable",))
        assert {face.verdict for face in report.faces} == {"hidden"}
        assert any(f"as {RESNETS['resnet18'].cached}" in warning for warning in report.warnings)
    assert len(hub.asked) == len(SEARCH) and stages.count("downloading models") == 1


def test_one_backbone_is_enough_to_hide_and_the_others_join_when_they_arrive(hider, hub):
    hub.lend("resnet18")
    report = Protector(Options(faces="keep", seed=0)).protect(saved(landscape())).report
    assert report.status == "protected" and [model.in_loss for model in report.retrieval.models] == [True]

    hub.lend("resnet18-classic", "resnet50")
    whole, pixels = loading.load_hider(None, CPU), np.array(landscape().reduce(4))
    assert {partner.name for partner in whole.turns("strong")} == {"resnet18", "resnet18-classic"}
    assert len(verify_hiding(whole, pixels, pixels).models) == 2
    assert len(hub.asked) == len(SEARCH) - 1


def test_a_backbone_with_another_hash_is_refused(hider):
    with pytest.raises(HubError, match="damaged"):
        fetch(replace(RESNETS["resnet18"], sha256="0" * 64))
