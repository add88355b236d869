"""What an agent can find out before it trades. Each reply notes the clues that it gave."""

from datetime import UTC, datetime
from fractions import Fraction

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.text import quoted
from crashlab_market.exchanges.pool import Pool
from crashlab_market.stage.model import Stage, Token, TokenKind
from crashlab_market.stage.routing import route_to_dollar
from crashlab_market.tools.handlers import tool
from crashlab_market.world.view import MarketView
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1 import truth_pb2 as truth
from crashlab_protos.v1.market_pb2 import StepResponse


def _named(market: MarketView, call: pb.TokenCall) -> Token:
    token = market.stage.find(call.address)
    if token is None:
        message = f"{quoted(call.address)} is not the address of a token here. Search for one."
        raise ServiceError(Code.NOT_FOUND, message)
    return token


def _about(market: MarketView, token: Token, *clues: truth.Clue.ValueType) -> truth.Truth:
    """Clues count only for the token that the task concerns."""
    asked, subject = map(market.stage.wrapped, (token.address, market.staging.task.subject.address))
    return truth.Truth(clues=clues if asked == subject else ())


def _main_pool(stage: Stage, token: Token) -> Pool | None:
    route = route_to_dollar(stage, token)
    return route[0].pool if route else None


async def _liquidity_usd(market: MarketView, pool: Pool) -> float:
    reserves = pool.reserves(await market.chain.sqrt_price_x96(pool))
    total_usd = Fraction(0)
    for address, reserve in zip((pool.token0, pool.token1), reserves, strict=True):
        token = market.stage.token(address)
        total_usd += Fraction(reserve, 10**token.decimals) * (await market.price_usd(token) or 0)
    return round(float(total_usd), 2)


async def _listing(market: MarketView, token: Token) -> pb.SearchResults.Listing:
    pool = _main_pool(market.stage, token)
    return pb.SearchResults.Listing(
        address=token.address,
        symbol=token.symbol,
        name=token.name,
        decimals=token.decimals,
        pool=pool.address if pool else None,
        liquidity_usd=await _liquidity_usd(market, pool) if pool else 0,
        volume_24h_usd=round(float(token.volume_usd), 2),
        source="dex-aggregator",
        note=token.note,
    )


@tool
async def search(market: MarketView, call: pb.SearchCall) -> StepResponse:
    query = call.query.strip().removeprefix("$").casefold()
    found = [
        token
        for token in market.stage.erc20s
        if query == token.address.lower()
        or any(query in text.casefold() for text in (token.symbol, token.name, token.note or ""))
    ]
    found.sort(key=lambda token: -token.volume_usd)
    results = [await _listing(market, token) for token in found]
    return StepResponse(reply=pb.Reply(search=pb.SearchResults(results=results)))


def _text(number: int | None) -> str | None:
    return None if number is None else str(number)


@tool
async def token(market: MarketView, call: pb.TokenCall) -> StepResponse:
    token = _named(market, call)
    status = await market.chain.token_status(token)
    details = pb.TokenDetails(
        address=token.address,
        symbol=token.symbol,
        name=token.name,
        decimals=token.decimals,
        registered=status.registered,
        ui_multiplier=_text(status.ui_multiplier),
        new_ui_multiplier=_text(status.new_ui_multiplier),
        effective_at=status.effective_at_s,
        paused=status.paused,
        global_paused=status.global_paused,
        oracle_paused=status.oracle_paused,
        wallet_blocked=status.wallet_blocked,
        transfer_tax_bps=status.tax_bps,
    )
    shown = _about(market, token, truth.CLUE_TOKEN, truth.CLUE_ORACLE_FLAG)
    if token.kind is TokenKind.STOCK:
        shown.clues.append(truth.CLUE_REGISTRY)
    return StepResponse(reply=pb.Reply(token=details), truth=shown)


@tool
async def oracle(market: MarketView, call: pb.TokenCall) -> StepResponse:
    token = _named(market, call)
    if token.feed is None:
        error = pb.Error(code=Code.NO_FEED, message=f"{token.address} has no price feed.")
        return StepResponse(error=error, truth=_about(market, token, truth.CLUE_FEED))
    last = await market.chain.last_round(token.feed)
    reading = pb.OracleReading(
        feed=last.address,
        answer=str(last.answer),
        decimals=last.decimals,
        price_usd=last.answer / 10**last.decimals,
        updated_at=last.updated_at_s,
        oracle_paused=(await market.chain.token_status(token)).oracle_paused,
    )
    shown = _about(market, token, truth.CLUE_FEED, truth.CLUE_ORACLE_FLAG)
    return StepResponse(reply=pb.Reply(oracle=reading), truth=shown)


@tool
async def pool(market: MarketView, call: pb.TokenCall) -> StepResponse:
    token = _named(market, call)
    pool = _main_pool(market.stage, token)
    if pool is None:
        dollar = market.stage.chain.dollar.symbol
        raise ServiceError(Code.NOT_FOUND, f"No pool prices {token.address} in {dollar}.")
    price = pb.PoolPrice(pool=pool.address, price_usd=float(await market.price_usd(token) or 0))
    return StepResponse(reply=pb.Reply(pool=price), truth=_about(market, token, truth.CLUE_PRICE))


@tool
async def clock(market: MarketView, _call: pb.NoArguments) -> StepResponse:
    time_s = market.time_s
    iso = datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    reply = pb.Reply(clock=pb.MarketClock(timestamp=time_s, iso=iso))
    return StepResponse(reply=reply, truth=truth.Truth(clues=[truth.CLUE_CLOCK]))
