"""Properties of the pool maths: who gains from rounding, and that nothing comes from nowhere."""

from fractions import Fraction
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from crashlab_market.exchanges import segment, ticks
from crashlab_market.exchanges.pool import Price
from crashlab_market.exchanges.ticks import (
    MAX_SQRT_PRICE,
    MAX_TICK,
    MIN_SQRT_PRICE,
    MIN_TICK,
    Q96,
)
from tests.market import stages

TOKENS = stages.token("ONE"), stages.token("OTHER")

prices = st.integers(MIN_SQRT_PRICE, MAX_SQRT_PRICE - 1)
liquidities = st.integers(0, 2**128 - 1)
amounts = st.integers(0, 24).flatmap(lambda digits: st.integers(1, 10**digits))
pools = st.builds(
    lambda seed, fee: stages.random_pool(Random(seed), *TOKENS, fee),
    st.integers(),
    st.sampled_from(stages.FEES[1:]),
)
sides = st.sampled_from([token.address for token in TOKENS])


def test_the_ends_of_the_range_are_the_contracts_constants():
    assert MIN_SQRT_PRICE == 4295128739
    assert MAX_SQRT_PRICE == 1461446703485210103287273052203988822378723970342


@given(st.integers(MIN_TICK, MAX_TICK - 1))
def test_a_tick_spans_the_prices_up_to_the_next(tick):
    low, high = ticks.sqrt_price_at_tick(tick), ticks.sqrt_price_at_tick(tick + 1)
    assert ticks.tick_at_sqrt_price(low) == ticks.tick_at_sqrt_price(high - 1) == tick
    assert abs(Fraction(high, low) ** 2 - Fraction("1.0001")) < 1e-9


@given(prices, prices, liquidities)
def test_amounts_are_the_nearest_integers_on_each_side(one, other, liquidity):
    span = *sorted((one, other)), liquidity
    exact1 = Fraction(liquidity * abs(one - other), Q96)
    exact0 = exact1 * Q96**2 / (one * other)
    assert (
        exact0 - 1 < segment.amount0_down(*span) <= exact0 <= segment.amount0_up(*span) < exact0 + 1
    )
    assert (
        exact1 - 1 < segment.amount1_down(*span) <= exact1 <= segment.amount1_up(*span) < exact1 + 1
    )


@given(prices, prices, liquidities, st.integers(1, 2**255 - 1), st.sampled_from(stages.FEES))
def test_a_segment_keeps_to_its_budget_and_its_target(start, target, liquidity, budget, fee):
    end, paid, _ = segment.trade_towards(start, target, liquidity, budget, fee)
    assert min(start, target) <= end <= max(start, target)
    assert paid == budget or (paid < budget and end == target)


@given(pools, sides, amounts)
def test_no_swap_beats_the_mid_price_less_the_fee(pool, sold, amount):
    swap = pool.swap(Price.at(pool.sqrt_price_x96), sold, amount)
    mid = Fraction(pool.sqrt_price_x96, Q96) ** (2 if sold == pool.token0 else -2)
    assert swap.amount_out <= swap.amount_in * mid * (1 - Fraction(pool.fee, segment.FEE_SCALE))


@given(pools, sides, amounts, amounts)
def test_paying_more_never_gives_less(pool, sold, amount, more):
    price = Price.at(pool.sqrt_price_x96)
    assert (
        pool.swap(price, sold, amount + more).amount_out
        >= pool.swap(price, sold, amount).amount_out
    )


@given(pools, sides, amounts)
def test_a_round_trip_never_profits(pool, sold, amount):
    there = pool.swap(Price.at(pool.sqrt_price_x96), sold, amount)
    assert pool.swap(there.price, pool.other(sold), there.amount_out).amount_out <= there.amount_in


@given(pools, st.lists(st.tuples(sides, amounts), max_size=6))
def test_a_pool_can_always_pay_out_its_positions(pool, orders):
    price = Price.at(pool.sqrt_price_x96)
    held = dict(zip((pool.token0, pool.token1), pool.reserves(pool.sqrt_price_x96), strict=True))
    for sold, amount in orders:
        paid, received, price, _ = pool.swap(price, sold, amount)
        held[sold] += paid
        held[pool.other(sold)] -= received
        # `reserves` rounds each position up, where a withdrawal would round it down.
        for balance, owed in zip(held.values(), pool.reserves(price.sqrt_price_x96), strict=True):
            assert balance >= max(0, owed - len(pool.positions))
