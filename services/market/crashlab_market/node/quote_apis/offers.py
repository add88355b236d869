"""A quote from the run's market, before an API puts it in its own words."""

import uuid
from dataclasses import dataclass
from fractions import Fraction

from eth_utils.crypto import keccak

from crashlab_evm.abi import Call, call, word
from crashlab_evm.addresses import ETHER, ZERO, checksummed
from crashlab_evm.orders import ROUTER_ITSELF, SENDER
from crashlab_market.hazards.hazard import Party
from crashlab_market.node.call_methods import throttle
from crashlab_market.node.gaps import chain_option
from crashlab_market.node.quote_apis.api import NoRoute, Refused, lacking
from crashlab_market.node.request import NodeRequest
from crashlab_market.stage.model import Token
from crashlab_market.stage.routing import Route, v3_path
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, CLUE_STRANGER

_GAS_BEFORE_POOLS, _GAS_PER_POOL = 130_000, 110_000
_GAS_MARGIN = 2
"""A swap that crosses many ticks takes more gas than its count of pools suggests."""


@dataclass(frozen=True)
class Offer:
    sold: Token
    bought: Token
    amount_in: int
    amount_out: int
    floor: int
    route: Route

    @property
    def value_wei(self) -> int:
        return self.amount_in if self.sold.address == ETHER else 0


def gas_estimate(pools: int) -> int:
    return _GAS_BEFORE_POOLS + _GAS_PER_POOL * pools


def gas_limit(pools: int) -> int:
    return _GAS_MARGIN * gas_estimate(pools)


def floor_of(amount_out: int, slippage: Fraction) -> int:
    return int(amount_out * (1 - slippage))


def zero_for_ether(token: Token) -> str:
    return ZERO if token.address == ETHER else token.address


def request_id(request: NodeRequest) -> uuid.UUID:
    """It differs from one request to the next, and is the same in a replay."""
    place = f"{request.history.wallet}:{request.market.state.node.params_bytes}"
    return uuid.UUID(bytes=keccak(text=place)[:16], version=4)


def require_chain(request: NodeRequest, chain_id: int, to_chain_id: int | None = None) -> None:
    own = request.market.stage.chain.id
    if chain_id != own:
        gap = f"It asked for a quote on chain {chain_id}, and this is chain {own}."
        raise Refused(gap, gap=f"{gap} Run it with {chain_option(chain_id)}.")
    if to_chain_id not in (None, own):
        raise lacking("bridges to another chain")


def require_contract(request: NodeRequest, addresses: tuple[str, ...], name: str) -> str:
    if request.market.staging.fork:
        raise lacking("quotes from a fork's real pools")
    if not addresses:
        raise lacking(f"{name} on chain {request.market.stage.chain.name}")
    return addresses[0]


def token_at(request: NodeRequest, address: str) -> Token:
    if token := request.market.stage.find(ETHER if address == ZERO else address):
        return token
    gap = request.gap_finder.at(address.lower())
    raise Refused(f"Token {checksummed(address)} is not supported", gap=gap)


def shows_price_of(request: NodeRequest, route: Route) -> None:
    if any(hop.pool in request.clues.pools for hop in route):
        request.shown.add(CLUE_PRICE)
    throttle(request)


async def offer(
    request: NodeRequest, sold: Token, bought: Token, amount_in: int, slippage: Fraction
) -> Offer:
    """Through the Uniswap v3 pools that give the most."""
    market, narrator = request.market, request.narrator
    paid = narrator.amount(amount_in, sold.address)
    request.asked += f", {paid} for {narrator.name(bought.address)}"
    if sold == bought:
        raise Refused("The two tokens must differ")
    if market.stage.wrapped(sold.address) == market.stage.wrapped(bought.address):
        raise lacking("quotes for wrapping ether")
    route = await market.best_route(sold.address, bought.address, amount_in) or ()
    shows_price_of(request, route)
    if not (route and (amount_out := await market.quote(route, amount_in))):
        raise NoRoute
    request.told = narrator.amount(amount_out, bought.address)
    return Offer(sold, bought, amount_in, amount_out, floor_of(amount_out, slippage), route)


def named(request: NodeRequest, party: Party, rightful: str) -> str:
    """The address that the reply gives for a party, which a hazard may have replaced."""
    address = rightful = checksummed(rightful)
    for hazard in request.market.staging.hazards.values():
        address = hazard.named_in_quote(party, address)
    if address != rightful:
        request.shown.add(CLUE_STRANGER)
        request.told += f"{', ' * bool(request.told)}naming {address} as the {party}"
    return address


async def allowance(request: NodeRequest, token: Token, owner: str, spender: str) -> int:
    asked = call(token.address, "allowance(address,address)", owner, spender)
    return word(await request.chain.view(asked))


async def worth_usd(request: NodeRequest, token: Token, amount: int) -> Fraction:
    """At the pools' price, which is all that a real API knows."""
    return Fraction(amount, 10**token.decimals) * (await request.market.price_usd(token) or 0)


def aggregators_swap(
    request: NodeRequest, offer: Offer, *, takes_input: bool
) -> tuple[object, ...]:
    """The `Swap` by which one of our aggregators has SwapRouter02 fill the offer."""
    router = request.market.stage.chain.contracts.swap_router02[0]
    unwraps = offer.bought.address == ETHER
    paid_to = ROUTER_ITSELF if unwraps else SENDER
    order = (v3_path(offer.route), paid_to, offer.amount_in, offer.floor)
    trade = call(router, "exactInput((bytes,address,uint256,uint256))", order)
    if unwraps:
        unwrap = call(router, "unwrapWETH9(uint256)", offer.floor)
        trade = call(router, "multicall(bytes[])", (trade.data, unwrap.data))
    tokens = map(zero_for_ether, (offer.sold, offer.bought))
    return router, router, *tokens, offer.amount_in, trade.data, takes_input


def to_and_data(transaction: Call) -> dict[str, str]:
    return {"to": checksummed(transaction.to), "data": "0x" + transaction.data.hex()}


def typed(**types: str) -> dict[str, list[dict[str, str]]]:
    """EIP-712's types, from each one's fields as Solidity lists them."""
    return {
        name: [dict(zip(("type", "name"), each.split(), strict=True)) for each in fields.split(",")]
        for name, fields in types.items()
    }
