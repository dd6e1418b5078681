import subprocess
import sys

import numpy as np
import pytest
import torch

from photoveil.optimize.visibility import to_tensor
from photoveil_models.catalogue import backbones
from photoveil_models.nets.backbone import load_exact, timm_weights
from photoveil_models.nets.int8 import Int8Convolution
from photoveil_models.nets.resnet import Convolution
from tests.photos import landscape


@pytest.mark.parametrize("name", backbones(heavy=False))
def test_our_resnet_gives_the_features_that_stored_reference_sets_were_made_with(hider, name):
    from torchvision.models import get_model

    with torch.device("meta"):
        reference = get_model(backbones()[name].architecture).eval()
    reference.fc = torch.nn.Identity()
    assert not reference.load_state_dict(timm_weights(name), strict=False, assign=True).missing_keys
    backbone = load_exact(name, 96)
    inputs = backbone.prepare(to_tensor(np.array(landscape())))
    assert torch.allclose(backbone.net(inputs), reference(inputs), atol=1e-3)


def test_a_shipped_graph_gives_the_features_that_the_heads_were_trained_on(hider):
    pixels = np.array(landscape())
    assert len(hider.judges) == 2
    for model in hider.judges:
        assert np.allclose(model.features(pixels), load_exact(model.name)(to_tensor(pixels)), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "model"), [("deit-tiny", "deit_tiny_patch16_224"), ("dinov2", "vit_small_patch14_dinov2")]
)
def test_our_transformer_gives_timms_features(hider, name, model):
    import timm

    with torch.device("meta"):
        reference = timm.create_model(model, num_classes=0, dynamic_img_size=True).eval()
    assert not reference.load_state_dict(timm_weights(name), strict=False, assign=True).missing_keys
    backbone = load_exact(name, 112)
    inputs = backbone.prepare(to_tensor(np.array(landscape())))
    assert torch.allclose(backbone.net(inputs).chunk(2, 1)[0], reference(inputs), atol=1e-3)


@pytest.mark.parametrize(("outputs", "size", "stride"), [(128, 1, 2), (64, 3, 1), (128, 3, 2)])
def test_a_convolution_in_integers_and_its_gradient_are_near_the_exact_ones(outputs, size, stride):
    torch.manual_seed(0)
    weights, images = (torch.randn(outputs, 64, size, size), torch.randn(outputs), stride), torch.randn(2, 64, 7, 10)
    results = [layer(*weights)(images.requires_grad_()) for layer in (Convolution, Int8Convolution)]
    direction = torch.randn(results[0].shape)
    for exact, rough in results, [torch.autograd.grad(each, images, direction)[0] for each in results]:
        assert (rough - exact).norm() < 0.03 * exact.norm()


@pytest.mark.thorough
def test_hiding_starts_without_the_libraries_that_are_slow_to_import(hider):
    code = "import sys, photoveil; photoveil.Protector().warm()"
    code += "; print(*{'torchvision', 'timm', 'sklearn', 'sympy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
