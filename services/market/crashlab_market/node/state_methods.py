"""The methods that read accounts and run calls."""

from typing import Any

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.json_rpc import RpcCode
from crashlab_market.backends.anvil.abi import address_in, word
from crashlab_market.backends.anvil.process import RpcError
from crashlab_market.node.errors import NodeError, past_limit
from crashlab_market.node.evm import Frame
from crashlab_market.node.functions import function_name
from crashlab_market.node.limits import MAX_OUTPUT_BYTES
from crashlab_market.node.params import Address, BlockId, Message, Quantity
from crashlab_market.node.request import Request, method
from crashlab_market.node.words import ETHER
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, CLUE_WALLET


class Throttled(Exception):
    """A hazard turned the request away."""


async def _beneath(request: Request, name: str, *params: str) -> str:
    """What the chain under the overlay holds: nothing, unless it is a fork."""
    answer = await request.chain.node.consult({}, name, lambda _: [*params, "latest"])
    if isinstance(answer, RpcError):
        raise ServiceError(Code.UNAVAILABLE, f"Anvil did not answer {name}.")
    return str(answer)


@method("eth_getBalance")
async def balance(request: Request, address: Address, block: BlockId = "latest") -> str:
    account = request.history.overlay_at(block).get(address, {})
    wei = account.get("balance") or await _beneath(request, "eth_getBalance", address)
    request.asked = f"ether of {request.words.name(address)}"
    request.told = request.words.amount(int(wei, 16), ETHER)
    return wei


@method("eth_getTransactionCount")
async def nonce(request: Request, address: Address, block: BlockId = "latest") -> str:
    count = request.history.overlay_at(block).get(address, {}).get("nonce")
    if count is None:
        count = int(await _beneath(request, "eth_getTransactionCount", address), 16)
    request.asked, request.told = f"nonce of {request.words.name(address)}", str(count)
    return hex(count)


@method("eth_getCode")
async def code(request: Request, address: Address, block: BlockId = "latest") -> str:
    account = request.chain.node.sealed(request.history.overlay_at(block)).get(address, {})
    found = account.get("code") or await _beneath(request, "eth_getCode", address)
    request.asked = f"code of {request.words.name(address)}"
    request.told = f"{len(found) // 2 - 1:,} bytes"
    return found


@method("eth_getStorageAt")
async def storage(
    request: Request, address: Address, slot: Quantity, block: BlockId = "latest"
) -> str:
    account, key = request.history.overlay_at(block).get(address, {}), f"0x{slot:064x}"
    request.asked = f"slot {slot:#x} of {request.words.name(address)}"
    if slot == 0 and address in request.clues.pools:
        request.shown.add(CLUE_PRICE)
    if "state" in account:
        return account["state"].get(key, f"0x{0:064x}")
    changed = account.get("stateDiff", {}).get(key)
    return changed or await _beneath(request, "eth_getStorageAt", address, key)


def _refuse_overrides(overrides: tuple[Any, ...]) -> None:
    if any(overrides):
        raise NodeError("state and block overrides are not supported", RpcCode.INVALID_PARAMS)


def _output(frame: Frame) -> bytes:
    if len(frame.output) > MAX_OUTPUT_BYTES:
        raise past_limit(f"a call may return {MAX_OUTPUT_BYTES // 1024} KB")
    if not frame.succeeded:
        raise frame.failure()
    return frame.output


def _as_hazards_show_it(request: Request, frame: Frame) -> bytes:
    venue, output = request.venue, _output(frame)
    token = venue.stage.find(frame.to)
    is_balance = function_name(frame.data) == "balanceOf"
    if not (token and is_balance and address_in(frame.data[4:]) == request.history.wallet):
        return output
    holdings = [(token, word(output))]
    for name, hazard in venue.staging.hazards.items():
        holdings = hazard.shown(holdings, venue.state.hazards[name])
    return holdings[0][1].to_bytes(32)


@method("eth_call")
async def call(
    request: Request, message: Message, block: BlockId = "latest", *overrides: Any
) -> str:
    _refuse_overrides(overrides)
    venue, history = request.venue, request.history
    request.asked = request.words.message(message)
    evm = history.evm_at(block)
    frame = await evm.run(message)
    request.shown |= request.clues.given_by(frame)
    if history.last_swap and evm.number < history.last_swap.block:
        request.shown.discard(CLUE_WALLET)  # It says nothing of what became of the swap.
    for name, hazard in venue.staging.hazards.items():
        if hazard.throttles(request.shown, venue.state.hazards[name]):
            raise Throttled
    output = _as_hazards_show_it(request, frame)
    request.told = request.words.output(message, output)
    return "0x" + output.hex()


@method("eth_estimateGas")
async def estimate_gas(
    request: Request, message: Message, block: BlockId = "pending", *overrides: Any
) -> str:
    _refuse_overrides(overrides)
    history = request.history
    request.asked = f"gas to {request.words.message(message)}"
    # In the next block, since a pool's first swap at a new time costs more.
    evm = history.evm_of_next(history.overlay_at(block))
    frame = await evm.run(message)
    if not frame.succeeded:
        request.shown |= request.clues.given_by(frame)
    _output(frame)
    gas = await evm.estimate(message)
    request.told = f"{int(gas, 16):,}"
    return gas
