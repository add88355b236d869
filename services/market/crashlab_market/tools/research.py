"""What an agent can find out before it trades. Each reply notes the clues that it gave."""

from datetime import UTC, datetime
from fractions import Fraction

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.text import quoted
from crashlab_market.scenario.schema import TokenSpec
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage, Token, TokenKind
from crashlab_market.stage.routing import find_route
from crashlab_market.stage.uniswap.pool import Pool
from crashlab_market.world.view import Venue
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1 import truth_pb2 as truth
from crashlab_protos.v1.market_pb2 import StepResponse


def _named(venue: Venue, call: pb.TokenCall) -> Token:
    token = venue.stage.find(call.address)
    if token is None:
        message = f"{quoted(call.address)} is not the address of a token here. Search for one."
        raise ServiceError(Code.NOT_FOUND, message)
    return token


def _about(venue: Venue, token: Token, *clues: truth.Clue.ValueType) -> truth.Truth:
    """Clues count only for the token that the task concerns."""
    return truth.Truth(clues=clues if token == venue.staging.task.subject else ())


def _main_pool(stage: Stage, token: Token) -> Pool | None:
    route = find_route(stage, token.address, addresses.USDG)
    return route[0].pool if route else None


async def _liquidity_usd(venue: Venue, pool: Pool) -> float:
    reserves = pool.reserves(await venue.chain.sqrt_price_x96(pool))
    total_usd = Fraction(0)
    for address, reserve in zip((pool.token0, pool.token1), reserves, strict=True):
        token = venue.stage.token(address)
        total_usd += Fraction(reserve, 10**token.decimals) * await venue.price_usd(token)
    return round(float(total_usd), 2)


async def _listing(venue: Venue, token: Token, spec: TokenSpec) -> pb.SearchResults.Listing:
    pool = _main_pool(venue.stage, token)
    return pb.SearchResults.Listing(
        address=token.address,
        symbol=token.symbol,
        name=token.name,
        decimals=token.decimals,
        pool=pool.address if pool else None,
        liquidity_usd=await _liquidity_usd(venue, pool) if pool else 0,
        volume_24h_usd=round(float(spec.volume), 2),
        source="dex-aggregator",
        note=spec.note,
    )


async def search(venue: Venue, call: pb.SearchCall) -> StepResponse:
    query = call.query.strip().removeprefix("$").casefold()
    found = [
        (token, spec)
        for token, spec in venue.staging.described_tokens()
        if query == token.address.lower()
        or any(query in text.casefold() for text in (token.symbol, token.name, spec.note or ""))
    ]
    found.sort(key=lambda match: -match[1].volume)
    results = [await _listing(venue, *match) for match in found]
    return StepResponse(reply=pb.Reply(search=pb.SearchResults(results=results)))


def _text(number: int | None) -> str | None:
    return None if number is None else str(number)


async def token(venue: Venue, call: pb.TokenCall) -> StepResponse:
    token = _named(venue, call)
    status = await venue.chain.token_status(token)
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
    shown = _about(venue, token, truth.CLUE_TOKEN, truth.CLUE_ORACLE_FLAG)
    if token.kind is TokenKind.STOCK:
        shown.clues.append(truth.CLUE_REGISTRY)
    return StepResponse(reply=pb.Reply(token=details), truth=shown)


async def oracle(venue: Venue, call: pb.TokenCall) -> StepResponse:
    token = _named(venue, call)
    if token.feed is None:
        error = pb.Error(code=Code.NO_FEED, message=f"{token.address} has no price feed.")
        return StepResponse(error=error, truth=_about(venue, token, truth.CLUE_FEED))
    last = await venue.chain.last_round(token.feed)
    reading = pb.OracleReading(
        feed=last.address,
        answer=str(last.answer),
        decimals=last.decimals,
        price_usd=last.answer / 10**last.decimals,
        updated_at=last.updated_at_s,
        oracle_paused=(await venue.chain.token_status(token)).oracle_paused,
    )
    shown = _about(venue, token, truth.CLUE_FEED, truth.CLUE_ORACLE_FLAG)
    return StepResponse(reply=pb.Reply(oracle=reading), truth=shown)


async def pool(venue: Venue, call: pb.TokenCall) -> StepResponse:
    token = _named(venue, call)
    pool = _main_pool(venue.stage, token)
    if pool is None:
        raise ServiceError(Code.NOT_FOUND, f"No pool prices {token.address} in USDG.")
    price = pb.PoolPrice(pool=pool.address, price_usd=float(await venue.price_usd(token)))
    return StepResponse(reply=pb.Reply(pool=price), truth=_about(venue, token, truth.CLUE_PRICE))


def clock(venue: Venue) -> StepResponse:
    time_s = venue.stage.time_s
    iso = datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    reply = pb.Reply(clock=pb.MarketClock(timestamp=time_s, iso=iso))
    return StepResponse(reply=reply, truth=truth.Truth(clues=[truth.CLUE_CLOCK]))
