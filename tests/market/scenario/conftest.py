import pytest

from crashlab import Client, run_agent
from crashlab_host.embedded import embedded_lab
from crashlab_market.settings import MarketSettings


@pytest.fixture(scope="package")
def client():
    with embedded_lab(MarketSettings(), listen=False) as lab:
        yield Client(lab.api_key, lab.url, transport=lab.transport)


@pytest.fixture
def play(client):
    """Runs an agent, and gives its scorecard."""
    return lambda scenario, agent, **options: (
        run_agent(client, scenario, agent, **options).scorecard
    )
