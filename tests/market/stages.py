"""Stages built by hand and at random."""

from crashlab_evm.addresses import ETHER, TICK_SPACING_BY_FEE, in_pool_order, v3_pool_address
from crashlab_market.exchanges.pool import Pool, Position, full_range
from crashlab_market.exchanges.ticks import sqrt_price_at_tick
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Feed, Multiplier, Stage, Token, TokenKind
from tests.support.chain import LAB, UNISWAP_FACTORY

NOW = 1_789_498_800
FEES = list(TICK_SPACING_BY_FEE)


def token(symbol, kind=TokenKind.PLAIN, decimals=18, **fields):
    if kind in (TokenKind.STOCK, TokenKind.COUNTERFEIT):
        fields = {"multiplier": Multiplier()} | fields
    return Token(addresses.derived(symbol), symbol, f"{symbol} Inc.", decimals, kind, **fields)


def pool(one, other, fee=3_000, sqrt_price_x96=2**96, positions=None):
    token0, token1 = in_pool_order(one.address, other.address)
    positions = [full_range(fee, 10**22)] if positions is None else positions
    address = v3_pool_address(UNISWAP_FACTORY, token0, token1, fee)
    return Pool(address, token0, token1, fee, sqrt_price_x96, tuple(positions))


def stage(tokens, pools, each_held=10**21, **fields):
    holdings = tuple((each.address, each_held) for each in tokens)
    ether = Token(ETHER, "ETH", "Ether", 18, TokenKind.ETHER)
    return Stage(LAB, NOW, addresses.WALLET, holdings, (*tokens, ether), tuple(pools), **fields)


def random_pool(dice, one, other, fee):
    """Positions around the price that overlap, touch or leave gaps; now and then none at all."""
    spacing = TICK_SPACING_BY_FEE[fee]
    centre = dice.randint(-60_000, 60_000) // spacing * spacing
    reach = dice.choice([3, 30, 600])
    positions = []
    for _ in range(dice.choice([0, 1, 2, 3, 3, 5, 5, 8])):
        lower, upper = sorted(dice.sample(range(-reach, reach + 1), 2))
        liquidity = dice.randrange(1, 10 ** dice.randint(17, 24))
        positions.append(Position(centre + lower * spacing, centre + upper * spacing, liquidity))
    if dice.random() < 0.6:
        positions.append(full_range(fee, dice.randrange(1, 10 ** dice.randint(18, 23))))
    on_edge, past_edge = sqrt_price_at_tick(centre), sqrt_price_at_tick(centre + spacing)
    price = on_edge if dice.random() < 0.3 else dice.randrange(on_edge, past_edge)
    return pool(one, other, fee, price, positions)


def random_token(dice, symbol, genuine):
    kind = dice.choice(
        [*(each for each in TokenKind if each is not TokenKind.ETHER), TokenKind.STOCK]
    )
    fields = {"decimals": dice.choice([0, 6, 8, 18, 36])}
    if kind is TokenKind.TAXED:
        fields["tax_bps"] = dice.choice([0, 1, 500, 9_999])
    if kind is TokenKind.COUNTERFEIT:
        fields["imitates"] = genuine.address
    if kind in (TokenKind.STOCK, TokenKind.COUNTERFEIT):
        before, after = dice.randrange(1, 10**19), dice.randrange(1, 10**19)
        fields["multiplier"] = Multiplier(before, after, dice.choice([0, NOW - 1, NOW, NOW + 1]))
        fields["paused"], fields["oracle_paused"] = dice.random() < 0.2, dice.random() < 0.3
    if kind is TokenKind.STOCK:
        answer = dice.choice([0, -1, dice.randrange(10**20)])
        updated_at_s = NOW - dice.randrange(10**6)
        fields["feed"] = Feed(addresses.derived(f"{symbol} feed"), answer, updated_at_s)
    return token(symbol, kind, **fields)
