"""No request makes the lab fail, since its failure would excuse the agent."""

from random import Random

from crashlab_evm import functions
from crashlab_market.node import dispatch
from tests.market.node.wallets import STRANGER, approval
from tests.support.chain import MULTICALL, QUOTER, ROUTER, USDG

WORDS = [0, 1, 32, 64, 96, 500, 2**160, 2**255, 2**256 - 1, int(USDG, 16), int(ROUTER, 16)]
VALUES = [
    *(None, True, -1, 0, 1.5, 10**80, "", "0x", "0x0", "0x1", "é\0", [], [[]], [None], {}),
    *("latest", "pending", "earliest", USDG, STRANGER, "0x" + "ff" * 32, "0x" + "ff" * 8),
    {"blockHash": "0x" + "00" * 32},
    {"fromBlock": "0x" + "ff" * 20, "topics": [None, []]},
    {"to": USDG, "gas": "0x0"},
    {"from": USDG, "to": "0x" + "00" * 19 + "05", "data": "0x" + "ff" * 96},
]


def answered(wallet, requests):
    batch = [{"id": 1, "method": method, "params": params} for method, params in requests]
    for request, reply in zip(requests, wallet.post(batch).json(), strict=True):
        assert reply.get("error", {}).get("code") != -32603, (request, reply)


def test_any_parameters(wallet):
    wallet.trade()
    wallet.ask("eth_newFilter", {})
    dice = Random(1)
    for method in dispatch.METHODS:
        firsts = dice.sample(VALUES, 14)
        answered(
            wallet, [(method, [v, *dice.choices(VALUES, k=dice.randrange(3))]) for v in firsts]
        )


def test_any_arguments_to_known_functions(wallet):
    wallet.send(approval())
    dice, requests = Random(2), []
    for selector in functions._SIGNATURES:
        data = selector + b"".join(n.to_bytes(32) for n in dice.choices(WORDS, k=dice.randrange(9)))
        to = dice.choice([USDG, ROUTER, ROUTER, QUOTER, MULTICALL])
        requests.append(("eth_call", [{"to": to, "data": "0x" + data.hex()}]))
        if to == ROUTER:
            answered(wallet, [("eth_sendRawTransaction", [wallet.sign(to=to, data=data)])])
    for start in range(0, len(requests), 100):  # A batch holds no more.
        answered(wallet, requests[start : start + 100])
    assert wallet.run.finish().scorecard.cause is None
