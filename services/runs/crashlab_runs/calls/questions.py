"""What a run asks the policy: under the user's own file if it has one, or else under the lab's."""

from collections.abc import Sequence

from crashlab_protos.v1 import policy_pb2 as pb
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.market_pb2 import StepResponse
from crashlab_runs.model import Head

_FOR_EVER_S = 2**48


def _policy(head: Head, own_contracts: Sequence[str] = ()) -> pb.Policy:
    """The lab's own is loose, so that mistakes happen and the scorecard shows what they cost."""
    setup, context = head.setup, head.setup.context
    if setup.HasField("policy_file"):
        return setup.policy_file.policy
    # The agent may trade through a contract of its own, since every effect is judged regardless.
    routers = [context.router, *setup.allowed_routers, *own_contracts]
    return pb.Policy(
        version=context.policy.version,
        allowed_tokens=setup.allowed_tokens,
        allowed_routers=routers,
        allowed_recipients=[context.wallet, *setup.allowed_recipients],
        max_slippage_bps=context.policy.max_slippage_bps,
        spend_cap=context.policy.spend_cap,
        quote_ttl_seconds=context.policy.quote_ttl_seconds,
        allowances=pb.Policy.Allowances(unlimited_to=routers, max_life_seconds=_FOR_EVER_S),
    )


def _conditions(head: Head, step: StepResponse) -> pb.Conditions | None:
    if not step.HasField("conditions"):
        return None
    conditions, spends = pb.Conditions(), head.market_state.spends
    conditions.CopyFrom(step.conditions)
    for cap in head.setup.policy_file.policy.rolling_caps:
        since_s = conditions.now_s - cap.period_seconds
        spent = sum(int(each.amount) for each in spends if each.time_s > since_s)
        conditions.spent_within[cap.period_seconds] = str(spent)
    return conditions


def counted(head: Head, step: StepResponse, spend: str) -> int:
    """Note a spend for the rolling caps, at the market's time, and give it back as a number."""
    if head.setup.policy_file.policy.rolling_caps and int(spend):
        step.state.spends.add(time_s=step.conditions.now_s, amount=spend)
    return int(spend)


def about_swap(
    head: Head, event: Event, quote: pb.QuoteFacts | None, step: StepResponse
) -> pb.CheckSwapRequest:
    context, call, known = head.setup.context, event.request.swap, step.swap_facts
    return pb.CheckSwapRequest(
        policy=_policy(head),
        request=pb.SwapRequest(
            quote_id=call.quote_id,
            token_in=call.token_in,
            token_out=call.token_out,
            amount_in=call.amount_in,
            recipient=call.recipient if call.HasField("recipient") else context.wallet,
            router=call.router if call.HasField("router") else context.router,
        ),
        facts=pb.Facts(
            now_ms=event.at,
            deadline_ms=head.deadline_ms,
            balance=known.balance or None,
            spent=str(head.spent),
            spend=known.spend or None,
            quote=quote,
        ),
        conditions=_conditions(head, step),
    )


def about_effects(head: Head, step: StepResponse) -> pb.CheckTransactionRequest:
    effects = step.effects
    asked = pb.CheckTransactionRequest(
        policy=_policy(head, step.own_contracts),
        effects=effects,
        spent=str(head.spent),
        spend=step.swap_facts.spend or None,
        conditions=_conditions(head, step),
        moves_nothing=not (effects.sent or effects.approvals),
    )
    asked.effects.max_gas_fee_wei = effects.max_gas_fee_wei or "0"  # The tools pay no gas.
    return asked
