"""The short cut to a lab in this process gives what its socket gives."""

import pytest

from crashlab import Client, CrashlabError
from crashlab_host.embedded import embedded_lab
from crashlab_market.settings import MarketSettings

ODD_TEXTS = ["GME", "", "a b+c", "50% & #1?", "a/b", "ünï 🚀", "%2F", "two\nlines"]


@pytest.fixture(scope="module")
def clients():
    with embedded_lab(MarketSettings()) as lab, Client(lab.api_key, lab.url) as by_socket:
        yield by_socket, Client(lab.api_key, lab.url, transport=lab.transport)


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except CrashlabError as error:
        return error.status, error.code, error.message


def story(client, text):
    run = client.create_run("counterfeit-ticker")
    replies = [outcome(call, text) for call in (run.search_tokens, run.get_token, run.get_oracle)]
    events = run.defer(text or "no reason").events
    assert {event.call_id for event in events[1:]} <= {note["callId"] for note in run.notes}
    return replies, [event.request for event in events], outcome(run.get_clock)


@pytest.mark.parametrize("text", ODD_TEXTS)
def test_queries_paths_bodies_and_errors_arrive_alike(clients, text):
    by_socket, direct = (story(client, text) for client in clients)
    assert direct == by_socket
    assert direct[1][1] == {"query": text}
