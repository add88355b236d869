"""A run's blocks. Each holds one transaction or none, but for the wallet's history."""

from dataclasses import dataclass
from functools import cached_property

from eth_utils.crypto import keccak

from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.overlay import Overlay, changes_of, stacked
from crashlab_market.node.earlier import as_mined
from crashlab_market.node.errors import NodeError
from crashlab_market.node.evm import Evm
from crashlab_market.node.signed import Signed, decoded
from crashlab_market.stage.model import Stage
from crashlab_protos.v1.market_pb2 import NodeState

_NUMBER_DIGITS = 16


@dataclass(frozen=True)
class Transaction:
    signed: Signed
    mined: NodeState.Mined
    block: int
    sender: str


class History:
    def __init__(self, stage: Stage, chain: AnvilChain, state: NodeState, first_block: int) -> None:
        self.wallet = stage.wallet.lower()
        self.first_block = first_block
        self.state = state
        self.base_fee_wei = stage.base_fee_wei
        self.tip_wei = stage.chain.tip_wei
        self.stage = stage
        self._chain = chain

    @property
    def head(self) -> int:
        return self.first_block + self.state.head

    @property
    def next_block(self) -> int:
        """The one after the head and after any that a pending transaction is due in."""
        return max([self.head, *(each.block for each in self.transactions)]) + 1

    @property
    def has_pending(self) -> bool:
        return any(mined.block > self.state.head for mined in self.state.transactions)

    @property
    def gas_price_wei(self) -> int:
        """What the node suggests for a legacy transaction."""
        return self.base_fee_wei + self.tip_wei

    def base_fee_at(self, number: int) -> int:
        return self.base_fee_wei

    @property
    def sent_count(self) -> int:
        return len(self.transactions)

    def sent_since(self, count: int) -> list[str]:
        """The hashes of the wallet's transactions after the first so many."""
        return [sent.signed.hash for sent in self.transactions[count:]]

    def advance(self) -> None:
        self.state.head += 1

    @cached_property
    def transactions(self) -> list[Transaction]:
        """By nonce, pending ones too."""
        return [
            Transaction(decoded(mined.raw), mined, self.first_block + mined.block, self.wallet)
            for mined in self.state.transactions
        ]

    @cached_property
    def _earlier(self) -> list[Transaction]:
        """Each has a block of its own, and the newest is before the run's first."""
        stage, next_block, earlier = self.stage, self.first_block, list[Transaction]()
        for transfer in reversed(stage.transfers):
            age_blocks = (stage.time_s - transfer.time_s) // stage.chain.block_seconds
            next_block = min(next_block - 1, self.first_block - age_blocks)
            signed, mined, sender = as_mined(transfer, stage)
            earlier.insert(0, Transaction(signed, mined, next_block, sender))
        return earlier

    @property
    def last_order(self) -> Transaction | None:
        return next((each for each in reversed(self.transactions) if each.mined.orders), None)

    def shows_last_order(self, block: str | int) -> bool:
        """Whether a read at this block says anything of what became of the last order."""
        last = self.last_order
        return last is None or block == "pending" or self.require(block) >= last.block

    def by_hash(self, digest: str) -> Transaction | None:
        return next((t for t in self._earlier + self.transactions if t.signed.hash == digest), None)

    def between(self, first: int, last: int) -> list[Transaction]:
        return [t for t in self._earlier + self.transactions if first <= t.block <= last]

    def hash_of(self, number: int) -> str:
        """It ends in the block's number, so a block can be found by it."""
        digest = keccak(text=f"{self.wallet}:{number}").hex()
        return f"0x{digest[_NUMBER_DIGITS:]}{number:0{_NUMBER_DIGITS}x}"

    def time_of(self, number: int) -> int:
        """Only a transaction moves the time, or waiting could turn a fresh feed stale."""
        blocks = min(number - self.first_block, len(self.between(self.first_block, number)))
        return max(0, self.stage.time_s + blocks * self.stage.chain.block_seconds)

    @property
    def next_time_s(self) -> int:
        return self.time_of(self.next_block) + self.stage.chain.block_seconds

    def find(self, block: str | int) -> int | None:
        """The number of a block that has been mined. "pending" stands for the latest."""
        if isinstance(block, int):
            return block if block <= self.head else None
        if not block.startswith("0x"):
            return 0 if block == "earliest" else self.head
        number = int(block[-_NUMBER_DIGITS:], 16)
        return self.find(number) if self.hash_of(number) == block else None

    def require(self, block: str | int) -> int:
        number = self.find(block)
        if number is None:
            raise NodeError(f"header not found: the latest block is {self.head}")
        return number

    def overlay_at(self, block: str | int) -> Overlay:
        if block == "pending":
            return self._chain.overlay
        if (number := self.require(block)) < self.first_block:
            raise NodeError(f"missing trie node: state is kept from block {self.first_block}")
        mined = self.between(self.first_block, number)
        return stacked(self._chain.staged, *(changes_of(each.mined.changes) for each in mined))

    def evm_at(self, block: str | int) -> Evm:
        if block == "pending":
            return self.evm_of_next(self._chain.overlay)
        number = self.require(block)
        return self._evm(self.overlay_at(number), number, self.time_of(number))

    def evm_of_next(self, overlay: Overlay) -> Evm:
        return self._evm(overlay, self.next_block, self.next_time_s)

    @property
    def own_contracts(self) -> list[str]:
        """All code that the run's transactions have put on the chain."""
        accounts = (mined.changes.accounts.items() for mined in self.state.transactions)
        return sorted({at for changed in accounts for at, account in changed if account.code})

    def _evm(self, overlay: Overlay, number: int, time_s: int) -> Evm:
        node, has_agents_code = self._chain.node, bool(self.own_contracts)
        return Evm(node, overlay, number, time_s, self.base_fee_at(number), has_agents_code)
