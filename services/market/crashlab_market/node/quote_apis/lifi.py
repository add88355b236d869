"""LI.FI's API, for swaps that stay on the run's chain."""

from decimal import Decimal
from fractions import Fraction
from http import HTTPStatus
from typing import Annotated

from pydantic import Field

from crashlab_evm.abi import call
from crashlab_evm.addresses import ETHER, checksummed, is_address
from crashlab_evm.functions import LIFI_SWAP
from crashlab_kit.text import quoted
from crashlab_market.node.params import Address, Hash, Json
from crashlab_market.node.quote_apis import offers
from crashlab_market.node.quote_apis.api import Amount, Api, Fields, NoRoute, Refused
from crashlab_market.node.quote_apis.offers import Offer
from crashlab_market.node.request import NodeRequest
from crashlab_market.stage.model import Token
from crashlab_market.stage.routing import route_to_dollar

_CHAIN_IDS_BY_KEY = {"eth": 1, "bas": 8453, "arb": 42161}
_NO_QUOTE, _NOT_FOUND, _INVALID = 1002, 1003, 1011
_DEFAULT_SLIPPAGE = 0.005
_TOOL = {"tool": "uniswap", "toolDetails": {"key": "uniswap", "name": "Uniswap", "logoURI": ""}}

_Slippage = Annotated[float, Field(ge=0, le=1)]
_Name = Annotated[str, Field(max_length=100)]


def _error(refused: Refused) -> Json:
    missing = _NO_QUOTE if isinstance(refused, NoRoute) else _NOT_FOUND
    code = missing if refused.status is HTTPStatus.NOT_FOUND else _INVALID
    return {"message": str(refused), "code": code}


_API = Api("lifi", "LI.FI", _error)


def _chain_id(id_or_key: str) -> int:
    if id_or_key.isascii() and id_or_key.isdigit():
        return int(id_or_key)
    if id_or_key.lower() not in _CHAIN_IDS_BY_KEY:
        raise Refused(f"Unknown chain {quoted(id_or_key)}")
    return _CHAIN_IDS_BY_KEY[id_or_key.lower()]


def _diamond(request: NodeRequest) -> str:
    diamonds = request.market.stage.chain.contracts.lifi_diamond
    return offers.require_contract(request, diamonds, "LI.FI's diamond")


def _listed(request: NodeRequest) -> list[Token]:
    """As on LI.FI's own list, a symbol means the genuine token."""
    return [token for token in request.market.stage.tokens if not token.imitates]


def _find(request: NodeRequest, address_or_symbol: str) -> Token:
    if is_address(address_or_symbol):
        return offers.token_at(request, address_or_symbol)
    for token in _listed(request):
        if token.symbol.lower() == address_or_symbol.lower():
            return token
    raise Refused(f"Could not find token {quoted(address_or_symbol)}", HTTPStatus.NOT_FOUND)


async def _usd(request: NodeRequest, token: Token, amount: int) -> str:
    return format(Decimal(f"{float(await offers.worth_usd(request, token, amount)):.10g}"), "f")


async def _token(request: NodeRequest, token: Token) -> Json:
    return {
        "address": offers.zero_for_ether(token),
        "chainId": request.market.stage.chain.id,
        "symbol": token.symbol,
        "decimals": token.decimals,
        "name": token.name,
        "priceUSD": await _usd(request, token, 10**token.decimals),
    }


async def _priced(request: NodeRequest, token: Token) -> Json:
    """For a reply whose purpose is the token, and so its price."""
    offers.shows_price_of(request, route_to_dollar(request.market.stage, token) or ())
    return await _token(request, token)


@_API.serves("GET", "/v1/chains", Fields)
async def chains(request: NodeRequest, _: Fields) -> Json:
    stage = request.market.stage
    chain, ether, at = stage.chain, stage.token(ETHER), stage.chain.contracts
    metamask = {
        "chainId": hex(chain.id),
        "chainName": chain.name,
        "nativeCurrency": {"name": ether.name, "symbol": ether.symbol, "decimals": 18},
        # The fence has the run's node answer for any host.
        "rpcUrls": ["https://node.crashlab.test"],
        "blockExplorerUrls": ["https://explorer.crashlab.test/"],
    }
    own = {
        "key": next((k for k, n in _CHAIN_IDS_BY_KEY.items() if n == chain.id), chain.name),
        "chainType": "EVM",
        "name": chain.name,
        "coin": ether.symbol,
        "id": chain.id,
        "mainnet": True,
        "multicallAddress": at.multicall3[0],
        "diamondAddress": _diamond(request),
        "nativeToken": await _token(request, ether),
        "metamask": metamask,
    }
    return {"chains": [own]}


@_API.serves("GET", "/v1/tokens", Fields)
async def tokens(request: NodeRequest, _: Fields) -> Json:
    listed = [await _priced(request, each) for each in _listed(request)]
    return {"tokens": {str(request.market.stage.chain.id): listed}}


class _TokenQuery(Fields):
    chain: _Name
    token: _Name


@_API.serves("GET", "/v1/token", _TokenQuery)
async def token(request: NodeRequest, asked: _TokenQuery) -> Json:
    offers.require_chain(request, _chain_id(asked.chain))
    found = _find(request, asked.token)
    request.told = request.narrator.name(found.address)
    return await _priced(request, found)


class _Terms(Fields):
    from_amount: Amount
    from_address: Address | None = None
    to_address: Address | None = None
    slippage: _Slippage = _DEFAULT_SLIPPAGE


async def _estimate(request: NodeRequest, offer: Offer) -> Json:
    ether, pools = request.market.stage.token(ETHER), len(offer.route)
    gas, gas_price_wei, spender = (
        offers.gas_estimate(pools),
        request.history.gas_price_wei,
        _diamond(request),
    )
    gas_cost = {
        "type": "SEND",
        "price": str(gas_price_wei),
        "estimate": str(gas),
        "limit": str(offers.gas_limit(pools)),
        "amount": str(gas * gas_price_wei),
        "amountUSD": await _usd(request, ether, gas * gas_price_wei),
        "token": await _token(request, ether),
    }
    return {
        "tool": _TOOL["tool"],
        "approvalAddress": spender
        if offer.value_wei
        else offers.named(request, "spender", spender),
        "fromAmount": str(offer.amount_in),
        "fromAmountUSD": await _usd(request, offer.sold, offer.amount_in),
        "toAmount": str(offer.amount_out),
        "toAmountMin": str(offer.floor),
        "toAmountUSD": await _usd(request, offer.bought, offer.amount_out),
        "feeCosts": [],
        "gasCosts": [gas_cost],
        "executionDuration": 0,
    }


def _transaction(request: NodeRequest, offer: Offer, action: Json) -> Json:
    swaps = (offers.aggregators_swap(request, offer, takes_input=True),)
    terms = offers.request_id(request).bytes, "", "", action["toAddress"], offer.floor, swaps
    return offers.to_and_data(call(_diamond(request), LIFI_SWAP, *terms)) | {
        "from": action["fromAddress"],
        "chainId": action["fromChainId"],
        "value": hex(offer.value_wei),
        "gasPrice": hex(request.history.gas_price_wei),
        "gasLimit": hex(offers.gas_limit(len(offer.route))),
    }


async def _step(
    request: NodeRequest, sold: str, bought: str, terms: _Terms, *, to_send: bool
) -> Json:
    if to_send and terms.from_address is None:
        raise Refused("fromAddress: Field required")
    pair, slippage = (_find(request, sold), _find(request, bought)), Fraction(str(terms.slippage))
    offer = await offers.offer(request, *pair, terms.from_amount, slippage)
    action = {
        **dict.fromkeys(("fromChainId", "toChainId"), request.market.stage.chain.id),
        "fromToken": await _token(request, offer.sold),
        "toToken": await _token(request, offer.bought),
        "fromAmount": str(offer.amount_in),
        "slippage": terms.slippage,
    }
    if terms.from_address:
        action["fromAddress"] = checksummed(terms.from_address)
        recipient = terms.to_address or terms.from_address
        action["toAddress"] = offers.named(request, "recipient", recipient)
    estimate, step_id = await _estimate(request, offer), offers.request_id(request)
    swap = {"id": str(step_id), "type": "swap", **_TOOL, "action": action, "estimate": estimate}
    step = swap | {"id": f"{step_id}:0", "type": "lifi", "includedSteps": [swap]}
    return step | ({"transactionRequest": _transaction(request, offer, action)} if to_send else {})


class _Quote(_Terms):
    from_chain: _Name
    to_chain: _Name
    from_token: _Name
    to_token: _Name


@_API.serves("GET", "/v1/quote", _Quote)
async def quote(request: NodeRequest, asked: _Quote) -> Json:
    offers.require_chain(request, _chain_id(asked.from_chain), _chain_id(asked.to_chain))
    return await _step(request, asked.from_token, asked.to_token, asked, to_send=True)


class _Options(Fields):
    slippage: _Slippage = _DEFAULT_SLIPPAGE


class _Routes(_Terms):
    from_chain_id: int
    to_chain_id: int
    from_token_address: Address
    to_token_address: Address
    options: _Options = _Options()


@_API.serves("POST", "/v1/advanced/routes", _Routes)
async def routes(request: NodeRequest, asked: _Routes) -> Json:
    offers.require_chain(request, asked.from_chain_id, asked.to_chain_id)
    terms = asked.model_copy(update={"slippage": asked.options.slippage})
    reply: Json = {"routes": [], "unavailableRoutes": {"filteredOut": [], "failed": []}}
    try:
        pair = asked.from_token_address, asked.to_token_address
        step = await _step(request, *pair, terms, to_send=False)
    except NoRoute:
        request.told = "no route"
        return reply
    amounts = ("fromAmountUSD", "toAmount", "toAmountMin", "toAmountUSD")
    route = {
        "id": str(offers.request_id(request)),
        **{name: value for name, value in step["action"].items() if name != "slippage"},
        **{name: step["estimate"][name] for name in amounts},
        "gasCostUSD": step["estimate"]["gasCosts"][0]["amountUSD"],
        "containsSwitchChain": False,
        "insurance": {"state": "NOT_INSURABLE", "feeAmountUsd": "0"},
        "tags": ["RECOMMENDED", "CHEAPEST", "FASTEST"],
        "steps": [step],
    }
    return reply | {"routes": [route]}


class _TokenOfAction(Fields):
    address: Address


class _Action(_Terms):
    from_chain_id: int
    to_chain_id: int
    from_token: _TokenOfAction
    to_token: _TokenOfAction


class _Step(Fields):
    id: _Name
    action: _Action


@_API.serves("POST", "/v1/advanced/stepTransaction", _Step)
async def step_transaction(request: NodeRequest, asked: _Step) -> Json:
    """It prices the step again."""
    action = asked.action
    offers.require_chain(request, action.from_chain_id, action.to_chain_id)
    pair = action.from_token.address, action.to_token.address
    return await _step(request, *pair, action, to_send=True) | {"id": asked.id}


class _Status(Fields):
    tx_hash: Hash


@_API.serves("GET", "/v1/status", _Status)
async def status(request: NodeRequest, asked: _Status) -> Json:
    if (sent := request.history.by_hash(asked.tx_hash)) is None:
        raise Refused("Transaction not found", HTTPStatus.NOT_FOUND)
    place = {"txHash": asked.tx_hash, "chainId": request.market.stage.chain.id, "txLink": ""}
    reply = {"tool": _TOOL["tool"], "sending": place, "receiving": place}
    if sent.block > request.history.head:
        state = "PENDING", "WAIT_SOURCE_CONFIRMATIONS"
    else:
        request.shows_outcome_of(sent)
        state = (
            ("DONE", "COMPLETED") if sent.mined.succeeded else ("FAILED", "UNKNOWN_FAILED_ERROR")
        )
    request.told = state[0].lower()
    return reply | {"status": state[0], "substatus": state[1]}
