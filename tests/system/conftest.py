import pytest

from tests.policy.desk import desk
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
    policies = tmp_path_factory.mktemp("policies")
    (policies / "desk.toml").write_text(desk())
    folder = tmp_path_factory.mktemp("fleet")
    with running_fleet(folder, CRASHLAB_POLICY_DIR=policies, **tracing) as running:
        yield running
