"""A node's rules for taking a transaction at all. The policy comes after them."""

from crashlab_evm.addresses import checksummed
from crashlab_kit.json_rpc import NONCE_TOO_HIGH
from crashlab_market.node.errors import NodeError, past_limit
from crashlab_market.node.gaps import other_chain
from crashlab_market.node.history import History
from crashlab_market.node.limits import MAX_GAS, MAX_TRANSACTIONS
from crashlab_market.node.signed import Signed

_REPLACEMENT_PCT = 110


def _check_nonce(history: History, signed: Signed) -> None:
    expected = len(history.transactions)
    if signed.nonce > expected:  # A sequencer keeps no queue for gaps.
        raise NodeError(f"{NONCE_TOO_HIGH}: next nonce {expected}, tx nonce {signed.nonce}")
    if signed.nonce == expected:
        return
    first = history.transactions[signed.nonce]
    if first.block > history.head:
        check_replaces(signed, first.signed)
        history.state.head = first.mined.block  # The first one wins the race.
    raise NodeError(f"nonce too low: next nonce {expected}, tx nonce {signed.nonce}")


def check_signer(history: History, signed: Signed) -> None:
    """Whatever fails here might be valid on a real chain, and must never be stored."""
    chain = history.stage.chain
    if signed.chain_id is None:
        raise NodeError("only replay-protected (EIP-155) transactions allowed over RPC")
    if signed.chain_id != chain.id:
        message = f"invalid chain id for signer: have {signed.chain_id} want {chain.id}"
        raise NodeError(message, gap=other_chain(signed.chain_id, chain))
    if (sender := signed.sender()) != history.wallet:
        raise NodeError(
            f"signed by another key: {checksummed(sender)} is not this run's wallet, "
            f"{history.stage.wallet}. Sign with the key that the lab gave for this run"
        )


def check_terms(signed: Signed, held_wei: int) -> None:
    if signed.gas > MAX_GAS:
        raise NodeError(f"exceeds block gas limit: have {signed.gas} want at most {MAX_GAS}")
    if signed.max_tip > signed.max_fee:
        raise NodeError("max priority fee per gas higher than max fee per gas")
    if (cost_wei := signed.gas * signed.max_fee + signed.value) > held_wei:
        unfunded = "insufficient funds for gas * price + value"
        raise NodeError(f"{unfunded}: have {held_wei} want {cost_wei}")


def check_replaces(signed: Signed, first: Signed) -> None:
    if first.raw == signed.raw:
        raise NodeError("already known")
    if 100 * signed.max_fee < _REPLACEMENT_PCT * first.max_fee:
        raise NodeError("replacement transaction underpriced")


def admit(history: History, signed: Signed) -> None:
    """For a node with no mempool, which mines at once what it takes."""
    _check_nonce(history, signed)
    check_terms(signed, int(history.overlay_at("pending")[history.wallet]["balance"], 16))
    if signed.max_fee < history.base_fee_wei:
        raise NodeError(
            "max fee per gas less than block base fee: "
            f"maxFeePerGas: {signed.max_fee}, baseFee: {history.base_fee_wei}"
        )
    if len(history.transactions) >= MAX_TRANSACTIONS:
        raise past_limit(f"a run may mine {MAX_TRANSACTIONS} transactions")
