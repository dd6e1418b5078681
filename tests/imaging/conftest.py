import pytest

from tests.imaging.files import cleaned, rebuilt


@pytest.fixture(params=[cleaned, rebuilt])
def process(request):
    """Both ways from a file to a file."""
    return request.param
