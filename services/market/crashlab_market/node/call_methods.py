"""The methods that run calls and keep nothing."""

from dataclasses import replace

from eth_utils.crypto import keccak

from crashlab_evm.abi import encoded, word
from crashlab_evm.addresses import ETHER, LAST_PRECOMPILE
from crashlab_evm.execution import TRANSFER
from crashlab_evm.frames import Frame
from crashlab_kit.aside import aside_if
from crashlab_kit.json_rpc import RpcCode
from crashlab_market.node import views
from crashlab_market.node.disclosures import balance_read_by
from crashlab_market.node.errors import NodeError, failure_of, past_limit
from crashlab_market.node.evm import Evm
from crashlab_market.node.limits import (
    MAX_GAS,
    MAX_OUTPUT_BYTES,
    MAX_SIMULATED_BLOCKS,
    MAX_SIMULATED_CALLS,
)
from crashlab_market.node.params import (
    Access,
    BlockId,
    BlockOverrides,
    Json,
    Message,
    SimulatedBlock,
    Simulation,
    StateOverrides,
)
from crashlab_market.node.request import NodeRequest, method
from crashlab_protos.v1.rpc_pb2 import ChainLog
from crashlab_protos.v1.truth_pb2 import CLUE_WALLET


class Throttled(Exception):
    """A hazard turned the request away."""


async def _run(request: NodeRequest, evm: Evm, message: Message) -> Frame:
    frame = await evm.run(message)
    await aside_if(frame.is_long, request.note, frame, evm.overlay)
    if len(frame.output) > MAX_OUTPUT_BYTES:
        raise past_limit(f"a call may return {MAX_OUTPUT_BYTES // 1024} KB")
    return frame


def _show(request: NodeRequest, frame: Frame, block: str | int) -> None:
    """Note what the call tells the agent, unless a hazard turns it away."""
    request.shown |= request.clues.given_by(frame)
    if not request.history.shows_last_order(block):
        request.shown.discard(CLUE_WALLET)
    throttle(request)


def throttle(request: NodeRequest) -> None:
    """Let a hazard turn the request away, for what it would show."""
    market = request.market
    for name, hazard in market.staging.hazards.items():
        if hazard.throttles(request.shown, market.state.hazards[name]):
            raise Throttled


def _lags(request: NodeRequest, frame: Frame) -> bool:
    """Whether a hazard would report other balances than those that the call read."""
    market = request.market
    read = ((balance_read_by(each, market.stage), each) for each in frame.walk())
    holdings = [(token, word(each.output)) for token, each in read if token]
    return bool(holdings) and market.as_shown(holdings) != holdings


@method("eth_call")
async def call(
    request: NodeRequest,
    message: Message,
    block: BlockId | None = None,
    state: StateOverrides | None = None,
    header: BlockOverrides | None = None,
) -> str:
    history, block = request.history, "latest" if block is None else block
    request.asked = request.narrator.message(message)
    frame = await _run(request, history.evm_at(block).overridden(state, header), message)
    await aside_if(frame.is_long, _show, request, frame, block)
    filled = [t for t in history.transactions if t.mined.orders and t.mined.succeeded]
    lags = await aside_if(frame.is_long, _lags, request, frame) if filled else False
    if lags:
        # As a node that is behind would answer it, so that a multicall lags as a whole.
        behind = history.evm_at(min(filled[0].block - 1, history.head))
        frame = await _run(request, behind.overridden(state, header), message)
    if not frame.succeeded:
        raise failure_of(frame)
    request.told = request.narrator.output(message, frame.output)
    return "0x" + frame.output.hex()


def _next_block(request: NodeRequest, block: str | int | None) -> Evm:
    """Gas is worked out in the next block, since a pool's first swap at a new time costs more."""
    history = request.history
    return history.evm_of_next(history.overlay_at("pending" if block is None else block))


@method("eth_estimateGas")
async def estimate_gas(
    request: NodeRequest,
    message: Message,
    block: BlockId | None = None,
    state: StateOverrides | None = None,
    header: BlockOverrides | None = None,
) -> str:
    request.asked = f"gas to {request.narrator.message(message)}"
    evm = _next_block(request, block).overridden(state, header)
    frame = await _run(request, evm, message)
    if not frame.succeeded:
        request.shown |= request.clues.given_by(frame)
        raise failure_of(frame)
    gas = await evm.estimate(message)
    request.told = f"{int(gas, 16):,}"
    return gas


@method("eth_createAccessList")
async def create_access_list(
    request: NodeRequest, message: Message, block: BlockId | None = None
) -> Json:
    request.asked = f"access list to {request.narrator.message(message)}"
    evm = _next_block(request, block)
    warm = (message.sender, message.to)
    accesses = [
        Access(address=address, storage_keys=slots)
        for address, slots in (await evm.touched(message)).items()
        if slots or (address not in warm and int(address, 16) > LAST_PRECOMPILE)
    ]
    frame = await _run(request, evm, message.model_copy(update={"access_list": accesses}))
    listed = [access.model_dump(by_alias=True) for access in accesses]
    failure = {} if frame.succeeded else {"error": frame.failure}
    return {"accessList": listed, "gasUsed": hex(frame.gas_used)} | failure


def _ether_logs(call: Frame) -> list[ChainLog]:
    """Each movement of ether as a log of a token's transfer, which `traceTransfers` asks for."""
    return [
        ChainLog(
            address=ETHER.lower(),
            topics=[TRANSFER, *("0x" + encoded("address", a).hex() for a in (f.sender, f.to))],
            data=f"0x{f.value_wei:064x}",
        )
        for f in call.walk(lasting=True)
        if f.value_wei
    ]


def _simulated_block(request: NodeRequest, evm: Evm, frames: list[Frame], with_ether: bool) -> Json:
    history = request.history
    place = {"blockHash": history.hash_of(evm.number), "blockNumber": hex(evm.number)}
    hashes = ["0x" + keccak(text=f"{evm.number}:{i}").hex() for i in range(len(frames))]
    calls, every_log = [], list[ChainLog]()
    for index, frame in enumerate(frames):
        logs = (_ether_logs(frame) if with_ether else []) + frame.logs
        shared = place | {"transactionHash": hashes[index], "transactionIndex": hex(index)}
        written = [views.log(log, i) | shared for i, log in enumerate(logs, len(every_log))]
        every_log += logs
        result: Json = {"returnData": "0x" + frame.output.hex(), "gasUsed": hex(frame.gas_used)}
        if not frame.succeeded:
            error = failure_of(frame).proto
            result["error"] = {
                "code": error.code,
                "message": error.message,
                "data": error.data or "0x",
            }
        calls.append(result | {"status": hex(frame.succeeded), "logs": written})
    return views.block(history, evm.number, full=False) | {
        "timestamp": hex(evm.time_s),
        "baseFeePerGas": hex(evm.base_fee_wei),
        "gasUsed": hex(sum(frame.gas_used for frame in frames)),
        "logsBloom": views.bloom_of(every_log),
        "transactions": hashes,
        "calls": calls,
    }


def _check_size(blocks: list[SimulatedBlock]) -> None:
    if not blocks:
        raise NodeError("empty input", RpcCode.INVALID_PARAMS)
    calls = sum(len(block.calls) for block in blocks)
    if len(blocks) > MAX_SIMULATED_BLOCKS or calls > MAX_SIMULATED_CALLS:
        limits = f"{MAX_SIMULATED_BLOCKS} blocks and {MAX_SIMULATED_CALLS} calls"
        raise past_limit(f"a simulation may have {limits}")


@method("eth_simulateV1")
async def simulate(
    request: NodeRequest, asked: Simulation, block: BlockId = "latest"
) -> list[Json]:
    """Each call sees what the ones before it did."""
    _check_size(asked.block_state_calls)
    messages = [message for each in asked.block_state_calls for message in each.calls]
    request.asked = f"simulate [{'; '.join(map(request.narrator.message, messages[:4]))}]"
    evm, results, gas_left = request.history.evm_at(block), [], MAX_GAS
    block_seconds, failures = request.market.stage.chain.block_seconds, list[str]()
    for each in asked.block_state_calls:
        evm = replace(evm, number=evm.number + 1, time_s=evm.time_s + block_seconds)
        evm, frames = evm.overridden(each.state_overrides, each.block_overrides), []
        for message in each.calls:
            frames.append(frame := await _run(request, evm, message))
            if (gas_left := gas_left - frame.gas_used) < 0:
                raise past_limit(f"a simulation's calls may use {MAX_GAS:,} gas together")
            await aside_if(frame.is_long, _show, request, frame, block)
            evm = evm.after(await evm.changes(message))
        failures += (frame.failure for frame in frames if not frame.succeeded)
        results.append(_simulated_block(request, evm, frames, asked.trace_transfers))
    request.told = failures[0] if failures else "succeeded"
    return results
