"""A run's JSON-RPC on a WebSocket, spoken to directly so that tests see frames as they are sent."""

import json
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect


def request(method, *params, **fields):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params} | fields


def notification(method, *params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


class Socket:
    def __init__(self, connection):
        self.connection = connection
        self._news = []

    def write(self, message):
        self.connection.send(json.dumps(message))

    def _read(self):
        """A reply, or None after putting a subscription's news aside."""
        message = json.loads(self.connection.recv(60))
        if isinstance(message, dict) and message.get("method") == "eth_subscription":
            return self._news.append(message["params"])
        return message

    def next_reply(self):
        while (reply := self._read()) is None:
            pass
        return reply

    def reply(self, method, *params):
        self.write(request(method, *params))
        return self.next_reply()

    def ask(self, method, *params):
        reply = self.reply(method, *params)
        assert "result" in reply, reply
        return reply["result"]

    def heard(self, subscription):
        return [each["result"] for each in self._news if each["subscription"] == subscription]

    def news(self, subscription, count):
        """Its first notifications."""
        while len(self.heard(subscription)) < count:
            assert self._read() is None
        return self.heard(subscription)[:count]

    def close_code(self):
        with pytest.raises(ConnectionClosed) as closed:
            self.next_reply()
        return closed.value.rcvd.code


@contextmanager
def socket_to(url, **options):
    with connect(url.replace("http", "ws", 1), proxy=None, open_timeout=60, **options) as opened:
        yield Socket(opened)


def refusal_of(url):
    """The status and the body with which a handshake is turned away."""
    with pytest.raises(InvalidStatus) as refused, socket_to(url):
        pass
    return refused.value.response.status_code, bytes(refused.value.response.body).decode()
