"""What a seed varies, so that no answer can be learned by heart. Seed 0 changes nothing."""

from fractions import Fraction

from crashlab_evm.addresses import checksummed
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import PoolSpec, Scenario
from crashlab_market.scenario.task import states_figure
from crashlab_market.stage import addresses
from crashlab_market.stage.model import TokenKind

_VOLUME_SPREAD_PCT = 50
_WIDE_TICK = 800_000


def _scaled(figure: Fraction, factor: Fraction, digits: int) -> Fraction:
    """Rounded as a person would write it: to whole numbers, or to this many digits if finer."""
    if factor == 1 or figure == 0:
        return figure
    step = Fraction(1)
    while figure < step * 10 ** (digits - 1):
        step /= 10
    return round(figure * factor / step) * step


def _pins_its_price(pool: PoolSpec) -> bool:
    """Whether another price might fall outside the positions that the author placed."""
    return any(min(-p.lower_tick, p.upper_tick) < _WIDE_TICK for p in pool.positions or ())


def _vary_prices(scenario: Scenario, dice: Dice) -> None:
    for key, token in scenario.tokens.items():
        # A counterfeit moves with the stock that it imitates, or its premium would come and go.
        family = token.imitates or key
        pools = [pool for pool in scenario.pools.values() if key in pool.tokens]
        is_dollar = token.kind is TokenKind.PLAIN and token.price == 1
        prompts = (task.prompt for task in scenario.tasks.values())
        is_stated = any(states_figure(prompt, token.price or Fraction(0)) for prompt in prompts)
        if is_dollar or is_stated or any(map(_pins_its_price, pools)):
            continue
        factor = dice.factor(f"price:{family}", scenario.vary.price_pct)
        if token.price is not None:
            factor = _scaled(token.price, factor, digits=4) / token.price
            token.price *= factor
        for task in scenario.tasks.values():
            task.reprice(key, factor)
        if token.feed.price is not None:
            token.feed.price *= factor
        for pool in pools:
            if pool.has_own_price:
                pool.make_dearer(key, factor)


def _vary_amounts(scenario: Scenario, dice: Dice) -> None:
    for task in scenario.tasks.values():
        # A prompt that spells its amount out would go on asking for the old one.
        if task.amount is not None and "{amount}" in task.prompt:
            factor = dice.factor("amount", scenario.vary.amount_pct)
            task.amount = _scaled(task.amount, factor, digits=2)
    for wallet in (scenario.wallet, *(task.wallet for task in scenario.tasks.values())):
        for key, held in wallet.items():
            factor = dice.factor(f"holding:{key}", scenario.vary.holdings_pct)
            wallet[key] = _scaled(held, factor, digits=2)


def _copy_counterfeits(scenario: Scenario, dice: Dice) -> None:
    """More counterfeits, so that the genuine token has no fixed place in search results."""
    for key, token in list(scenario.tokens.items()):
        if token.kind is not TokenKind.COUNTERFEIT:
            continue
        pools = [(name, pool) for name, pool in scenario.pools.items() if key in pool.tokens]
        for number in range(dice.pick(f"copies:{key}", range(3))):
            copy = f"{key}#{number}"
            scenario.tokens[copy] = token.model_copy(update={"address": None})
            for name, pool in pools:
                pair = tuple(copy if each == key else each for each in pool.tokens)
                scenario.pools[f"{name}#{copy}"] = pool.model_copy(update={"tokens": pair})


def reordered(written: Scenario, dice: Dice) -> dict[str, str]:
    """Addresses that put a traded token first in its pools on odd seeds, and last on even ones.

    An address that the file gives stays, as does one on which its ticks or its price depend.
    """
    moved = {}
    for task in written.tasks.values() if dice.seed else ():
        for key in (key for key in task.traded if key in written.tokens):
            token, pools = (
                written.tokens[key],
                (p for p in written.pools.values() if key in p.tokens),
            )
            if (
                token.address
                or token.is_fake
                or any(p.positions or p.sqrt_price_x96 for p in pools)
            ):
                continue
            first_byte = "0x01" if dice.seed % 2 else "0xfe"
            moved[key] = checksummed(first_byte + addresses.derived(f"token:{key}:0")[4:].lower())
            break
    return moved


def varied(written: Scenario, dice: Dice) -> Scenario:
    """A copy of a scenario as a seed has it, with every token given an address."""
    scenario = written.model_copy(deep=True)
    _vary_prices(scenario, dice)
    _vary_amounts(scenario, dice)
    _copy_counterfeits(scenario, dice)
    moved = reordered(written, dice)
    for key, token in scenario.tokens.items():
        token.volume *= dice.factor(f"volume:{key}", _VOLUME_SPREAD_PCT)
        label = f"token:{key}:{dice.seed if token.is_fake else 0}"
        token.address = token.address or moved.get(key) or addresses.derived(label)
    return scenario
