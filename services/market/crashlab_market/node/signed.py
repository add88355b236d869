"""Signed transactions: legacy ones, and those of types 1 (EIP-2930) and 2 (EIP-1559)."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import rlp
from eth_keys.constants import SECPK1_N
from eth_keys.datatypes import Signature
from eth_keys.exceptions import BadSignature
from eth_utils.crypto import keccak
from eth_utils.exceptions import ValidationError
from rlp.sedes import Binary, CountableList, List, big_endian_int, binary

from crashlab_kit.json_rpc import RpcCode
from crashlab_market.node.errors import NodeError
from crashlab_market.node.params import Access, Message

_CALL = ("gas", "to", "value", "data")
_FIELDS_BY_TYPE = {
    0: ("nonce", "max_fee", *_CALL, "v", "r", "s"),
    1: ("chain_id", "nonce", "max_fee", *_CALL, "access_list", "v", "r", "s"),
    2: ("chain_id", "nonce", "max_tip", "max_fee", *_CALL, "access_list", "v", "r", "s"),
}
_SEDES = {
    "to": Binary.fixed_length(20, allow_empty=True),
    "data": binary,
    "access_list": CountableList(
        List([Binary.fixed_length(20), CountableList(Binary.fixed_length(32))])
    ),
}
_NEWER_TYPES = (3, 4)
"""Those with blobs (EIP-4844), and those that set an account's code (EIP-7702)."""
_FIRST_LIST_BYTE = 0xC0
_EIP_155_OFFSET = 35


@dataclass(frozen=True)
class Signed:
    raw: bytes
    type: int
    chain_id: int | None
    """None in a legacy transaction that is valid on every chain."""
    nonce: int
    max_fee: int
    max_tip: int
    gas: int
    to: bytes
    value: int
    data: bytes
    v: int
    r: int
    s: int
    access_list: tuple[tuple[bytes, tuple[bytes, ...]], ...] = ()

    @cached_property
    def hash(self) -> str:
        return "0x" + keccak(self.raw).hex()

    def gas_price(self, base_fee_wei: int) -> int:
        return min(self.max_fee, base_fee_wei + self.max_tip)

    def message(self, sender: str) -> Message:
        return Message(
            sender=sender,
            to="0x" + self.to.hex() if self.to else None,
            data="0x" + self.data.hex(),
            value=self.value,
            gas=self.gas,
            access_list=[
                Access(address="0x" + at.hex(), storage_keys=["0x" + key.hex() for key in keys])
                for at, keys in self.access_list
            ],
        )

    def sender(self) -> str:
        if self.type:
            signed = self.raw[:1] + rlp.encode(rlp.decode(self.raw[1:])[:-3])
            parity = self.v
        else:
            signed = rlp.encode([*rlp.decode(self.raw)[:-3], self.chain_id, 0, 0])
            parity = (self.v - _EIP_155_OFFSET) % 2
        invalid = NodeError("invalid sender: the signature is not valid")
        if self.s > SECPK1_N // 2:  # Or anyone could give the transaction a second hash.
            raise invalid
        try:
            key = Signature(vrs=(parity, self.r, self.s)).recover_public_key_from_msg(signed)
        except (BadSignature, ValidationError):
            raise invalid from None
        return str(key.to_address())

    def created_by(self, sender: str) -> str | None:
        """The address of the contract that it deploys, if it deploys one."""
        if self.to:
            return None
        return "0x" + keccak(rlp.encode([bytes.fromhex(sender[2:]), self.nonce]))[12:].hex()


@lru_cache(maxsize=512)
def decoded(raw: bytes) -> Signed:
    malformed = NodeError("failed to decode signed transaction", RpcCode.INVALID_PARAMS)
    if not raw or not raw[0]:
        raise malformed
    kind, body = (0, raw) if raw[0] >= _FIRST_LIST_BYTE else (raw[0], raw[1:])
    if kind not in _FIELDS_BY_TYPE:
        gap = f"The node lacks transactions of type {kind}." if kind in _NEWER_TYPES else None
        raise NodeError(
            "transaction type not supported: send a legacy one, or type 1 or 2", gap=gap
        )
    names = _FIELDS_BY_TYPE[kind]
    try:
        values = rlp.decode(body, List([_SEDES.get(name, big_endian_int) for name in names]))
    except (rlp.RLPException, RecursionError):
        raise malformed from None
    if any(isinstance(value, int) and value >> 256 for value in values):
        raise malformed
    fields: dict[str, Any] = dict(zip(names, values, strict=True))
    fields.setdefault("max_tip", fields["max_fee"])
    if not kind:
        offset_v = fields["v"] - _EIP_155_OFFSET
        fields["chain_id"] = offset_v // 2 if offset_v >= 0 else None
    return Signed(raw, kind, **fields)
