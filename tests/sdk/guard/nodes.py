"""Nodes that misbehave, in front of a staged chain."""


def rpc_reply(**fields):
    return 200, {"jsonrpc": "2.0", "id": 1, **fields}


REFUSALS = {
    "HTTP 400": (400, b"Too wide"),
    "HTTP 413": (413, b"Too wide"),
    "HTTP 504": (504, b"Too slow"),
    "an error": rpc_reply(error={"code": -32602, "message": "block range is too wide"}),
}


class FlakyNode:
    """Passes requests on to the chain, except those that `fails` picks."""

    def __init__(self, chain, failure, fails=lambda request: False):
        self._provider = chain.web3.provider
        self._failure = failure
        self.fails = fails

    def __call__(self, request):
        if self.fails(request):
            return self._failure
        return 200, self._provider.make_request(request["method"], request.get("params", []))


def real_chain(chain):
    """A node that gives Robinhood Chain's id."""
    return FlakyNode(chain, rpc_reply(result=hex(4663)), lambda r: r["method"] == "eth_chainId")


def searching_at_most(blocks, chain, refusal):
    """A node that refuses a wider search of logs. It keeps the width of each in `searches`."""

    def is_too_wide(request):
        if request["method"] != "eth_getLogs":
            return False
        [query] = request["params"]
        node.searches.append(int(query["toBlock"], 16) - int(query["fromBlock"], 16) + 1)
        return node.searches[-1] > blocks

    node = FlakyNode(chain, refusal, is_too_wide)
    node.searches = []
    return node
