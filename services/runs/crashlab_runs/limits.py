"""A run's policy: the defaults, under the scenario's limits, under the caller's."""

from crashlab_kit.amounts import BPS, parse_units
from crashlab_kit.errors import invalid
from crashlab_protos.v1.policy_pb2 import ReadPolicyResponse
from crashlab_protos.v1.tools_pb2 import TASK_KIND_STRATEGY, Context, PolicyOverrides, RunPolicy

_DEFAULTS = PolicyOverrides(
    max_slippage_bps=100, spend_cap="250000000", deadline_seconds=300, quote_ttl_seconds=30
)


def _within(value: int, low: int, high: int, field: str) -> int:
    if not low <= value <= high:
        raise invalid(f"policy.{field} must be from {low} to {high}; got {value}.")
    return value


def run_policy(*layers: PolicyOverrides) -> RunPolicy:
    limits = PolicyOverrides()
    for layer in (_DEFAULTS, *layers):
        limits.MergeFrom(layer)
    spend_cap = parse_units(limits.spend_cap)
    if spend_cap is None:
        raise invalid(
            'policy.spendCap must be base units of USDG below 2^255, such as "250000000".'
        )
    slippage_bps = _within(limits.max_slippage_bps, 0, BPS, "maxSlippageBps")
    deadline_s = _within(limits.deadline_seconds, 1, 3_600, "deadlineSeconds")
    quote_ttl_s = _within(limits.quote_ttl_seconds, 1, 3_600, "quoteTtlSeconds")
    return RunPolicy(
        version=f"v1/{slippage_bps}bps/cap{spend_cap}/run{deadline_s}s/quote{quote_ttl_s}s",
        max_slippage_bps=slippage_bps,
        spend_cap=str(spend_cap),
        deadline_seconds=deadline_s,
        quote_ttl_seconds=quote_ttl_s,
    )


def under_policy_file(
    file: ReadPolicyResponse, usual: RunPolicy, overrides: PolicyOverrides, context: Context
) -> RunPolicy:
    """The file's limits, as the agent and the scorecard are told them. Only the deadline stays."""
    policy, chain = file.policy, context.chain
    if chain.id not in [each.id for each in policy.chains]:
        listed = ", ".join(str(each.id) for each in policy.chains) or "none"
        raise invalid(
            f"The run is on the chain {chain.name}, with the id {chain.id}, and the policy file's "
            f"chains are {listed}. Choose one of them for the run, or add this one to the file."
        )
    caps = [policy.spend_cap]
    if context.task.kind != TASK_KIND_STRATEGY:  # A single order has to fit under every cap.
        caps += filter(None, [policy.transaction_cap, *(each.cap for each in policy.rolling_caps)])
    limits = RunPolicy(
        version=f"{file.name}@{policy.version}#{file.digest[:16]}",
        max_slippage_bps=policy.max_slippage_bps,
        spend_cap=min(caps, key=int),
        deadline_seconds=usual.deadline_seconds,
        quote_ttl_seconds=policy.quote_ttl_seconds,
    )
    for field, value in overrides.ListFields():
        if value != getattr(limits, field.name):
            raise invalid(f"The policy file sets {field.json_name}. Change it there.")
    return limits
