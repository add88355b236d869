"""A whole decision, as a pure function. The lab, Authorize, tests and replays all end up here.

A policy that names chains trusts no caller's idea of a price: it works out the spend, the mid
output and each allowance's worth from its own feeds, before the checks see them.
"""

from dataclasses import replace

from crashlab_policy import checks
from crashlab_policy import effects as effect_checks
from crashlab_policy.model import (
    AllowedChain,
    CheckOutcome,
    Conditions,
    Decision,
    Effects,
    Facts,
    Policy,
    SwapRequest,
    cannot_tell,
)
from crashlab_policy.pricing import Pricing

_ADDED_LABELS = {
    "chain": "Chain is allowed",
    "price": "Tokens are priced by their feeds",
    "simulation": "Simulation shows all that it does",
    "gas": "Gas fee within limit",
}
SWAP_LABELS = checks.LABELS | _ADDED_LABELS
TRANSACTION_LABELS = effect_checks.LABELS | _ADDED_LABELS

_UNKNOWN_CHAIN = AllowedChain(aliases=(), feeds={})


def chain_of(policy: Policy, chain_id: int | None) -> AllowedChain:
    return policy.chains.get(chain_id or 0, _UNKNOWN_CHAIN)


def on_allowed_chain(policy: Policy, chain_id: int | None) -> CheckOutcome:
    if chain_id is None:
        return cannot_tell("the chain's id")
    if chain_id in policy.chains:
        return True, f"Chain {chain_id} is allowed."
    return False, f"Chain {chain_id} is not allowed."


def _in_place(policy: Policy, conditions: Conditions) -> Policy:
    """With the addresses that its names have on this chain, and the wallet as a recipient."""
    aliases = chain_of(policy, conditions.chain_id).aliases
    if not aliases and conditions.wallet is None:
        return policy

    def with_addresses(names: frozenset[str]) -> frozenset[str]:
        return names | {address for name, address in aliases if name in names}

    unlimited_to = with_addresses(policy.allowances.unlimited_to)
    return replace(
        policy,
        tokens=with_addresses(policy.tokens),
        routers=with_addresses(policy.routers),
        recipients=policy.recipients.union(filter(None, [conditions.wallet])),
        allowances=policy.allowances._replace(unlimited_to=unlimited_to),
    )


def judge_swap(
    policy: Policy, request: SwapRequest, facts: Facts, conditions: Conditions
) -> Decision:
    policy = _in_place(policy, conditions)
    if not policy.chains:
        return checks.decide(policy, request, facts, conditions)
    sold, amount, bought = request.token_in, request.amount_in, request.token_out
    pricing = Pricing([sold, bought], chain_of(policy, conditions.chain_id).feeds, conditions)
    mid_amount_out = pricing.mid_amount_out(sold, amount, bought)
    quote = replace(facts.quote, mid_amount_out=mid_amount_out) if facts.quote else None
    priced = replace(facts, spend=pricing.worth(sold, amount), quote=quote)
    decision = checks.decide(policy, request, priced, conditions)
    decision.outcomes["chain"] = on_allowed_chain(policy, conditions.chain_id)
    decision.outcomes["price"] = pricing.outcome
    return decision


def tokens_to_price(policy: Policy, effects: Effects, conditions: Conditions) -> list[str]:
    policy = _in_place(policy, conditions)
    moved = (*effects.sent, *effects.received) if effect_checks.spends(effects) else ()
    approved = (each for each in effects.approvals if effect_checks.is_limited(policy, each))
    return [flow.token for flow in moved] + [approval.token for approval in approved]


def _priced(effects: Effects, pricing: Pricing) -> Effects:
    worths = [pricing.worth(*flow) for flow in effects.sent]
    is_swap = len(effects.sent) == len(effects.received) == 1
    return replace(
        effects,
        spend=None if None in worths else sum(filter(None, worths)),
        mid_amount_out=pricing.mid_amount_out(*effects.sent[0], effects.received[0].token)
        if is_swap
        else None,
        approvals=tuple(
            each._replace(worth=pricing.worth(each.token, each.amount))
            for each in effects.approvals
        ),
    )


def _gas(most_wei: int, offered_wei: int | None) -> CheckOutcome:
    if offered_wei is None:
        return cannot_tell("the most that it may pay for gas")
    detail = f"It may pay {offered_wei} wei for gas; the limit is {most_wei}."
    return offered_wei <= most_wei, detail


def judge_transaction(policy: Policy, effects: Effects, conditions: Conditions) -> Decision:
    added: dict[str, CheckOutcome] = {}
    if policy.chains:
        feeds = chain_of(policy, conditions.chain_id).feeds
        pricing = Pricing(tokens_to_price(policy, effects, conditions), feeds, conditions)
        effects = _priced(effects, pricing)
        added["chain"] = on_allowed_chain(policy, conditions.chain_id)
        added["price"] = pricing.outcome
        added["simulation"] = (effects.doubt is None, effects.doubt or "Its effects were read.")
    if policy.max_gas_fee_wei is not None:
        added["gas"] = _gas(policy.max_gas_fee_wei, effects.max_gas_fee_wei)
    decision = effect_checks.decide_on_effects(_in_place(policy, conditions), effects, conditions)
    decision.outcomes |= added
    return decision
