import pytest

from photoveil.protections.hiding import load_hider
from photoveil_models.downloads import backbone_files, fetch
from photoveil_models.errors import HubError
from tests.stand_in_hub import skip_unless_in_ci


@pytest.fixture(scope="package")
def hider():
    try:
        for file in backbone_files():
            fetch(file)
        return load_hider(None, "cpu")
    except HubError as error:
        skip_unless_in_ci(str(error))
