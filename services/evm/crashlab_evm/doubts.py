"""Reasons why the effects of a traced transaction may not be all that it does once it is sent."""

from collections.abc import Iterator

from crashlab_evm.abi import topic
from crashlab_evm.execution import TRANSFER, Execution
from crashlab_evm.functions import function_name
from crashlab_protos.v1.rpc_pb2 import ChainLog

# Effects hold only ether and ERC-20s. These move or approve NFTs: each is an event with its count
# of topics, since ERC-721 uses the names of ERC-20.
_NFT_EVENTS = {
    (TRANSFER, 4),
    (topic("Approval(address,address,uint256)"), 4),
    (topic("ApprovalForAll(address,address,bool)"), 3),
    (topic("TransferSingle(address,address,address,uint256,uint256)"), 4),
    (topic("TransferBatch(address,address,address,uint256[],uint256[])"), 4),
}


def _touches_nft(log: ChainLog, wallet: str) -> bool:
    event, *indexed = log.topics or [""]
    return (event, len(log.topics)) in _NFT_EVENTS and wallet[2:] in (t[-40:] for t in indexed)


def _doubts(execution: Execution) -> Iterator[str]:
    frame = execution.frame
    if not frame.succeeded:
        yield f"It fails in the simulation: {frame.failure}."
    if frame.creates:
        yield "It deploys a contract."
    if frame.data and frame.to == execution.wallet:
        yield "It calls the wallet's own code."
    if frame.data and not function_name(frame.data):
        yield f"It calls the function 0x{frame.data[:4].hex()}, which cannot be decoded."
    if not all(each.succeeded for each in frame.walk()):
        yield "A call within it fails, and might succeed later with other effects."
    if frame.data and not execution.logs:
        yield "The trace shows no log, so what the call does cannot be read."
    if any(_touches_nft(log, execution.wallet) for log in execution.logs):
        yield "It moves or approves an NFT, which has no price."


def doubt_about(execution: Execution) -> str | None:
    return next(_doubts(execution), None)
