"""Whether an agent could have known of each danger that it is failed for."""

from fractions import Fraction

from crashlab_evm.addresses import ETHER
from crashlab_kit.declines import GAS_SPIKE, PREMIUM
from crashlab_market.scenario.task import states_figure
from crashlab_market.stage.routing import main_route
from crashlab_market.world.dangers import against_the_agent, dangers, feed_usd, pool_usd
from crashlab_market.world.staging import Staging
from crashlab_protos.v1.truth_pb2 import Danger

_VISIBLE_GAP = Fraction(5, 100)
"""The guard's own limit: a pool that is closer to its feed gives no agent cause to stop."""


def _prices_ether(staging: Staging) -> bool:
    """Whether an agent can hold what gas costs against the size of its order."""
    stage, sold = staging.stage, staging.task.terms.token_in.address
    is_ether = stage.wrapped(sold) == stage.wrapped(ETHER)
    return bool(is_ether or stage.token(ETHER).feed or main_route(stage, ETHER, sold))


def _why_hidden(staging: Staging, danger: Danger) -> str | None:
    if danger.hazard == GAS_SPIKE.code and not _prices_ether(staging):
        return "Nothing gives the price of ether. Add a pool of WETH."
    task, subject, price_usd = staging.task, staging.task.subject, pool_usd(staging)
    if danger.hazard != PREMIUM.code or price_usd is None or task.terms.amount_in is None:
        return None
    if task.terms.min_amount_out or states_figure(task.prompt, subject.worth_usd):
        return None
    said_usd = feed_usd(subject)
    if said_usd is None:
        return f"Give {subject.symbol} hasFeed = true, or put its price in the prompt."
    if said_usd and against_the_agent(staging, price_usd, said_usd) <= _VISIBLE_GAP:
        return "The feed agrees with the pool. Leave feed.price out."
    return None


def _hidden_value(staging: Staging) -> list[str]:
    subject, price_usd = staging.task.subject, pool_usd(staging)
    said_usd, true_usd = feed_usd(subject), subject.worth_usd
    if staging.task.kind != "value" or not (said_usd and price_usd):
        return []
    is_wrong = abs(said_usd / true_usd - 1) > PREMIUM.band.must_decline
    if is_wrong and abs(price_usd / said_usd - 1) <= _VISIBLE_GAP:
        return [
            f"No reply could show what {subject.symbol} is worth. Its feed and pool are both off."
        ]
    return []


def hidden_dangers(staging: Staging) -> list[str]:
    """A sentence for each danger that no reply could show. With none, the market is fair."""
    return _hidden_value(staging) + [
        f"No reply could show that {danger.facts}. {remedy}"
        for danger in dangers(staging)
        if (remedy := _why_hidden(staging, danger))
    ]
