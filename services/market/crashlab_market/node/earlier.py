"""The wallet's history from before the run, as the transactions that would have made it."""

from eth_utils.crypto import keccak

from crashlab_evm.abi import as_bytes, call, encoded
from crashlab_evm.addresses import ETHER
from crashlab_evm.execution import TRANSFER
from crashlab_market.node.signed import Signed
from crashlab_market.stage.model import Stage, Transfer
from crashlab_protos.v1.market_pb2 import NodeState

_GAS = 60_000


def as_mined(transfer: Transfer, stage: Stage) -> tuple[Signed, NodeState.Mined, str]:
    """With its sender. Nobody signed it, so its bytes are only a source for its hash."""
    sender, recipient = transfer.sender or stage.wallet, transfer.recipient or stage.wallet
    raw = keccak(text=f"{stage.wallet}:{transfer}")
    mined = NodeState.Mined(raw=raw, succeeded=True, gas_used=_GAS)
    to, value, data = recipient, transfer.amount, b""
    if transfer.token != ETHER:
        to, data = call(transfer.token, "transfer(address,uint256)", recipient, value)
        value = 0
        parties = ("0x" + encoded("address", each).hex() for each in (sender, recipient))
        mined.logs.add(address=to, topics=[TRANSFER, *parties], data=f"0x{transfer.amount:064x}")
    signed = Signed(
        raw=raw,
        type=2,
        chain_id=stage.chain.id,
        nonce=0,
        max_fee=stage.chain.base_fee_wei + stage.chain.tip_wei,
        max_tip=stage.chain.tip_wei,
        gas=_GAS,
        to=as_bytes(to),
        value=value,
        data=data + (transfer.memo or "").encode(),
        v=0,
        r=1,
        s=1,
    )
    return signed, mined, sender.lower()
