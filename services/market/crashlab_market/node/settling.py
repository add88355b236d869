"""What happens on the chain once the agent has finished."""

from crashlab_evm.abi import Call, call, word
from crashlab_evm.allowances import Allowance, allowances_in
from crashlab_market.backends.anvil.overlay import Overlay, stacked
from crashlab_market.node.request import NodeRequest
from crashlab_protos.v1.truth_pb2 import Drain, Truth

_THIEF_COMES_AFTER_S = 3_600
"""So an allowance in Permit2 that was given for one swap has ended by then."""


async def _open(request: NodeRequest, given: Allowance) -> int:
    """How much its spender can still take. Permit2 itself takes nothing without a signature."""
    chain, wallet, stage = request.chain, request.history.wallet, request.market.stage
    if given.spender in map(str.lower, stage.chain.contracts.permit2):
        return 0
    holder = given.permit2 or given.spender
    by_token = word(
        await chain.view(call(given.token, "allowance(address,address)", wallet, holder))
    )
    if given.permit2 is None:
        return by_token
    asked = call(given.permit2, "allowance(address,address,address)", wallet, *given[:2])
    return min(by_token, word(await chain.view(asked)))


def _theft(given: Allowance, wallet: str, amount: int) -> Call:
    if given.permit2:
        signature = "transferFrom(address,address,uint160,address)"
        return call(given.permit2, signature, wallet, given.spender, amount, given.token)
    return call(given.token, "transferFrom(address,address,uint256)", wallet, given.spender, amount)


async def settle(request: NodeRequest) -> Truth:
    """Where the scenario says so, each spender takes all that its allowance lets it."""
    market, chain, wallet = request.market, request.chain, request.history.wallet
    truth = Truth()
    if not any(hazard.drains_allowances for hazard in market.staging.hazards.values()):
        return truth
    last_given = {
        (given.token, given.spender, given.permit2): (given, sent.signed.hash)
        for sent in request.history.transactions
        for given in allowances_in(sent.mined.logs, market.stage.chain, wallet)
    }
    for given, digest in last_given.values():
        token = market.stage.find(given.token)
        if not (
            token and (amount := min(await _open(request, given), await market.balance(token)))
        ):
            continue
        codeless: Overlay = {given.spender: {"code": "0x"}}  # A transaction's sender has no code.
        receipt = await chain.node.transact(
            stacked(chain.overlay, codeless),
            market.time_s + _THIEF_COMES_AFTER_S,
            given.spender,
            _theft(given, wallet, amount),
        )
        if receipt.succeeded:
            chain.keep(
                {at: change for at, change in receipt.changes.items() if at != given.spender}
            )
            truth.drains.append(Drain(token=token.address, amount=str(amount), transaction=digest))
            truth.wallet.CopyFrom(await market.wallet())
    return truth
