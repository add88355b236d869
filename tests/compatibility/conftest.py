import pytest

from tests.compatibility.snapshot import RELEASES


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param
