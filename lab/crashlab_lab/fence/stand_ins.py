"""Outside hosts that the lab answers for, besides nodes."""

STAND_INS: dict[str, str] = {
    "api.0x.org": "/apis/0x",
    "trade-api.gateway.uniswap.org": "/apis/uniswap",
    "trade.api.uniswap.org": "/apis/uniswap",
    "li.quest": "/apis/lifi",
}
"""From a host's name to a path under the run's URL, which is /v1/runs/{runId}.

With "api.example.com": "/apis/example", a signing bot's request for api.example.com/quote?a=1 goes
to /v1/runs/{runId}/apis/example/quote?a=1, with the run's token as its bearer.
"""
