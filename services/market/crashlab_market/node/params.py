"""The parameters of requests. A method's annotations say how to read its own."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    model_validator,
)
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


class _Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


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


def _word(value: object) -> str:
    return f"0x{_quantity(value):064x}"


_Word = Annotated[str, PlainValidator(_word)]


class AccountOverride(_Object):
    balance: Quantity | None = None
    nonce: Annotated[Quantity, Field(lt=2**64)] | None = None
    code: Data | None = None
    state: dict[_Word, _Word] | None = None
    state_diff: dict[_Word, _Word] | None = None

    @model_validator(mode="after")
    def _has_one_storage(self) -> Self:
        if self.state is not None and self.state_diff is not None:
            raise ValueError("account has both 'state' and 'stateDiff'")
        return self


StateOverrides = dict[Address, AccountOverride]


class BlockOverrides(_Object):
    number: Annotated[Quantity, Field(lt=2**63)] | None = None
    time: Annotated[Quantity, Field(lt=2**63)] | None = None
    base_fee: Annotated[Quantity, Field(lt=2**63)] | None = Field(
        None, validation_alias=AliasChoices("baseFeePerGas", "baseFee")
    )


class SimulatedBlock(_Object):
    block_overrides: BlockOverrides | None = None
    state_overrides: StateOverrides | None = None
    calls: list[Message] = []


class Simulation(_Object):
    block_state_calls: list[SimulatedBlock]
    trace_transfers: bool = False


class LogQuery(_Object):
    from_block: BlockId = "latest"
    to_block: BlockId = "latest"
    block_hash: Hash | None = None
    address: Annotated[list[Address], BeforeValidator(_listed), Field(max_length=64)] = []
    topics: list[Annotated[list[Hash | None], BeforeValidator(_listed), Field(max_length=64)]] = (
        Field([], max_length=4)
    )

    @model_validator(mode="after")
    def _names_blocks_once(self) -> Self:
        if self.block_hash and self.model_fields_set & {"from_block", "to_block"}:
            raise ValueError("cannot specify both blockHash and fromBlock/toBlock")
        return self
