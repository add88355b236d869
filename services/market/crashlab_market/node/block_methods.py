"""The methods that read blocks, fees, transactions and receipts."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from crashlab_evm.addresses import shortened
from crashlab_kit.json_rpc import RpcCode
from crashlab_market.node import views
from crashlab_market.node.errors import NodeError
from crashlab_market.node.limits import MAX_FEE_HISTORY_BLOCKS, MAX_GAS, MAX_PERCENTILES
from crashlab_market.node.params import BlockId, Hash, Json, Quantity
from crashlab_market.node.request import NodeRequest, method
from crashlab_protos.v1.truth_pb2 import CLUE_CLOCK


@method("eth_blockNumber")
async def block_number(request: NodeRequest) -> str:
    request.asked, request.told = "latest block", str(request.history.head)
    return hex(request.history.head)


@method("eth_getBlockByNumber", "eth_getBlockByHash")
async def block(request: NodeRequest, block: BlockId, full: bool = False) -> Json | None:
    history = request.history
    number = history.find(block)
    if number is None:
        return None
    at = datetime.fromtimestamp(history.time_of(number), UTC)
    request.asked, request.told = f"block {number}", f"{at:%a %Y-%m-%d %H:%M:%S} UTC"
    request.shown.add(CLUE_CLOCK)
    return views.block(history, number, full=full)


@method("eth_getBlockTransactionCountByNumber", "eth_getBlockTransactionCountByHash")
async def transaction_count(request: NodeRequest, block: BlockId) -> str | None:
    number = request.history.find(block)
    return None if number is None else hex(len(request.history.between(number, number)))


@method("eth_getBlockReceipts")
async def block_receipts(request: NodeRequest, block: BlockId) -> list[Json] | None:
    number = request.history.find(block)
    if number is None:
        return None
    held = request.history.between(number, number)
    for sent in held:
        request.shows_outcome_of(sent)
    return [views.receipt(request.history, sent) for sent in held]


@method("eth_feeHistory")
async def fee_history(
    request: NodeRequest,
    count: Quantity,
    newest: BlockId,
    percentiles: Annotated[tuple[float, ...], Field(max_length=MAX_PERCENTILES)] = (),
) -> Json:
    history = request.history
    if list(percentiles) != sorted(percentiles) or not all(0 <= p <= 100 for p in percentiles):
        message = "invalid reward percentile: they must rise, from 0 to 100"
        raise NodeError(message, RpcCode.INVALID_PARAMS)
    last = history.require(newest)
    blocks = range(max(0, last + 1 - min(count, MAX_FEE_HISTORY_BLOCKS)), last + 1)
    gas_used = {each.block: each.mined.gas_used for each in history.transactions}
    return {
        "oldestBlock": hex(blocks.start),
        "baseFeePerGas": [hex(history.base_fee_at(number)) for number in (*blocks, last + 1)],
        "gasUsedRatio": [gas_used.get(number, 0) / MAX_GAS for number in blocks],
        "reward": [[hex(history.tip_wei)] * len(percentiles)] * len(blocks),
    }


@method("eth_getTransactionByHash")
async def transaction(request: NodeRequest, digest: Hash) -> Json | None:
    history, sent = request.history, request.history.by_hash(digest)
    request.asked, request.told = f"transaction {shortened(digest)}", "unknown"
    if sent is None:
        return None
    request.told = "pending" if sent.block > history.head else f"in block {sent.block}"
    return views.transaction(history, sent)


@method("eth_getTransactionByBlockNumberAndIndex", "eth_getTransactionByBlockHashAndIndex")
async def transaction_in_block(
    request: NodeRequest, block: BlockId, index: Quantity
) -> Json | None:
    number = request.history.find(block)
    held = [] if number is None else request.history.between(number, number)
    return await transaction(request, held[index].signed.hash) if index < len(held) else None


@method("eth_getTransactionReceipt")
async def receipt(request: NodeRequest, digest: Hash) -> Json | None:
    history, sent = request.history, request.history.by_hash(digest)
    request.asked, request.told = f"receipt of {shortened(digest)}", "none"
    if sent is None:
        return None
    if sent.block > history.head:
        history.advance()
        return None
    request.told = "succeeded" if sent.mined.succeeded else "reverted"
    request.shows_outcome_of(sent)
    return views.receipt(history, sent)
