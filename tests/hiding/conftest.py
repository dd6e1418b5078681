import pytest
import torch

from photoveil.protections.hiding import HidingUnavailable, load_hider


@pytest.fixture(scope="package")
def hider():
    try:
        return load_hider(None, torch.device("cpu"))
    except HidingUnavailable as error:
        pytest.skip(str(error))
