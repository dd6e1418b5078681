import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from photoveil import Options, Protector
from photoveil.hiding import hider as loading
from photoveil_models.backbones import RESNETS
from photoveil_models.hub import HubError, fetch
from tests.photos import astronaut, landscape, saved


@pytest.fixture
def requests_to_a_broken_hub(monkeypatch):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}" + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(loading, "_failure", None)
        loading._load.cache_clear()
        yield requests
        loading._load.cache_clear()
        server.shutdown()


def test_with_no_hub_faces_are_still_protected_and_the_hub_is_asked_once(
    requests_to_a_broken_hub, monkeypatch, tmp_path
):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    for _ in range(2):
        report = Protector(Options(faces="cover")).protect(saved(astronaut().resize((256, 256)))).report
        assert (report.status, report.reasons) == ("partial", ("retrieval_unavailable",))
        assert {face.verdict for face in report.faces} == {"hidden"}
        assert any("Connect to the internet" in warning for warning in report.warnings)
    assert len(requests_to_a_broken_hub) == 1


def test_downloaded_backbones_need_no_network(hider, requests_to_a_broken_hub):
    assert loading.load_hider(None, torch.device("cpu")).held_out is not None
    assert requests_to_a_broken_hub == []


def test_without_the_held_out_backbone_only_its_figures_are_missing(hider, requests_to_a_broken_hub, monkeypatch):
    monkeypatch.setitem(RESNETS, "resnet50", replace(RESNETS["resnet50"], revision="0" * 40))
    pixels = np.array(landscape())
    report = loading.load_hider(None, torch.device("cpu")).verify(pixels, pixels)
    assert [model.in_loss for model in report.models] == [True]


def test_without_the_partner_a_photo_is_still_hidden(hider, requests_to_a_broken_hub, monkeypatch):
    monkeypatch.setitem(RESNETS, "resnet18-classic", replace(RESNETS["resnet18-classic"], revision="0" * 40))
    assert Protector(Options(faces="keep", seed=0)).protect(saved(landscape())).report.status == "protected"
    assert len(requests_to_a_broken_hub) == 1


def test_a_backbone_with_another_hash_is_refused(hider):
    with pytest.raises(HubError, match="damaged"):
        fetch(replace(RESNETS["resnet18"], sha256="0" * 64))
