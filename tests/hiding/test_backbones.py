import subprocess
import sys

import numpy as np
import pytest
import torch
from torchvision.models import get_model

from photoveil.optimize.visibility import to_tensor
from photoveil_models.backbones import RESNETS, load_resnet, resnet_weights
from tests.photos import landscape


@pytest.mark.parametrize("name", RESNETS)
def test_our_resnet_gives_the_features_that_stored_reference_sets_were_made_with(hider, name):
    with torch.device("meta"):
        reference = get_model(name.removesuffix("-classic")).eval()
    reference.fc = torch.nn.Identity()
    assert not reference.load_state_dict(resnet_weights(name), strict=False, assign=True).missing_keys
    backbone = load_resnet(name, 96)
    inputs = backbone.prepare(to_tensor(np.array(landscape())))
    assert torch.allclose(backbone.net(inputs), reference(inputs), atol=1e-3)


@pytest.mark.thorough
def test_hiding_starts_without_the_libraries_that_are_slow_to_import(hider):
    code = "import sys, photoveil; photoveil.Protector().warm()"
    code += "; print(*{'torchvision', 'timm', 'sklearn', 'sympy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
