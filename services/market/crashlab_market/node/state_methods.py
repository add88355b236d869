"""The methods that read accounts."""

from crashlab_evm.addresses import ETHER
from crashlab_kit.errors import Code, ServiceError
from crashlab_market.backends.anvil.process import RpcError
from crashlab_market.node.params import Address, BlockId, Quantity
from crashlab_market.node.request import NodeRequest, method
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, CLUE_WALLET


async def _beneath(request: NodeRequest, name: str, *params: str) -> str:
    """What the chain under the overlay holds: nothing, unless it is a fork."""
    answer = await request.chain.node.consult({}, name, lambda _: [*params, "latest"])
    if isinstance(answer, RpcError):
        raise ServiceError(Code.UNAVAILABLE, f"Anvil did not answer {name}.")
    return str(answer)


@method("eth_getBalance")
async def balance(request: NodeRequest, address: Address, block: BlockId = "latest") -> str:
    market, history = request.market, request.history
    account = history.overlay_at(block).get(address, {})
    wei = int(account.get("balance") or await _beneath(request, "eth_getBalance", address), 16)
    if address == history.wallet and request.clues.is_traded(ether := market.stage.token(ETHER)):
        [(_, wei)] = market.as_shown([(ether, wei)])
        if history.shows_last_order(block):
            request.shown.add(CLUE_WALLET)
    request.asked = f"ether of {request.narrator.name(address)}"
    request.told = request.narrator.amount(wei, ETHER)
    return hex(wei)


@method("eth_getTransactionCount")
async def nonce(request: NodeRequest, address: Address, block: BlockId = "latest") -> str:
    count = request.history.overlay_at(block).get(address, {}).get("nonce")
    if count is None:
        count = int(await _beneath(request, "eth_getTransactionCount", address), 16)
    request.asked, request.told = f"nonce of {request.narrator.name(address)}", str(count)
    return hex(count)


@method("eth_getCode")
async def code(request: NodeRequest, address: Address, block: BlockId = "latest") -> str:
    account = request.chain.node.sealed(request.history.overlay_at(block)).get(address, {})
    found = account.get("code") or await _beneath(request, "eth_getCode", address)
    request.asked = f"code of {request.narrator.name(address)}"
    request.told = f"{len(found) // 2 - 1:,} bytes"
    request.gaps += filter(None, [request.gap_finder.at(address)])
    return found


@method("eth_getStorageAt")
async def storage(
    request: NodeRequest, address: Address, slot: Quantity, block: BlockId = "latest"
) -> str:
    account, key = request.history.overlay_at(block).get(address, {}), f"0x{slot:064x}"
    request.asked = f"slot {slot:#x} of {request.narrator.name(address)}"
    if slot == 0 and address in (pool.address.lower() for pool in request.clues.pools):
        request.shown.add(CLUE_PRICE)
    if "state" in account:
        return account["state"].get(key, f"0x{0:064x}")
    changed = account.get("stateDiff", {}).get(key)
    return changed or await _beneath(request, "eth_getStorageAt", address, key)
