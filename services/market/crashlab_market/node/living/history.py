"""A living market's blocks. Each holds one transaction or none: the wallet's, or the others'."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from eth_utils.crypto import keccak

from crashlab_evm.abi import as_bytes
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.overlay import Overlay, changes_of, record, stacked, undoing
from crashlab_market.node.errors import NodeError
from crashlab_market.node.evm import Evm
from crashlab_market.node.history import History, Transaction
from crashlab_market.node.living.archives import NeedsArchives, hash_key, unpacked
from crashlab_market.node.living.conditions import conditions_at
from crashlab_market.node.signed import Signed, decoded
from crashlab_market.stage.addresses import ISSUER
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import NodeState, StepRequest

_NEVER = 2**62
"""The block of a transaction that is pending."""
_OTHERS_GAS = 200_000
_OTHERS_MARK = "0x" + "07" * 4
"""How other traders' hashes begin. They end in their block's number, so they need no index."""
_NUMBER_DIGITS = 16


@dataclass(frozen=True)
class _Unsigned(Signed):
    @cached_property
    def hash(self) -> str:
        return "0x" + self.raw.hex()


class LivingHistory(History):
    def __init__(
        self, market: MarketView, chain: AnvilChain, first_block: int, asked: StepRequest
    ) -> None:
        super().__init__(market.stage, chain, market.state.node, first_block)
        self._market = market
        self._asked = asked
        self._block_s = market.stage.chain.block_seconds
        self.base_fee_wei = self.base_fee_at(self.next_block)

    def follow(self, chain: AnvilChain) -> None:
        """After blocks were added or undone through this view of the chain."""
        self._chain = chain
        self.base_fee_wei = self.base_fee_at(self.next_block)
        self.__dict__.pop("transactions", None)

    @property
    def next_block(self) -> int:
        return self.head + 1

    @property
    def has_pending(self) -> bool:
        return bool(self.state.pending)

    def advance(self) -> None:
        """Asking again brings no block here. Only time does."""

    @property
    def gas_price_wei(self) -> int:
        """With room for the base fee to rise by as much as it can in a block."""
        return self.base_fee_wei * 9 // 8 + self.tip_wei

    def base_fee_at(self, number: int) -> int:
        elapsed_s = max(0, number - self.first_block) * self._block_s
        return conditions_at(self._market, elapsed_s)[0].base_fee_wei

    def time_of(self, number: int) -> int:
        return max(0, self.stage.time_s + (number - self.first_block) * self._block_s)

    @property
    def next_time_s(self) -> int:
        return self.time_of(self.next_block)

    def hash_of(self, number: int) -> str:
        replaced = sum(self.first_block + at <= number for at in self.state.reorganised_from)
        digest = keccak(text=f"{self.wallet}:{number}:{replaced}").hex()
        return f"0x{digest[_NUMBER_DIGITS:]}{number:0{_NUMBER_DIGITS}x}"

    @property
    def sent_count(self) -> int:
        return self.state.sent_count

    def sent_since(self, count: int) -> list[str]:
        fresh = self.state.sent_count - count
        return list(self.state.last_sent[-fresh:]) if fresh else []

    @property
    def own_contracts(self) -> list[str]:
        return list(self.state.own_contracts)

    @cached_property
    def transactions(self) -> list[Transaction]:
        """The last few that were mined, and then those that are pending."""
        waiting = (
            Transaction(decoded(each.raw), NodeState.Mined(), _NEVER, self.wallet)
            for each in self.state.pending
        )
        return [*map(self._transaction, self.state.transactions), *waiting]

    def _transaction(self, mined: NodeState.Mined) -> Transaction:
        block = self.first_block + mined.block
        if not mined.by_others:
            return Transaction(decoded(mined.raw), mined, block, self.wallet)
        fee_wei = self.base_fee_at(block) + self.tip_wei
        terms = (fee_wei, self.tip_wei, _OTHERS_GAS, as_bytes(ISSUER), 0, b"")
        signed = _Unsigned(mined.raw, 2, self.stage.chain.id, mined.block, *terms, v=0, r=1, s=1)
        return Transaction(signed, mined, block, ISSUER.lower())

    def _archived(self, first_number: int, last_number: int) -> list[Transaction]:
        first, last = max(1, first_number - self.first_block), last_number - self.first_block
        if first > self.state.archived_through:
            return []
        if not (self._asked.HasField("archives_from") and self._asked.archives_from <= first):
            raise NeedsArchives(first)
        wanted = takewhile(lambda mined: mined.block <= last, unpacked(self._asked.archives))
        return list(map(self._transaction, wanted))

    def between(self, first: int, last: int) -> list[Transaction]:
        older = self._archived(first, last) if last > self.first_block else []
        every = (*self._earlier, *older, *self.transactions)
        return [each for each in every if first <= each.block <= last]

    def by_hash(self, digest: str) -> Transaction | None:
        if found := super().by_hash(digest):
            return found
        if digest.startswith(_OTHERS_MARK):
            number = int(digest[-_NUMBER_DIGITS:], 16)
        elif block := self.state.archived_blocks.get(hash_key(digest)):
            number = self.first_block + block
        else:
            return None
        return next((t for t in self._archived(number, number) if t.signed.hash == digest), None)

    def pending_overlay(self, below_nonce: int = _NEVER) -> Overlay:
        before = (p for p in self.state.pending if decoded(p.raw).nonce < below_nonce)
        return stacked(self._chain.overlay, *(changes_of(each.changes) for each in before))

    def overlay_at(self, block: str | int) -> Overlay:
        if block == "pending":
            return self.pending_overlay()
        number, oldest = self.require(block), self.first_block + self.state.archived_through
        lag_s = conditions_at(self._market, self._market.state.elapsed_s)[0].reads_at_s
        if block == "latest" and lag_s is not None:
            number = max(oldest, min(number, self.first_block + lag_s // self._block_s))
        if number < oldest:
            gap = f"The node keeps state only for its last few transactions, from block {oldest}."
            raise NodeError(f"missing trie node: state is kept from block {oldest}", gap=gap)
        later = (
            t for t in reversed(self.state.transactions) if self.first_block + t.block > number
        )
        return stacked(self._chain.overlay, *(changes_of(each.undo) for each in later))

    def evm_at(self, block: str | int) -> Evm:
        if block == "pending":
            return self.evm_of_next(self.pending_overlay())
        number = self.require(block)
        return self._evm(self.overlay_at(block), number, self.time_of(number))

    def add_block(self, mined: NodeState.Mined, chain: AnvilChain) -> None:
        """`chain` is the view through which the block's changes were made, and no others."""
        mined.block = self.state.head = self.state.head + 1
        if mined.by_others:
            mined.raw, mined.gas_used = as_bytes(self._others_hash(self.head)), _OTHERS_GAS
        record(mined.undo, undoing(chain.kept, self._chain.overlay))
        self.state.transactions.append(mined)
        self.state.own_contracts.extend(at for at, change in chain.kept.items() if "code" in change)
        self.follow(chain)

    def _others_hash(self, number: int) -> str:
        return _OTHERS_MARK + self.hash_of(number)[len(_OTHERS_MARK) :]

    def reorganise(self, from_s: int, chain: AnvilChain) -> list[str]:
        """Undo every block from that time on. Gives the hashes of the wallet's transactions."""
        first = max(from_s // self._block_s, self.state.archived_through + 1)
        dropped = []
        while self.state.transactions and self.state.transactions[-1].block >= first:
            mined = self.state.transactions.pop()
            chain.keep(changes_of(mined.undo))
            dropped += [] if mined.by_others else [decoded(mined.raw).hash]
        # What is pending has lost the nonces before it.
        del self.state.pending[:]
        self.state.reorganised_from.append(first)
        for installed in self.state.filters.values():
            installed.seen_block = min(installed.seen_block, self.first_block + first - 1)
        self.follow(chain)
        return dropped[::-1]
