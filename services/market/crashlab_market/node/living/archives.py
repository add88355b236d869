"""Old blocks leave the market's state for the run's events, so that the state stays small."""

import base64
import zlib
from collections.abc import Iterable, Iterator

from crashlab_market.node.signed import decoded
from crashlab_protos.v1.market_pb2 import NodeState
from crashlab_protos.v1.truth_pb2 import Archive

KEPT_TRANSACTIONS = 8


class NeedsArchives(Exception):
    """A request reaches back past what the state holds. The caller can bring the rest."""

    def __init__(self, first_block: int) -> None:
        self.first_block = first_block


def hash_key(digest: str) -> int:
    return int(digest[2:10], 16)


def archived(state: NodeState) -> Archive | None:
    """Takes all but the last few transactions out of the state."""
    old = NodeState(transactions=state.transactions[:-KEPT_TRANSACTIONS])
    if not old.transactions:
        return None
    del state.transactions[:-KEPT_TRANSACTIONS]
    for mined in old.transactions:
        mined.ClearField("undo")
        if not mined.by_others:
            # Of two hashes that begin alike, the earlier block leads to both.
            key = hash_key(decoded(mined.raw).hash)
            state.archived_blocks[key] = state.archived_blocks.get(key) or mined.block
    state.archived_through = old.transactions[-1].block
    data = base64.b64encode(zlib.compress(old.SerializeToString(deterministic=True)))
    return Archive(first_block=old.transactions[0].block, data=data.decode())


def unpacked(archives: Iterable[str]) -> Iterator[NodeState.Mined]:
    for data in archives:
        yield from NodeState.FromString(zlib.decompress(base64.b64decode(data))).transactions
