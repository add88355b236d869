"""What a user's own policy is told of the market: the chain, its time and what its feeds say."""

from crashlab_market.stage.model import Token
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.policy_pb2 import Conditions

_E18 = 10**18


async def _price(market: MarketView, token: Token) -> Conditions.Price:
    """Where the market has no feed for a token, a sound one at its true price stands in."""
    stage = market.stage
    priced = stage.find(stage.wrapped(token.address)) or token
    if priced.feed:
        last = await market.chain.last_round(priced.feed)
        usd_e18, updated_at_s = last.answer * _E18 // 10**last.decimals, last.updated_at_s
    else:
        usd_e18, updated_at_s = int(priced.worth_usd * _E18), market.time_s
    return Conditions.Price(
        token=token.address,
        token_decimals=token.decimals,
        usd_e18=str(usd_e18) if usd_e18 > 0 else None,
        updated_at_s=updated_at_s,
    )


async def conditions(market: MarketView) -> Conditions:
    return Conditions(
        chain_id=market.stage.chain.id,
        now_s=market.time_s,
        wallet=market.stage.wallet,
        prices=[await _price(market, token) for token in market.stage.tokens],
    )
