"""JSON-RPC errors. Client libraries match a node's wording, so messages begin as geth's do."""

from crashlab_evm.frames import Frame
from crashlab_kit.json_rpc import RpcCode
from crashlab_protos.v1.rpc_pb2 import RpcError


class NodeError(Exception):
    def __init__(
        self,
        message: str,
        code: int = RpcCode.SERVER,
        data: str | None = None,
        *,
        gap: str | None = None,
    ) -> None:
        super().__init__(message)
        self.gap = gap
        """What a real node has and this one lacks, where that is the cause."""
        self.proto = RpcError(code=code, message=message, data=data)


def past_limit(message: str) -> NodeError:
    """Not -32005, "limit exceeded", which libraries take for a reason to try again."""
    return NodeError(f"limit reached: {message}")


def failure_of(frame: Frame) -> NodeError:
    if not frame.reverted:
        return NodeError(frame.failure)
    return NodeError(frame.failure, RpcCode.REVERTED, "0x" + frame.output.hex())
