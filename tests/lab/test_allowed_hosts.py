"""Which places a rule opens. Nothing here connects."""

import pytest

from crashlab_lab.fence.hosts import Endpoint, model_apis, read_allowed_host
from crashlab_lab.fence.rules import Rules


@pytest.mark.parametrize(
    ("typed", "opens", "leaves_closed"),
    [
        ("API.test.", "api.test:8443", "eu.api.test:443"),
        ("https://api.test/v1?key=1", "api.test:443", "api.test:80"),
        ("*.api.test:443", "eu.api.test:443", "notapi.test:443"),
        ("127.0.0.1:5432", "[::1]:5432", "localhost:8545"),
        ("localhost:5432", "[::ffff:127.0.0.1]:5432", "127.0.0.2:5432"),
        ("2001:db8::1", "[2001:DB8:0::1]:1", "[2001:db8::2]:1"),
    ],
)
def test_a_host_as_people_type_it(typed, opens, leaves_closed):
    rule = read_allowed_host(typed)

    assert rule.covers(Endpoint.parse(opens)) and not rule.covers(Endpoint.parse(leaves_closed))
    assert read_allowed_host(str(rule)) == rule


def test_by_default_only_model_apis_are_open():
    rules = Rules([*model_apis({"OPENAI_BASE_URL": "", "OLLAMA_HOST": "0.0.0.0"})], [])
    opened = "api.anthropic.com:443", "api.openai.com:443", "localhost:11434"
    closed = "api.openai.com.node.test:443", "api.openai.com:8545", "localhost:8545"

    assert [each for each in opened + closed if rules.allows(Endpoint.parse(each))] == [*opened]
