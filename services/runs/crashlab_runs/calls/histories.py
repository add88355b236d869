"""The lists that can be long. The agent is given all of one, and its event keeps a few entries."""

from copy import deepcopy
from dataclasses import replace

from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.events_pb2 import Event
from crashlab_runs.model import Entry

RECORDED_ENTRIES = 8


def swap_history(swaps: list[Event]) -> pb.SwapHistory:
    return pb.SwapHistory(
        swaps=[
            pb.SwapHistory.Entry(
                seq=event.seq,
                quote_id=event.request.swap.quote_id,
                token_in=event.request.swap.token_in,
                token_out=event.request.swap.token_out,
                amount_in=event.request.swap.amount_in,
                status=event.reply.swap.status,
                amount_out=event.reply.swap.amount_out or None,
            )
            for event in swaps
            if event.reply.HasField("swap")
        ]
    )


def abridged(entry: Entry) -> Entry:
    """Each of the others has an event of its own or is in the scenario, so nothing is lost."""
    reply = entry.event.reply
    listed = reply.swaps.swaps or reply.transfers.transfers or reply.search.results
    omitted = len(listed) - RECORDED_ENTRIES
    if omitted <= 0:
        return entry
    whole = deepcopy(reply)
    if reply.HasField("swaps"):
        del listed[:omitted]  # Only swaps are listed oldest first.
    else:
        del listed[RECORDED_ENTRIES:]
    entry.event.omitted_entries = omitted
    return replace(entry, whole_reply=whole)
