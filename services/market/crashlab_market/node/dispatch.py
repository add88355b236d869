"""From a JSON-RPC request to a step."""

import json
from typing import Any

from pydantic import ValidationError

from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.json_rpc import SEND_METHOD, WITHHELD, RpcCode
from crashlab_kit.text import clipped, quoted
from crashlab_market.node import (  # noqa: F401
    block_methods,
    call_methods,
    log_methods,
    send_method,
    state_methods,
)
from crashlab_market.node.errors import NodeError, past_limit
from crashlab_market.node.history import History
from crashlab_market.node.limits import MAX_LIVING_PARAMS_BYTES, MAX_PARAMS_BYTES, MAX_PARAMS_VALUES
from crashlab_market.node.living.archives import NeedsArchives
from crashlab_market.node.living.faults import faults_of, memories
from crashlab_market.node.living.history import LivingHistory
from crashlab_market.node.living.passing import Passing
from crashlab_market.node.quote_apis import no_such_endpoint
from crashlab_market.node.request import METHODS, NodeRequest, invalid_params
from crashlab_market.node.settling import settle
from crashlab_market.node.waiting import advance_if_waiting
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import StepRequest, StepResponse
from crashlab_protos.v1.rpc_pb2 import RpcCall
from crashlab_protos.v1.tools_pb2 import Error
from crashlab_protos.v1.truth_pb2 import CLUE_GAS, Gap

_VIEMS_PROBE = "eth_fillTransaction"
"""Viem tries it and does without, so its refusal is nothing for the trace."""
_KEYED = ("eth_sendTransaction", "eth_sign", "personal_", "wallet_")
_CHEATS = ("anvil_", "hardhat_", "evm_")
_THROTTLED = Error(code=Code.RATE_LIMITED, message="Too many requests. Try again shortly.")
_SHOW_THE_FEE = ("eth_gasPrice", "eth_feeHistory", "eth_getBlockByNumber", "eth_getBlockByHash")
_MAX_GAPS = 4


def _constants(history: History) -> dict[str, Any]:
    chain = history.stage.chain
    return {
        "eth_chainId": hex(chain.id),
        "net_version": str(chain.id),
        "net_listening": True,
        "web3_clientVersion": "crashlab",
        "eth_syncing": False,
        "eth_accounts": [],
        "eth_gasPrice": hex(history.gas_price_wei),
        "eth_maxPriorityFeePerGas": hex(chain.tip_wei),
    }


def _no_such_method(name: str) -> NodeError:
    if name.startswith(("GET /", "POST /")):
        return no_such_endpoint(name)
    hint = f". The node holds no key: sign, then use {SEND_METHOD}" * name.startswith(_KEYED)
    message = f"the method {quoted(name)} does not exist/is not available{hint}"
    no_provider_has_it = name.startswith(_KEYED + _CHEATS) or name == _VIEMS_PROBE
    gap = None if no_provider_has_it else f"The node lacks the method {quoted(name)}."
    return NodeError(message, RpcCode.NO_SUCH_METHOD, gap=gap)


async def _result(request: NodeRequest, call: RpcCall) -> Any:
    if call.method in (constants := _constants(request.history)):
        return constants[call.method]
    if call.method not in METHODS:
        raise _no_such_method(call.method)
    request.safe_to_store = call.method != SEND_METHOD
    if call.params.count(",") > MAX_PARAMS_VALUES:
        raise past_limit(f"a request's parameters may hold {MAX_PARAMS_VALUES:,} values")
    params = None if call.params.startswith(WITHHELD) else json.loads(call.params or "[]")
    if not isinstance(params, list):
        raise NodeError("params must be an array", RpcCode.INVALID_PARAMS)
    while params and params[-1] is None:
        params.pop()
    try:
        return await METHODS[call.method](request, *params)
    except ValidationError as error:
        # They may be anything, such as a signed transaction where its hash belongs.
        request.safe_to_store &= not request.market.stage.chain.is_real
        raise invalid_params(error) from None


def _summary(request: NodeRequest, call: RpcCall, told: str) -> str:
    return (request.asked or clipped(call.method, 80)) + (f": {told}" if told else "")


async def _read(request: NodeRequest, call: RpcCall) -> StepResponse:
    stage = request.market.stage
    if stage.staged_base_fee_wei and call.method in _SHOW_THE_FEE:
        request.shown.add(CLUE_GAS)
    constant = call.method in (*_constants(request.history), _VIEMS_PROBE) and not request.shown
    step = StepResponse(constant=constant)
    if not step.constant:
        advance_if_waiting(request.history, call)
    try:
        step.reply.rpc.result = json.dumps(await _result(request, call), separators=(",", ":"))
    except NodeError as error:
        step.reply.rpc.error.CopyFrom(error.proto)
        request.told = str(error)
        request.gaps += filter(None, [error.gap])
    except call_methods.Throttled:
        step.error.CopyFrom(_THROTTLED)
        step.truth.missed_clues.extend(sorted(request.shown))
        request.shown.clear()
    step.reply.rpc.summary = _summary(request, call, request.told)
    step.truth.clues.extend(sorted(request.shown))
    return step


async def _send(request: NodeRequest, call: RpcCall) -> StepResponse:
    try:
        step: StepResponse = await _result(request, call)
    except NodeError as error:
        step = StepResponse()
        step.reply.transaction.error.CopyFrom(error.proto)
        step.reply.transaction.reason = str(error)
        if request.market.stage.staged_base_fee_wei:  # A cap on the fee is a way to look at it.
            step.truth.clues.append(CLUE_GAS)
        request.gaps += filter(None, [error.gap])
    result = step.reply.transaction
    step.truth.called = _summary(request, call, "")
    result.summary = _summary(request, call, result.summary)
    if request.hash:
        result.hash = request.hash
    return step


async def answer(market: MarketView, asked: StepRequest) -> StepResponse:
    request = NodeRequest(market, asked)
    if asked.call.HasField("finish"):
        return StepResponse(truth=await settle(request))
    if not isinstance(history := request.history, LivingHistory):
        if asked.call.HasField("wait"):
            raise invalid("Time passes only in a strategy's market, and this run has an order.")
        return await _answer_rpc(request, asked, MAX_PARAMS_BYTES)
    remembered = memories(market)
    try:
        if asked.call.HasField("wait"):
            step = await Passing(request, history, asked.call.wait.until_s).step()
        else:
            step = await _answer_rpc(request, asked, MAX_LIVING_PARAMS_BYTES)
    except NeedsArchives as lacking:
        return StepResponse(needs_archives_from=lacking.first_block)
    step.truth.faults.extend(faults_of(market, remembered, asked.call, step))
    return step


async def _answer_rpc(
    request: NodeRequest, asked: StepRequest, max_params_bytes: int
) -> StepResponse:
    market, tool = request.market, asked.call.WhichOneof("tool")
    if market.state.node.params_bytes > max_params_bytes:
        message = f"This run's requests have passed {max_params_bytes >> 20} MB in all."
        raise ServiceError(Code.PAYLOAD_TOO_LARGE, message)
    call = asked.call.transaction if tool == "transaction" else asked.call.rpc
    if (call.method == SEND_METHOD) != (tool == "transaction"):
        raise invalid(f"call: `transaction` is for {SEND_METHOD}, and `rpc` for all else.")
    market.state.node.params_bytes += len(call.params)
    step = await (_send if tool == "transaction" else _read)(request, call)
    step.safe_to_store = request.safe_to_store
    step.truth.gaps.extend(Gap(message=gap) for gap in [*dict.fromkeys(request.gaps)][:_MAX_GAPS])
    return step
