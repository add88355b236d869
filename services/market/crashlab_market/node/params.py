"""The parameters of requests. A method's annotations say how to read its own."""

import re
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator
from pydantic.alias_generators import to_camel

Json = dict[str, Any]

_TAGS = ("earliest", "finalized", "safe", "latest", "pending")


def _hex(pattern: str, wanted: str) -> PlainValidator:
    def read(value: object) -> str:
        if not (isinstance(value, str) and re.fullmatch(f"0x{pattern}", value.lower())):
            raise ValueError(f"must be {wanted}")
        return value.lower()

    return PlainValidator(read)


def _quantity(value: object) -> int:
    if type(value) is int and 0 <= value < 2**256:
        return value
    if not (isinstance(value, str) and re.fullmatch("0x[0-9a-f]{1,64}", value.lower())):
        raise ValueError('must be a number in hex, such as "0x1a"')
    return int(value, 16)


def _block(value: object) -> str | int:
    """A tag or a hash as text, or a number. EIP-1898 wraps either of the last two in an object."""
    if isinstance(value, dict):
        value = value.get("blockHash", value.get("blockNumber"))
    if isinstance(value, str) and (value in _TAGS or re.fullmatch("0x[0-9a-fA-F]{64}", value)):
        return value.lower()
    try:
        return _quantity(value)
    except ValueError:
        raise ValueError(f"must be a block's number in hex, or {', '.join(_TAGS)}") from None


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [] if value is None else [value]


Address = Annotated[str, _hex("[0-9a-f]{40}", "an address: 0x and 40 hex digits")]
Hash = Annotated[str, _hex("[0-9a-f]{64}", "0x and 64 hex digits")]
Data = Annotated[str, _hex("(?:[0-9a-f]{2})*", "0x and an even number of hex digits")]
Quantity = Annotated[int, PlainValidator(_quantity)]
BlockId = Annotated[str | int, PlainValidator(_block)]


def as_bytes(text: str) -> bytes:
    return bytes.fromhex(text[2:])


class _Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)


class Access(_Object):
    address: Address
    storage_keys: list[Hash] = []


class Message(_Object):
    """What a call or a transaction asks of the EVM. Fees are no part of it."""

    sender: Address = Field("0x" + "00" * 20, validation_alias="from")
    to: Address | None = None
    data: Data = Field("0x", validation_alias=AliasChoices("input", "data"))
    value: Quantity = 0
    gas: Quantity | None = None
    access_list: list[Access] = []


class LogQuery(_Object):
    from_block: BlockId = "latest"
    to_block: BlockId = "latest"
    block_hash: Hash | None = None
    address: Annotated[list[Address], BeforeValidator(_listed), Field(max_length=64)] = []
    topics: list[Annotated[list[Hash | None], BeforeValidator(_listed), Field(max_length=64)]] = (
        Field([], max_length=4)
    )
