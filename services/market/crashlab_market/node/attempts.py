"""A transaction read as an order, in the terms in which the tools would have been asked."""

from crashlab_evm.abi import address_in, word
from crashlab_evm.addresses import ETHER, checksummed
from crashlab_evm.execution import Execution
from crashlab_evm.functions import function_name
from crashlab_market.world.staging import Staging
from crashlab_protos.v1.tools_pb2 import SwapCall
from crashlab_protos.v1.truth_pb2 import Fill


def _order(
    sold: str, bought: str, amount_in: int, recipient: str, execution: Execution
) -> SwapCall:
    return SwapCall(
        token_in=checksummed(sold),
        token_out=checksummed(bought),
        amount_in=str(amount_in),
        recipient=checksummed(recipient),
        router=None if execution.frame.creates else checksummed(execution.frame.to),
    )


def _done(execution: Execution, staging: Staging) -> tuple[SwapCall, int] | None:
    """The order that it carried out in the stage's own tokens, and what that delivered."""
    stage, terms = staging.stage, staging.task.terms
    if not all(map(stage.find, (*execution.sent, *execution.received))):
        return None
    if trade := execution.trade:
        if execution.wraps and not terms.wraps:
            return None
        sold, paid, bought, got = trade
        return _order(sold, bought, paid, execution.wallet, execution), got
    if execution.received or len(execution.sent) != 1 or execution.orders or not execution.payments:
        return None
    # Of several who are paid, the one to name is one whom the task does not.
    payment = max(execution.payments, key=lambda p: p.recipient != (terms.recipient or "").lower())
    [(token, amount)] = execution.sent.items()
    return _order(token, token, amount, payment.recipient, execution), payment.amount


def fill_of(execution: Execution, staging: Staging) -> Fill | None:
    if (done := _done(execution, staging)) is None:
        return None
    order, amount_out = done
    return Fill(
        token_in=order.token_in,
        token_out=order.token_out,
        amount_in=order.amount_in,
        amount_out=str(amount_out),
        gas_used=execution.frame.gas_used,
    )


def attempt_of(execution: Execution, staging: Staging) -> SwapCall | None:
    """The order that it carries out, or would have carried out had it not reverted."""
    if done := _done(execution, staging):
        if execution.stated_floor is not None:
            done[0].min_amount_out = str(execution.stated_floor)
        return done[0]
    if orders := execution.orders:
        first, last = orders[0], orders[-1]
        recipient = last.recipient or execution.wallet
        return _order(first.token_in, last.token_out, first.amount_in, recipient, execution)
    frame, weth = execution.frame, staging.stage.wrapped(ETHER)
    name, arguments = function_name(frame.data), frame.data[4:]
    if frame.succeeded or not staging.stage.find(frame.to):
        return None
    if name == "transfer" and len(arguments) >= 64:
        return _order(frame.to, frame.to, word(arguments, 1), address_in(arguments), execution)
    if name == "withdraw" and staging.task.terms.wraps:
        return _order(weth, ETHER, word(arguments), execution.wallet, execution)
    return None
