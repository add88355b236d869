"""The methods that search logs, at once or through a filter. Nobody traded before the run."""

from crashlab_kit.aside import aside_if
from crashlab_kit.json_rpc import RpcCode
from crashlab_market.node import views
from crashlab_market.node.errors import NodeError, past_limit
from crashlab_market.node.history import History
from crashlab_market.node.limits import MAX_FILTERS
from crashlab_market.node.params import Json, LogQuery, Quantity
from crashlab_market.node.request import NodeRequest, method
from crashlab_protos.v1.rpc_pb2 import ChainFilter


def _range(history: History, query: LogQuery) -> tuple[int, int]:
    ends = (query.block_hash,) * 2 if query.block_hash else (query.from_block, query.to_block)
    first, last = (end if isinstance(end, int) else history.require(end) for end in ends)
    if first > last and isinstance(query.to_block, int):
        raise NodeError("invalid block range params", RpcCode.INVALID_PARAMS)
    return first, min(last, history.head)


def _matches(query: LogQuery, log: Json) -> bool:
    if (query.address and log["address"] not in query.address) or (
        len(query.topics) > len(log["topics"])
    ):
        return False
    pairs = zip(query.topics, log["topics"], strict=False)
    return all(not wanted or None in wanted or topic in wanted for wanted, topic in pairs)


def _found(request: NodeRequest, query: LogQuery, first: int, last: int) -> list[Json]:
    """Whatever the range, the cost is bounded by the run's transactions."""
    found = []
    for sent in request.history.between(first, last):
        if logs := [log for log in views.logs(request.history, sent) if _matches(query, log)]:
            request.shows_outcome_of(sent)
            found += logs
    request.asked, request.told = f"logs of blocks {first} to {last}", f"{len(found)} found"
    return found


async def _search(request: NodeRequest, query: LogQuery, first: int, last: int) -> list[Json]:
    return await aside_if(request.has_archives, _found, request, query, first, last)


@method("eth_getLogs")
async def logs(request: NodeRequest, query: LogQuery) -> list[Json]:
    head = request.history.head
    if any(isinstance(end, int) and end > head for end in (query.from_block, query.to_block)):
        message = f"block range extends beyond current head block: the latest is {head}"
        raise NodeError(message, RpcCode.INVALID_PARAMS)
    return await _search(request, query, *_range(request.history, query))


def _install(request: NodeRequest, query: str | None, seen_transactions: int | None = None) -> str:
    state = request.history.state
    if len(state.filters) >= MAX_FILTERS:
        raise past_limit(f"a run may have {MAX_FILTERS} filters. Uninstall one")
    state.last_filter_id += 1
    state.filters[state.last_filter_id].CopyFrom(
        ChainFilter(
            query=query, seen_block=request.history.head, seen_transactions=seen_transactions
        )
    )
    return hex(state.last_filter_id)


def _installed(request: NodeRequest, filter_id: int) -> ChainFilter | None:
    filters = request.history.state.filters
    return filters[filter_id] if filter_id in set(filters) else None


@method("eth_newFilter")
async def new_filter(request: NodeRequest, query: LogQuery) -> str:
    return _install(request, query.model_dump_json(exclude_unset=True))


@method("eth_newBlockFilter")
async def new_block_filter(request: NodeRequest) -> str:
    return _install(request, None)


@method("eth_newPendingTransactionFilter")
async def new_pending_filter(request: NodeRequest) -> str:
    return _install(request, None, request.history.sent_count)


@method("eth_uninstallFilter")
async def uninstall_filter(request: NodeRequest, filter_id: Quantity) -> bool:
    if _installed(request, filter_id) is None:
        return False
    del request.history.state.filters[filter_id]
    return True


@method("eth_getFilterLogs")
async def filter_logs(request: NodeRequest, filter_id: Quantity) -> list[Json]:
    installed = _installed(request, filter_id)
    if installed is None or not installed.HasField("query"):
        raise NodeError("filter not found")
    query = LogQuery.model_validate_json(installed.query)
    return await _search(request, query, *_range(request.history, query))


@method("eth_getFilterChanges")
async def filter_changes(request: NodeRequest, filter_id: Quantity) -> list[Json] | list[str]:
    history, installed = request.history, _installed(request, filter_id)
    if installed is None:
        raise NodeError("filter not found")
    if installed.HasField("seen_transactions"):
        fresh = history.sent_since(installed.seen_transactions)
        installed.seen_transactions = history.sent_count
        return fresh
    if installed.seen_block == history.head:
        history.advance()
    first, installed.seen_block = installed.seen_block + 1, history.head
    if not installed.HasField("query"):
        return [history.hash_of(number) for number in range(first, history.head + 1)]
    query = LogQuery.model_validate_json(installed.query)
    if isinstance(query.from_block, int):
        first = max(first, query.from_block)
    return await _search(request, query, first, _range(history, query)[1])
