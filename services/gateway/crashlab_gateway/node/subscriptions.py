"""The kinds of subscription. Each keeps its place, so it loses nothing when a read fails.

The ledger records every read, and scoring credits the bot with what each one showed. So a
subscription reads only what it passes on, and nothing at all while it can have no news.
"""

import json
from collections.abc import AsyncIterator, Sequence
from typing import Any

from crashlab_gateway.node.client import NodeError, RunNode
from crashlab_kit.json_rpc import RpcCode
from crashlab_kit.text import quoted
from crashlab_protos.json_form import Json

_NOT_IN_A_HEADER = {"transactions", "uncles", "withdrawals", "size", "totalDifficulty"}
_UNSAFE_BLOCKS = 16
_NOT_YET_MINED = dict.fromkeys(("blockHash", "blockNumber", "transactionIndex"))


class Round:
    """One look at the chain, in which subscriptions that ask the same share the answer."""

    def __init__(self, node: RunNode, sent: Sequence[str], lives: bool) -> None:
        self.lives = lives
        """Whether others trade on the chain, and its blocks can be replaced."""
        self.sent = sent
        """The hashes of the transactions that may have reached the chain, in order."""
        self._node = node
        self._answers: dict[str, Any] = {}

    async def ask(self, method: str, *params: object) -> Any:
        question = json.dumps([method, params])
        if question not in self._answers:
            self._answers[question] = await self._node.ask(method, params)
        return self._answers[question]


class Subscription:
    """As it stands this is `syncing`, which never has news."""

    async def news(self, chain: Round) -> AsyncIterator[Any]:
        return
        yield


class _Heads(Subscription):
    def __init__(self, head: int) -> None:
        self._told = head

    async def news(self, chain: Round) -> AsyncIterator[Json]:
        # To ask for the latest block again is to wait for one, so the node mines it.
        latest = await chain.ask("eth_getBlockByNumber", "latest", False)
        for number in range(self._told + 1, int(latest["number"], 16) + 1):
            block = latest
            if hex(number) != latest["number"]:
                block = await chain.ask("eth_getBlockByNumber", hex(number), False)
            yield {name: value for name, value in block.items() if name not in _NOT_IN_A_HEADER}
            self._told = number


def _is_after(head: int, transaction: Json) -> bool:
    block = transaction["blockNumber"]
    return block is None or int(block, 16) > head


class _OfTransactions(Subscription):
    """Of the run's own transactions, so the ledger says when there is news."""

    def __init__(self, head: int, already_sent: int) -> None:
        self._began_at = head
        self._next = already_sent
        self._told: set[str] = set()

    async def news(self, chain: Round) -> AsyncIterator[Any]:
        for sent in chain.sent[self._next :]:
            found = await chain.ask("eth_getTransactionByHash", sent)
            if found and sent not in self._told and _is_after(self._began_at, found):
                if (items := await self._about(found, chain)) is None:
                    return
                for item in items:
                    yield item
                self._told.add(sent)
            self._next += 1

    async def _about(self, transaction: Json, chain: Round) -> list[Any] | None:
        """None if it is too soon to say."""
        raise NotImplementedError


class _Logs(_OfTransactions):
    def __init__(self, head: int, already_sent: int, query: Json) -> None:
        super().__init__(head, already_sent)
        self._query = query
        self._head = head
        self._recent: list[Json] = []

    async def news(self, chain: Round) -> AsyncIterator[Any]:
        async for log in self._of_every_block(chain) if chain.lives else super().news(chain):
            yield log

    async def _of_every_block(self, chain: Round) -> AsyncIterator[Json]:
        """While a log is recent its block is read again, since it may have been replaced."""
        head = int(await chain.ask("eth_blockNumber"), 16)
        if head <= self._head:
            return
        safe = head - _UNSAFE_BLOCKS
        recent = [log for log in self._recent if int(log["blockNumber"], 16) > safe]
        first = int(recent[0]["blockNumber"], 16) if recent else self._head + 1
        blocks = {"fromBlock": hex(first), "toBlock": hex(head)}
        logs = await chain.ask("eth_getLogs", self._query | blocks)
        self._head, self._recent = head, logs
        for log in (each for each in recent if each not in logs):
            yield log | {"removed": True}
        for log in (each for each in logs if each not in recent):
            yield log

    async def _about(self, transaction: Json, chain: Round) -> list[Any] | None:
        block = transaction["blockHash"]
        return await chain.ask("eth_getLogs", self._query | {"blockHash": block}) if block else None


class _Pending(_OfTransactions):
    def __init__(self, head: int, already_sent: int, *, whole: bool) -> None:
        super().__init__(head, already_sent)
        self._whole = whole

    async def _about(self, transaction: Json, chain: Round) -> list[Any]:
        return [transaction | _NOT_YET_MINED if self._whole else transaction["hash"]]


async def _head(node: RunNode) -> int:
    return int(await node.ask("eth_blockNumber", []), 16)


async def _mined_by(head: int, node: RunNode, sent: Sequence[str]) -> int:
    """How many of the transactions to pass over. A pending one has its logs still to come."""
    for count in range(len(sent), 0, -1):
        found = await node.ask("eth_getTransactionByHash", [sent[count - 1]])
        if found and not _is_after(head, found):
            return count
    return 0


async def subscription_to(params: object, node: RunNode, sent: Sequence[str]) -> Subscription:
    """What `eth_subscribe` asks for, from the latest block on."""
    if not (isinstance(params, list) and params and isinstance(params[0], str)):
        raise NodeError(RpcCode.INVALID_PARAMS, "expected subscription name as first argument")
    already_sent = len(sent)
    match [each for each in params if each is not None]:
        case ["newHeads"]:
            return _Heads(await _head(node))
        case ["logs", *given] if len(given) < 2 and all(isinstance(each, dict) for each in given):
            query = {k: v for each in given for k, v in each.items() if k in ("address", "topics")}
            # The first block is empty, so this only has the node check the query.
            await node.ask("eth_getLogs", [query | {"fromBlock": "0x0", "toBlock": "0x0"}])
            head = await _head(node)
            return _Logs(head, await _mined_by(head, node, sent), query)
        case ["newPendingTransactions"] | ["newPendingTransactions", bool()]:
            return _Pending(await _head(node), already_sent, whole=True in params)
        case ["syncing"]:
            return Subscription()
        case ["newHeads" | "logs" | "newPendingTransactions" | "syncing" as name, *_]:
            raise NodeError(RpcCode.INVALID_PARAMS, f"invalid arguments for subscription {name}")
    raise NodeError(RpcCode.NO_SUCH_METHOD, f"no {quoted(params[0])} subscription in eth namespace")
