"""0x's Swap API, version 2, with an allowance to its AllowanceHolder or to Permit2."""

from fractions import Fraction
from functools import partial
from typing import Any

from eth_account.messages import encode_typed_data
from eth_utils.crypto import keccak
from pydantic import Field

from crashlab_evm.abi import Call, call, encoded
from crashlab_evm.addresses import ETHER, ZERO
from crashlab_evm.functions import AGGREGATORS_SWAP, HOLDER_EXEC, SETTLER_EXECUTE
from crashlab_kit.amounts import BPS
from crashlab_market.node.params import Address, Json
from crashlab_market.node.quote_apis import offers
from crashlab_market.node.quote_apis.api import Amount, Api, Fields, NoRoute, Refused
from crashlab_market.node.quote_apis.offers import Offer
from crashlab_market.node.request import NodeRequest
from crashlab_market.stage.model import Token
from crashlab_protos.v1.truth_pb2 import CLUE_TOKEN

_PERMIT_S = 300
_PERMIT_TYPES = offers.typed(
    EIP712Domain="string name, uint256 chainId, address verifyingContract",
    PermitTransferFrom="TokenPermissions permitted, address spender, uint256 nonce, "
    "uint256 deadline",
    TokenPermissions="address token, uint256 amount",
)


def _error(refused: Refused) -> Json:
    field, _, reason = str(refused).rpartition(": ")
    details = [{"field": field, "reason": reason}]
    return {"name": "INPUT_INVALID", "message": str(refused), "data": {"details": details}}


_API = Api("0x", "0x", _error)


class _Price(Fields):
    chain_id: int
    sell_token: Address
    buy_token: Address
    sell_amount: Amount
    taker: Address | None = None
    recipient: Address | None = None
    slippage_bps: int = Field(100, ge=0, le=BPS)


class _Quote(_Price):
    taker: Address


async def _issues(
    request: NodeRequest, offer: Offer, taker: str | None, spender: str | None
) -> Json:
    """What stands in the taker's way. Only the wallet's balance is known."""
    issues: Json = {"allowance": None, "balance": None}
    if taker and spender:
        allowed = await offers.allowance(request, offer.sold, taker, spender)
        if allowed < offer.amount_in:
            issues["allowance"] = {"actual": str(allowed), "spender": spender.lower()}
    if taker:
        held = await request.market.balance(offer.sold) if taker == request.history.wallet else 0
        if held < offer.amount_in:
            amounts = {"actual": str(held), "expected": str(offer.amount_in)}
            issues["balance"] = {"token": offer.sold.address.lower(), **amounts}
    return issues | {"simulationIncomplete": False, "invalidSourcesPassed": []}


def _route(request: NodeRequest, offer: Offer) -> Json:
    path = [offer.route[0].token_in, *(hop.token_out for hop in offer.route)]
    whole = {"source": "Uniswap_V3", "proportionBps": str(BPS)}
    return {
        "fills": [
            {"from": hop.token_in.lower(), "to": hop.token_out.lower(), **whole}
            for hop in offer.route
        ],
        "tokens": [
            {"address": at.lower(), "symbol": request.market.stage.token(at).symbol} for at in path
        ],
    }


def _taxes(request: NodeRequest, token: Token) -> Json:
    if token.tax_bps and token == request.market.staging.task.subject:
        request.shown.add(CLUE_TOKEN)
    return dict.fromkeys(("buyTaxBps", "sellTaxBps"), str(token.tax_bps))


def _permit(request: NodeRequest, offer: Offer, permit2: str, settler: str) -> tuple[Json, bytes]:
    """What the taker must sign, and the action by which the Settler uses that."""
    nonce, deadline_s = offers.request_id(request).int, request.market.time_s + _PERMIT_S
    domain = {"name": "Permit2", "chainId": request.market.stage.chain.id}
    eip712: dict[str, Any] = {
        "types": _PERMIT_TYPES,
        "domain": domain | {"verifyingContract": permit2.lower()},
        "primaryType": "PermitTransferFrom",
        "message": {
            "permitted": {"token": offer.sold.address.lower(), "amount": str(offer.amount_in)},
            "spender": settler.lower(),
            "nonce": str(nonce),
            "deadline": str(deadline_s),
        },
    }
    digest = keccak(b"\x19" + b"".join(encode_typed_data(full_message=eip712)))
    terms = offer.sold.address, offer.amount_in, nonce, deadline_s
    action = encoded("address,(address,uint256,uint256,uint256)", permit2, terms)
    return {"type": "Permit2", "hash": "0x" + digest.hex(), "eip712": eip712}, action


def _settlement(
    request: NodeRequest, offer: Offer, settler: str, recipient: str, permit: bytes | None
) -> Call:
    swap = offers.aggregators_swap(request, offer, takes_input=permit is not None)
    actions = (encoded(AGGREGATORS_SWAP, swap), *filter(None, [permit]))
    payout = offers.named(request, "recipient", recipient), offer.bought.address, offer.floor
    return call(settler, SETTLER_EXECUTE, payout, actions, offers.request_id(request).bytes)


async def _answer(request: NodeRequest, asked: _Price, *, by_permit2: bool) -> Json:
    offers.require_chain(request, asked.chain_id)
    at, zid = request.market.stage.chain.contracts, "0x" + offers.request_id(request).hex[:24]
    settler = offers.require_contract(request, at.settler, "0x's Settler")
    flow = (at.permit2, "Permit2") if by_permit2 else (at.allowance_holder, "0x's AllowanceHolder")
    holder = offers.require_contract(request, *flow)
    sold, bought = (offers.token_at(request, each) for each in (asked.sell_token, asked.buy_token))
    try:
        slippage = Fraction(asked.slippage_bps, BPS)
        offer = await offers.offer(request, sold, bought, asked.sell_amount, slippage)
    except NoRoute:
        request.told = "no liquidity"
        return {"liquidityAvailable": False, "zid": zid}

    spender = None if sold.address == ETHER else offers.named(request, "spender", holder)
    gas, gas_price_wei = offers.gas_limit(len(offer.route)), request.history.gas_price_wei
    costs = {"gas": str(gas), "gasPrice": str(gas_price_wei)}
    reply = {
        "allowanceTarget": spender and spender.lower(),
        "blockNumber": str(request.history.head),
        "buyAmount": str(offer.amount_out),
        "buyToken": bought.address.lower(),
        "fees": {"integratorFee": None, "zeroExFee": None, "gasFee": None},
        "issues": await _issues(request, offer, asked.taker, spender),
        "liquidityAvailable": True,
        "minBuyAmount": str(offer.floor),
        "route": _route(request, offer),
        "sellAmount": str(offer.amount_in),
        "sellToken": sold.address.lower(),
        "tokenMetadata": {"buyToken": _taxes(request, bought), "sellToken": _taxes(request, sold)},
        "totalNetworkFee": str(gas * gas_price_wei),
        "zid": zid,
    }
    if not isinstance(asked, _Quote):
        return reply | costs

    action = None
    if by_permit2:
        reply["permit2"], action = (
            _permit(request, offer, holder, settler) if spender else (None, None)
        )
    transaction = _settlement(request, offer, settler, asked.recipient or asked.taker, action)
    if not by_permit2:
        taken = ZERO if offer.value_wei else sold.address, offer.amount_in
        transaction = call(holder, HOLDER_EXEC, settler, *taken, settler, transaction.data)
    sent = offers.to_and_data(transaction) | costs | {"value": str(offer.value_wei)}
    return reply | {"transaction": sent | {"to": transaction.to}}


for _flow in ("allowance-holder", "permit2"):
    for _kind, _fields in (("price", _Price), ("quote", _Quote)):
        _serve = _API.serves("GET", f"/swap/{_flow}/{_kind}", _fields)
        _serve(partial(_answer, by_permit2=_flow == "permit2"))
