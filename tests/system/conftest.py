import pytest

from tests.support.otlp import otlp_receiver
from tests.system.fleet import running_fleet


@pytest.fixture(scope="module")
def collector():
    with otlp_receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, collector):
    """It traces only the requests that ask for it."""
    tracing = collector.variables | {"OTEL_TRACES_SAMPLER": "parentbased_always_off"}
    with running_fleet(tmp_path_factory.mktemp("fleet"), **tracing) as running:
        yield running
