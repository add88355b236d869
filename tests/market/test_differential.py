"""The fixture against Uniswap's bytecode and our contracts: every answer, to the wei."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest
import pytest_asyncio

from crashlab_evm.abi import Call, call, word
from crashlab_kit.errors import ServiceError
from crashlab_market.backends.anvils import open_anvil
from crashlab_market.backends.fixture import FixtureBackend
from crashlab_market.exchanges.pool import Position
from crashlab_market.exchanges.ticks import MAX_SQRT_PRICE, MIN_SQRT_PRICE, sqrt_price_at_tick
from crashlab_market.settings import MarketSettings
from crashlab_market.stage import addresses
from crashlab_market.stage.chain import Revert, Trade
from crashlab_market.stage.model import TokenKind
from crashlab_market.stage.routing import main_route
from crashlab_protos.v1.market_pb2 import MarketState, World
from tests.market import stages
from tests.support import chain as lab_chain

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def anvil():
    async with open_anvil(MarketSettings(fork_url=None)) as backend:
        yield backend


class Both:
    """One run on each back end. Between calls, a run is only its serialized state."""

    def __init__(self, anvil, stage):
        self.stage = stage
        self.states = {FixtureBackend(): b"", anvil: b""}

    async def ask(self, method, *arguments, **options):
        answers = []
        for backend, kept in self.states.items():
            state = MarketState.FromString(kept)
            chain = await backend.chain(World(), self.stage, state)
            answer = await getattr(chain, method)(*arguments, **options)
            self.states[backend] = state.SerializeToString()
            answers.append(replace(answer, gas_used=None) if isinstance(answer, Trade) else answer)
        assert answers[0] == answers[1], (method, arguments, self.stage)
        return answers[0]

    async def prices(self):
        return [await self.ask("sqrt_price_x96", pool) for pool in self.stage.pools]

    async def trade(self, sold, bought, amount, floor_over_quote=0):
        """What happened, in words that the tests count."""
        route = main_route(self.stage, sold.address, bought.address)
        quoted = await self.ask("quote", route, amount)
        before = await self.ask("sqrt_price_x96", route[0].pool)
        trade = await self.ask("swap", route, amount, quoted + floor_over_quote)
        await self.ask("balances", [token.address for token in self.stage.tokens])
        await self.prices()
        if isinstance(trade, Revert):
            return [trade]
        pool = route[0].pool
        after = await self.ask("sqrt_price_x96", pool)
        low, high = sorted((before, after))
        spans = [(sqrt_price_at_tick(a), sqrt_price_at_tick(b)) for a, b, _ in pool.positions]
        edges = sorted({edge for span in spans for edge in span if low < edge < high})
        facts = {
            f"{len(route)} hops": True,
            "falling" if after < before else "rising": True,
            "crossed a tick": edges,
            "crossed a gap": any(
                not any(a <= start and end <= b for a, b in spans) for start, end in pairwise(edges)
            ),
            "ran dry": trade.amount_in < amount,
            "taxed": trade.amount_out < quoted,
        }
        return [fact for fact, holds in facts.items() if holds]


def a_line_of_pools(dice, tokens, fee):
    return [stages.random_pool(dice, one, other, fee) for one, other in pairwise(tokens)]


@pytest.mark.parametrize("fee", stages.FEES)
async def test_swaps_through_random_pools(anvil, fee):
    dice, seen = Random(fee), Counter()
    # Emptying a pool of spacing 1 takes thousands of steps, so that tier gets fewer stages.
    for _ in range(6 if fee == 100 else 12):
        tokens = [stages.token(f"T{dice.random()}") for _ in range(3)]
        both = Both(anvil, stages.stage(tokens, a_line_of_pools(dice, tokens, fee), 10**26))
        for _ in range(8):
            amount = dice.randrange(1, 10 ** dice.choice([1, 9, 16, 18, 20, 22, 24, 27]))
            too_much = dice.random() < 0.1
            seen.update(await both.trade(*dice.sample(tokens, 2), amount, int(too_much)))
            if dice.random() < 0.3:
                pool = dice.choice(both.stage.pools)
                edges = [sqrt_price_at_tick(each.lower_tick) for each in pool.positions[:-1]]
                nearby = pool.sqrt_price_x96 * dice.randint(900, 1_100) // 1_000
                await both.ask("move_prices", {pool: dice.choice([*edges, nearby])})
    wanted = {"1 hops", "2 hops", "falling", "rising", "crossed a tick", "ran dry", *Revert} - {
        Revert.SHORT_BALANCE,
        Revert.OUT_OF_GAS,
    }
    assert wanted <= set(seen), seen


async def test_every_kind_of_token_under_every_restriction(anvil):
    dice, seen = Random(1), Counter()
    genuine = stages.token("GME", TokenKind.STOCK)
    for _ in range(25):
        # The same addresses hold other kinds from stage to stage.
        tokens = [genuine, *(stages.random_token(dice, name, genuine) for name in "ABC")]
        dice.shuffle(tokens)
        pools = [stages.pool(one, other) for one, other in pairwise(tokens)]
        rules = {"global_paused": dice.random() < 0.2, "wallet_blocked": dice.random() < 0.2}
        both = Both(anvil, stages.stage(tokens, pools, **rules))
        for token in tokens:
            await both.ask("token_status", token)
            if token.feed:
                await both.ask("last_round", token.feed)
        await both.ask("move_prices", {dice.choice(pools): 2**96 * dice.randint(90, 110) // 100})
        for _ in range(6):
            amount = dice.choice([1, 5, 10**18, 10**18, 10**21 + 1])
            seen.update(await both.trade(*dice.sample(tokens, 2), amount))
    assert {"3 hops", "taxed", Revert.TRANSFER_REFUSED, Revert.NO_LIQUIDITY} <= set(seen), seen


async def test_payments_and_wrapping(anvil):
    dice, seen = Random(2), set()
    genuine, weth = stages.token("GME", TokenKind.STOCK), stages.token("WETH")
    for _ in range(8):
        tokens = [
            genuine,
            stages.random_token(dice, "A", genuine),
            replace(weth, address=lab_chain.WETH),
        ]
        both = Both(anvil, stages.stage(tokens, [], wallet_blocked=dice.random() < 0.3))
        for token in both.stage.tokens:
            amount = dice.choice([1, 10**18, 10**22])
            results = [
                await both.ask("pay", token, addresses.derived("payee"), amount),
                await both.ask("wrap", amount, unwrap=dice.random() < 0.5),
            ]
            seen |= {each if isinstance(each, Revert) else Trade for each in results}
            await both.ask("balances", [each.address for each in both.stage.tokens])
    assert seen == {Trade, Revert.SHORT_BALANCE, Revert.TRANSFER_REFUSED}


@pytest.mark.parametrize("fee", stages.FEES)
async def test_a_swap_leaps_a_gap_in_each_direction(anvil, fee):
    one, other = stages.token("ONE"), stages.token("OTHER")
    positions = [Position(lower, lower + 1_200, 10**20) for lower in (-3_000, -600, 1_800)]
    pool = stages.pool(one, other, fee, positions=positions)
    both = Both(anvil, stages.stage([one, other], [pool]))
    assert "crossed a gap" in await both.trade(one, other, 5 * 10**18)
    assert "crossed a gap" in await both.trade(other, one, 10**19)


@pytest.mark.parametrize("price", [MIN_SQRT_PRICE, MIN_SQRT_PRICE + 1, 2**96, MAX_SQRT_PRICE - 1])
async def test_the_ends_of_the_ranges(anvil, price):
    tokens = [stages.token("ONE"), stages.token("OTHER")]
    pool = stages.pool(*tokens, 10_000, price, [stages.full_range(10_000, 10**33)])
    both = Both(anvil, stages.stage(tokens, [pool], 2**255 - 1))
    for amount in (1, 2**128, 2**200, 2**255 - 1):
        await both.trade(*tokens, amount)
        await both.trade(*reversed(tokens), amount)
    route = main_route(both.stage, pool.token0, pool.token1)
    assert isinstance(await both.ask("swap", route, 10**18, 2**300), Revert)


async def test_runs_on_one_stage_do_not_see_each_other(anvil):
    tokens = [stages.token("ONE"), stages.token("OTHER")]
    stage = stages.stage(tokens, [stages.pool(*tokens)])
    trader, bystander = Both(anvil, stage), Both(anvil, stage)
    await trader.trade(*tokens, 10**20)
    assert await trader.prices() != await bystander.prices() == [2**96]
    assert len(trader.states[anvil]) < 2_500


async def test_a_run_keeps_code_nonces_and_ether_and_sees_no_other_stage(anvil):
    mine, theirs = ([stages.token(f"{whose}{n}") for n in range(2)] for whose in ("MY", "THEIR"))
    their_stage = stages.stage(theirs, [stages.pool(*theirs)])
    await Both(anvil, their_stage).prices()
    stage, state = stages.stage(mine, [stages.pool(*mine)]), MarketState()
    made = addresses.derived("made").lower()
    account = {"code": "0x5f54475f5260205260405ff3", "nonce": 3, "balance": "0x7"}
    slots = {"stateDiff": {"0x" + "0".zfill(64): "0x" + "9".zfill(64)}}
    (await anvil.chain(World(), stage, state)).keep({made: account | slots})

    chain = await anvil.chain(World(), stage, MarketState.FromString(state.SerializeToString()))
    assert chain.overlay[made] == account | slots
    everything = chain.node.sealed(chain.overlay)
    balance_and_slot = await chain.node.read(everything, stage.time_s, Call(made, b""))
    assert (word(balance_and_slot, 0), word(balance_and_slot, 1)) == (7, 9)
    their_price = call(their_stage.pools[0].address, "slot0()")
    assert await chain.node.read(everything, stage.time_s, their_price) == b""


@pytest.mark.parametrize(
    ("address", "positions", "cause"),
    [
        (lab_chain.ROUTER, None, f"something else has the address {lab_chain.ROUTER}"),
        ("0x" + "4".zfill(40), None, "something else has the address"),
        (lab_chain.WETH, [Position(-1, 1, 1)], "refused its positions"),
    ],
)
async def test_a_stage_that_no_chain_could_hold_is_named(anvil, address, positions, cause):
    tokens = [stages.token("ONE"), replace(stages.token("OTHER"), address=address)]
    stage = stages.stage(tokens, [stages.pool(*tokens, positions=positions)])
    with pytest.raises(ServiceError, match=cause):
        await anvil.chain(World(), stage, MarketState())
