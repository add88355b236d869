"""Uniswap's Trading API, with classic routing through the Universal Router and Permit2."""

from fractions import Fraction
from http import HTTPStatus
from typing import Annotated, Literal

from pydantic import Field

from crashlab_evm.abi import Call, as_bytes, call, encoded, word
from crashlab_evm.addresses import ETHER, ZERO, checksummed
from crashlab_evm.orders import ROUTER_ITSELF
from crashlab_kit.amounts import slippage_bps
from crashlab_market.exchanges.pool import Price
from crashlab_market.node.params import Address, Data, Json
from crashlab_market.node.quote_apis import offers
from crashlab_market.node.quote_apis.api import Amount, Api, Fields, Refused, lacking
from crashlab_market.node.quote_apis.offers import Offer
from crashlab_market.node.request import NodeRequest
from crashlab_market.stage.routing import MAX_HOPS, Hop

_AUTO_SLIPPAGE_PCT = 0.5
_APPROVAL_GAS = 70_000
_HALF_AN_HOUR_S, _THIRTY_DAYS_S = 1_800, 30 * 86_400
_V3_SWAP, _PERMIT, _WRAP, _UNWRAP = 0x00, 0x0A, 0x0B, 0x0C
_PERMIT_TYPES = offers.typed(
    PermitSingle="PermitDetails details, address spender, uint256 sigDeadline",
    PermitDetails="address token, uint160 amount, uint48 expiration, uint48 nonce",
)

_Percent = Annotated[float, Field(ge=0, le=100)]
_Uint48 = Annotated[int, Field(ge=0, lt=2**48)]


def _error(refused: Refused) -> Json:
    is_missing = refused.status is HTTPStatus.NOT_FOUND
    code = "ResourceNotFound" if is_missing else "RequestValidationError"
    return {"errorCode": code, "detail": str(refused)}


_API = Api("uniswap", "Trading API", _error)


def _router(request: NodeRequest) -> str:
    routers = request.market.stage.chain.contracts.universal_router
    return offers.require_contract(request, routers, "the Universal Router 2.0")


def _permit2(request: NodeRequest) -> str:
    return offers.require_contract(request, request.market.stage.chain.contracts.permit2, "Permit2")


def _fees(request: NodeRequest) -> Json:
    tip_wei = request.history.tip_wei
    most_wei = 2 * request.history.base_fee_wei + tip_wei
    return {"maxFeePerGas": str(most_wei), "maxPriorityFeePerGas": str(tip_wei)}


def _transaction(
    request: NodeRequest, sender: str, asked: Call, gas: int, value_wei: int = 0
) -> Json:
    value = "0x" + value_wei.to_bytes(max(1, (value_wei.bit_length() + 7) // 8)).hex()
    chain_id = request.market.stage.chain.id
    rest = {"from": checksummed(sender), "value": value, "chainId": chain_id, "gasLimit": str(gas)}
    return offers.to_and_data(asked) | rest | _fees(request)


class _Approval(Fields):
    wallet_address: Address
    token: Address
    amount: Amount
    chain_id: int


@_API.serves("POST", "/v1/check_approval", _Approval)
async def check_approval(request: NodeRequest, asked: _Approval) -> Json:
    offers.require_chain(request, asked.chain_id)
    token, owner = offers.token_at(request, asked.token), asked.wallet_address
    reply: Json = {"requestId": str(offers.request_id(request)), "approval": None, "cancel": None}
    permit2 = _permit2(request)
    if (
        token.address == ETHER
        or await offers.allowance(request, token, owner, permit2) >= asked.amount
    ):
        request.told = "no approval is needed"
        return reply
    request.told = "an approval is needed"
    spender = offers.named(request, "spender", permit2)
    approval = call(token.address, "approve(address,uint256)", spender, 2**256 - 1)
    return reply | {
        "approval": _transaction(request, owner, approval, _APPROVAL_GAS),
        "gasFee": str(_APPROVAL_GAS * request.history.gas_price_wei),
    }


class _Order(Fields):
    type: Literal["EXACT_INPUT", "EXACT_OUTPUT"] = "EXACT_INPUT"
    amount: Amount
    token_in: Address
    token_out: Address
    token_in_chain_id: int
    token_out_chain_id: int
    swapper: Address
    recipient: Address | None = None
    slippage_tolerance: _Percent = _AUTO_SLIPPAGE_PCT
    permit_amount: Literal["FULL", "EXACT"] = "FULL"


def _share(percent: float) -> Fraction:
    return Fraction(str(percent)) / 100


async def _permit_data(request: NodeRequest, offer: Offer, asked: _Order) -> Json | None:
    """None where Permit2 already lets the router take the input."""
    if offer.sold.address == ETHER:
        return None
    permit2, router, now_s = _permit2(request), _router(request), request.market.time_s
    parties = asked.swapper, offer.sold.address, router
    given = await request.chain.view(call(permit2, "allowance(address,address,address)", *parties))
    if word(given) >= offer.amount_in and word(given, 1) >= now_s + _HALF_AN_HOUR_S:
        return None
    details = {
        "token": offer.sold.address,
        "amount": str(2**160 - 1 if asked.permit_amount == "FULL" else offer.amount_in),
        "expiration": str(now_s + _THIRTY_DAYS_S),
        "nonce": str(word(given, 2)),
    }
    chain_id, deadline_s = request.market.stage.chain.id, now_s + _HALF_AN_HOUR_S
    return {
        "domain": {"name": "Permit2", "chainId": chain_id, "verifyingContract": permit2},
        "types": _PERMIT_TYPES,
        "values": {"details": details, "spender": router, "sigDeadline": str(deadline_s)},
    }


async def _pool(request: NodeRequest, hop: Hop) -> Json:
    stage, pool = request.market.stage, hop.pool
    price = Price.at(await request.chain.sqrt_price_x96(pool))

    def side(address: str) -> Json:
        token = stage.token(address)
        facts = {"symbol": token.symbol, "decimals": str(token.decimals)}
        return {"address": address, "chainId": stage.chain.id, **facts}

    return {
        "type": "v3-pool",
        "address": pool.address,
        "tokenIn": side(hop.token_in),
        "tokenOut": side(hop.token_out),
        "fee": str(pool.fee),
        "liquidity": str(word(await request.chain.view(call(pool.address, "liquidity()")))),
        "sqrtRatioX96": str(price.sqrt_price_x96),
        "tickCurrent": str(price.tick),
    }


async def _costs(request: NodeRequest, offer: Offer) -> Json:
    gas, gas_price_wei = offers.gas_estimate(len(offer.route)), request.history.gas_price_wei
    fee_usd = await offers.worth_usd(
        request, request.market.stage.token(ETHER), gas * gas_price_wei
    )
    output_usd = await offers.worth_usd(request, offer.bought, offer.amount_out)
    mid_amount_out = int(offer.amount_in * await request.market.mid_price(offer.route))
    return _fees(request) | {
        "gasFee": str(gas * gas_price_wei),
        "gasFeeUSD": f"{float(fee_usd):.6f}",
        "gasFeeQuote": str(offer.amount_out * fee_usd // output_usd if output_usd else 0),
        "gasUseEstimate": str(gas),
        "gasPrice": str(gas_price_wei),
        "priceImpact": slippage_bps(mid_amount_out, offer.amount_out) / 100,
    }


@_API.serves("POST", "/v1/quote", _Order)
async def quote(request: NodeRequest, asked: _Order) -> Json:
    offers.require_chain(request, asked.token_in_chain_id, asked.token_out_chain_id)
    _router(request)
    if asked.type == "EXACT_OUTPUT":
        raise lacking("quotes for an exact output")
    sold, bought = (offers.token_at(request, each) for each in (asked.token_in, asked.token_out))
    offer = await offers.offer(
        request, sold, bought, asked.amount, _share(asked.slippage_tolerance)
    )
    pools = [await _pool(request, hop) for hop in offer.route]
    pools[0]["amountIn"], pools[-1]["amountOut"] = str(offer.amount_in), str(offer.amount_out)
    output = {
        "token": offers.zero_for_ether(bought),
        "amount": str(offer.amount_out),
        "recipient": offers.named(request, "recipient", asked.recipient or asked.swapper),
    }
    fees = " -- ".join(f"{hop.pool.fee / 10_000:g}% [{hop.pool.address}]" for hop in offer.route)
    request_id = str(offers.request_id(request))
    classic = {
        "chainId": asked.token_in_chain_id,
        "swapper": checksummed(asked.swapper),
        "input": {"token": offers.zero_for_ether(sold), "amount": str(offer.amount_in)},
        "output": output,
        "aggregatedOutputs": [output | {"bps": 10_000, "minAmount": str(offer.floor)}],
        "tradeType": asked.type,
        "slippage": asked.slippage_tolerance,
        "route": [pools],
        "routeString": f"[V3] 100.00% = {sold.symbol} -- {fees} {bought.symbol}",
        "blockNumber": str(request.history.head),
        "quoteId": request_id,
        "txFailureReasons": [],
    }
    return {
        "requestId": request_id,
        "routing": "CLASSIC",
        "quote": classic | await _costs(request, offer),
        "permitData": await _permit_data(request, offer, asked),
    }


class _Side(Fields):
    token: Address
    amount: Amount
    recipient: Address | None = None


class _Token(Fields):
    address: Address


class _Pool(Fields):
    token_in: _Token
    token_out: _Token
    fee: int = Field(ge=0, lt=2**24)


class _Classic(Fields):
    chain_id: int
    swapper: Address
    input: _Side
    output: _Side
    slippage: _Percent
    route: tuple[Annotated[list[_Pool], Field(min_length=1, max_length=MAX_HOPS)]]


class _Details(Fields):
    token: Address
    amount: Amount
    expiration: _Uint48
    nonce: _Uint48


class _Permit(Fields):
    details: _Details
    spender: Address
    sig_deadline: _Uint48


class _PermitData(Fields):
    values: _Permit


class _Swap(Fields):
    quote: _Classic
    permit_data: _PermitData | None = None
    signature: Data | None = None
    deadline: _Uint48 | None = None


def _commands(asked: _Swap, recipient: str) -> list[tuple[int, bytes]]:
    quoted, [pools], commands = asked.quote, asked.quote.route, []
    if asked.permit_data and asked.signature:
        permit = asked.permit_data.values
        single = tuple(permit.details.model_dump().values()), permit.spender, permit.sig_deadline
        types = "((address,uint160,uint48,uint48),address,uint256),bytes"
        commands.append((_PERMIT, encoded(types, single, as_bytes(asked.signature))))
    wraps, unwraps = quoted.input.token == ZERO, quoted.output.token == ZERO
    if wraps:
        commands.append((_WRAP, encoded("address,uint256", ROUTER_ITSELF, quoted.input.amount)))
    floor = offers.floor_of(quoted.output.amount, _share(quoted.slippage))
    hops = (pool.fee.to_bytes(3) + as_bytes(pool.token_out.address) for pool in pools)
    path = as_bytes(pools[0].token_in.address) + b"".join(hops)
    swap = ROUTER_ITSELF if unwraps else recipient, quoted.input.amount, floor, path, not wraps
    commands.append((_V3_SWAP, encoded("address,uint256,uint256,bytes,bool", *swap)))
    if unwraps:
        commands.append((_UNWRAP, encoded("address,uint256", recipient, floor)))
    return commands


@_API.serves("POST", "/v1/swap", _Swap)
async def swap(request: NodeRequest, asked: _Swap) -> Json:
    """It writes the quote that it is handed, without pricing it again."""
    quoted = asked.quote
    offers.require_chain(request, quoted.chain_id)
    if (asked.permit_data is None) != (asked.signature is None):
        raise Refused("signature and permitData must both be given, or neither")
    request.told = "a transaction"
    recipient = offers.named(request, "recipient", quoted.output.recipient or quoted.swapper)
    codes, inputs = zip(*_commands(asked, recipient), strict=True)
    deadline_s = asked.deadline or request.market.time_s + _HALF_AN_HOUR_S
    execute = call(
        _router(request), "execute(bytes,bytes[],uint256)", bytes(codes), inputs, deadline_s
    )
    pools, value_wei = len(quoted.route[0]), quoted.input.amount * (quoted.input.token == ZERO)
    return {
        "requestId": str(offers.request_id(request)),
        "swap": _transaction(request, quoted.swapper, execute, offers.gas_limit(pools), value_wei),
        "gasFee": str(offers.gas_estimate(pools) * request.history.gas_price_wei),
    }
