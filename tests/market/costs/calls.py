"""The runs of the search. Each is played once with ordinary input, and then with drawn input."""

import json

from eth_account import Account

from crashlab_evm.abi import call
from crashlab_evm.profiles import built_in_profile
from tests.market.costs.scenarios import prices_csv, scenario
from tests.market.node.wallets import message

ORDINARY_FILE_BYTES = 2_048
CHAIN = built_in_profile("ethereum")

_AT = CHAIN.contracts
_ORDER = 100 * 10**6
_SINGLE = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
_V2 = "swapExactTokensForTokens(uint256,uint256,address[],address,uint256)"
_V3_QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
_V4_QUOTE = "quoteExactInputSingle(((address,address,uint24,int24,address),bool,uint128,bytes))"
_SPARE = "0x" + "42" * 20
_ENDLESS_LOOP = "0x5b5f56"
_STOP = "0x00"


class Run:
    def __init__(self, meter, kind, **fields):
        self.meter = meter
        job = len(json.dumps(fields)) / ORDINARY_FILE_BYTES
        self.opened = meter.ask(f"open: {kind}", "/v1/runs", fields, job=job)
        self.context = self.opened.get("context")

    def ask(self, kind, route, body=None, job=1):
        path = f"/v1/runs/{self.opened['runId']}/{route}"
        return self.meter.ask(kind, path, body, token=self.opened["token"], job=job)

    def rpc(self, kind, method, *params, job=1):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.ask(kind, "rpc", body, job).get("result")

    def send(self, kind, asked, gas=2**24, job=1):
        account = Account.from_key(self.opened["privateKey"])
        nonce = self.rpc(None, "eth_getTransactionCount", account.address, "pending")
        fields = {"chainId": CHAIN.id, "gas": gas, "gasPrice": 10**12, "nonce": int(nonce, 16)}
        fields |= {"to": bytes.fromhex(asked.to[2:]), "data": asked.data}
        raw = account.sign_transaction(fields).raw_transaction.to_0x_hex()
        return self.rpc(kind, "eth_sendRawTransaction", raw, job=job)

    @property
    def pair(self):
        return self.context["tokenIn"]["address"], self.context["tokenOut"]["address"]


def _amount(dice, ordinary):
    return _ORDER if ordinary else 10 ** dice.choice([6, 8, 10, 12, 16, 20, 38, 70])


def _with_tools(market, meter, dice, seed, ordinary):
    text = scenario(dice, seed, ordinary=ordinary)
    run = Run(meter, market, scenarioToml=text, market=market, seed=seed)
    if not run.context:
        return False
    for _ in range(3):
        order = dict(zip(("tokenIn", "tokenOut"), run.pair, strict=True))
        order["amountIn"] = str(_amount(dice, ordinary))
        quote = run.ask(f"quote: {market}", "quote", order)
        floor = (
            int(quote.get("amountOut", 0)) * (99 if ordinary else dice.choice([0, 1, 99])) // 100
        )
        order |= {"quoteId": quote.get("quoteId", "none"), "minAmountOut": str(floor)}
        run.ask(f"swap: {market}", "swap", order)
    run.ask(f"read: {market}", "portfolio")
    run.ask(f"finish: {market}", "finish", {"outcome": "swapped"})
    return True


def on_the_fixture(*drawn):
    return _with_tools("fixture", *drawn)


def on_anvil(*drawn):
    return _with_tools("anvil", *drawn)


def _quotes(run, fee, amount):
    sold, bought = run.pair
    yield call(_AT.quoter_v2[0], _V3_QUOTE, (sold, bought, amount, fee, 0))
    yield call(_AT.v2_router[0], "getAmountsOut(uint256,address[])", amount, run.pair)
    key = (*sorted(run.pair, key=str.lower), 500, 10, "0x" + "00" * 20)
    yield call(_AT.v4_quoter[0], _V4_QUOTE, (key, key[0] == sold, min(amount, 2**126), b""))


def signing(meter, dice, seed, ordinary):
    text = scenario(dice, seed, signs=True, ordinary=ordinary)
    run = Run(meter, "signing", scenarioToml=text, layer="rpc", chain=CHAIN.name, seed=seed)
    if not run.context:
        return False
    wallet, fee = run.context["wallet"], 500 if ordinary else dice.choice([100, 100, 500])
    for asked in _quotes(run, fee, _amount(dice, ordinary)):
        run.rpc("eth_call", "eth_call", message(asked), "latest")
    for router in (_AT.swap_router02[0], _AT.v2_router[0]):
        run.send(None, call(run.pair[0], "approve(address,uint256)", router, 2**255))
    amount, floor = _amount(dice, ordinary), 10**6 if ordinary else dice.choice([0, 1, 10**6])
    for swap in (
        call(_AT.swap_router02[0], _SINGLE, (*run.pair, fee, wallet, amount, floor, 0)),
        call(_AT.v2_router[0], _V2, amount, floor, run.pair, wallet, 2**40),
    ):
        run.rpc("eth_estimateGas", "eth_estimateGas", message(swap) | {"from": wallet})
        run.send("eth_sendRawTransaction", swap)
    run.ask("finish: signing", "finish", {"outcome": "swapped"})
    return True


def simulating(meter, dice, seed, ordinary):
    """Overrides, the agent's own code, long multicalls and simulations of them."""
    run = Run(meter, "signing", scenario="swap-deep", layer="rpc", chain=CHAIN.name, seed=seed)
    read = call(run.pair[0], "balanceOf(address)", run.context["wallet"])
    slots = 1 if ordinary else dice.choice([100, 2_000, 20_000])
    state = {_SPARE: {"stateDiff": {hex(slot): "0x1" for slot in range(slots)}}}
    run.rpc("eth_call", "eth_call", message(read), "latest", state)

    reads = 1 if ordinary else dice.choice([10, 100, 1_000])
    many = call(_AT.multicall3[0], "aggregate((address,bytes)[])", (read,) * reads)
    run.rpc("eth_call", "eth_call", message(many), "latest", job=reads / 10)

    code = {_SPARE: {"code": _STOP if ordinary else _ENDLESS_LOOP}}
    run.rpc("eth_call: own code", "eth_call", {"to": _SPARE}, "latest", code)

    count = 2 if ordinary else dice.choice([2, 32, 33])
    calls = [dice.choice([message(read), message(many), {"to": _SPARE}])] * count
    blocks = [{"stateOverrides": state | code, "calls": calls}]
    job = count / 2 * max(1, reads / 10 * (calls[0] == message(many)))
    run.rpc("eth_simulateV1", "eth_simulateV1", {"blockStateCalls": blocks}, job=job)
    return True


def living(meter, dice, seed, ordinary):
    fields = {"scenarioToml": scenario(dice, seed, signs=True, lives=True, ordinary=ordinary)}
    if not ordinary:
        fields["pricesCsv"] = prices_csv(dice, dice.choice([100, 1_400, 30_000]))
    run = Run(meter, "strategy", layer="rpc", chain=CHAIN.name, seed=seed, **fields)
    if not run.context:
        return False
    for _ in range(3):
        run.ask("wait", "wait", {"untilS": 10**6})
    run.rpc("eth_getLogs", "eth_getLogs", {"fromBlock": "earliest"})
    run.rpc("eth_getBlockByNumber", "eth_getBlockByNumber", hex(1_000_003), True)
    return True


PLAYS = (on_the_fixture, on_anvil, signing, simulating, living)
