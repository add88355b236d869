"""The allowances that a wallet gave, read from logs. Addresses are in lower case."""

from collections.abc import Iterable
from typing import NamedTuple

from crashlab_evm.abi import as_bytes, topic, word
from crashlab_evm.profiles import Profile
from crashlab_protos.v1.rpc_pb2 import ChainLog

_APPROVAL = topic("Approval(address,address,uint256)")
_PERMIT2_GRANTS = (
    topic("Approval(address,address,address,uint160,uint48)"),
    topic("Permit(address,address,address,uint160,uint48,uint48)"),
)


class Allowance(NamedTuple):
    token: str
    spender: str
    amount: int
    permit2: str | None = None
    """The Permit2 contract that keeps it. None for one that the token keeps."""
    expires_at_s: int | None = None


def allowances_in(logs: Iterable[ChainLog], chain: Profile, wallet: str) -> list[Allowance]:
    """The last one for each token and spender. ERC-2612's `permit` logs as `approve` does."""
    permit2 = {address.lower() for address in chain.contracts.permit2}
    last: dict[tuple[str, str, str | None], Allowance] = {}
    for log in logs:
        event, *indexed = log.topics or [""]
        named, data = ["0x" + each[-40:] for each in indexed], as_bytes(log.data)
        if named[:1] != [wallet]:
            continue
        if event == _APPROVAL and len(named) == 2:
            given = Allowance(log.address, named[1], word(data))
        elif event in _PERMIT2_GRANTS and log.address in permit2:
            given = Allowance(named[1], named[2], word(data), log.address, word(data, 1))
        else:
            continue
        last[given.token, given.spender, given.permit2] = given
    return list(last.values())
