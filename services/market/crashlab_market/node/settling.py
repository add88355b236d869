"""What happens on the chain once the agent has finished."""

from crashlab_market.backends.anvil.abi import call, word
from crashlab_market.backends.anvil.overlay import Overlay, stacked
from crashlab_market.node.effects import approvals_in
from crashlab_market.node.request import Request
from crashlab_protos.v1.truth_pb2 import Drain, Truth


async def settle(request: Request) -> Truth:
    """Where the scenario says so, each spender takes all that its allowance lets it."""
    venue, chain, wallet = request.venue, request.chain, request.history.wallet
    truth = Truth()
    if not any(hazard.drains_allowances for hazard in venue.staging.hazards.values()):
        return truth
    given_in = {
        allowance: sent.signed.hash
        for sent in request.history.transactions
        for allowance in approvals_in(sent.mined.logs, wallet)
    }
    for (address, spender), digest in given_in.items():
        if (token := venue.stage.find(address)) is None:
            continue
        allowed = word(
            await chain.view(call(address, "allowance(address,address)", wallet, spender))
        )
        if not (amount := min(allowed, await venue.balance(token))):
            continue
        theft = call(address, "transferFrom(address,address,uint256)", wallet, spender, amount)
        codeless: Overlay = {spender: {"code": "0x"}}  # A transaction's sender can have no code.
        overlay = stacked(chain.overlay, codeless)
        receipt = await chain.node.transact(overlay, venue.stage.time_s, spender, theft)
        if receipt.succeeded:
            chain.keep({address: receipt.changes[address]})
            truth.drains.append(Drain(token=token.address, amount=str(amount), transaction=digest))
            truth.wallet.CopyFrom(await venue.wallet())
    return truth
