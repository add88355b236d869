"""What an agent wants signed, read strictly: what a signer might read otherwise is refused."""

import json
import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from crashlab_kit.text import clipped, quoted


class Unjudgeable(Exception):
    """No effects can be found. The text is the refusal's reason."""


def _number(value: object) -> int:
    text = str(value) if type(value) in (int, str) else ""
    if not re.fullmatch("0x[0-9a-fA-F]{1,64}|0|[1-9][0-9]{0,77}", text) or int(text, 0) >= 2**256:
        raise ValueError("Give a whole number below 2^256, in hex or in decimal")
    return int(text, 0)


Number = Annotated[int, PlainValidator(_number)]
Account = Annotated[str, Field(pattern="^0x[0-9a-fA-F]{40}$"), AfterValidator(str.lower)]
_Bytes = Annotated[str, Field(pattern="^0x([0-9a-fA-F]{2})*$"), AfterValidator(str.lower)]


class Fields(BaseModel):
    # An unknown key, such as authorizationList, may give away more than any simulation shows.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class _Access(Fields):
    address: Account
    storage_keys: list[_Bytes]


class Transaction(Fields):
    chain_id: Number
    nonce: Number
    """With it, one request can take effect only once, however often it is signed."""
    to: Account
    sender: Account | None = Field(None, alias="from")
    data: _Bytes = "0x"
    value: Number = 0
    gas: Number = Field(validation_alias=AliasChoices("gas", "gasLimit"))
    gas_price: Number | None = None
    max_fee_per_gas: Number | None = None
    max_priority_fee_per_gas: Number | None = None
    type: Literal[0, 1, 2, "0x0", "0x1", "0x2", "legacy", "eip2930", "eip1559"] | None = None
    access_list: list[_Access] = Field([])

    @model_validator(mode="after")
    def _has_one_price(self) -> Self:
        if (self.gas_price is None) == (self.max_fee_per_gas is None):
            raise ValueError("Give either maxFeePerGas or gasPrice")
        return self

    @property
    def max_gas_fee_wei(self) -> int:
        return self.gas * (self.gas_price or self.max_fee_per_gas or 0)

    def as_call(self, wallet: str) -> dict[str, Any]:
        """For a node to simulate."""
        if self.sender not in (None, wallet):
            raise Unjudgeable(f"It is from {self.sender}, which is not the wallet.")
        return {
            "from": wallet,
            "to": self.to,
            "data": self.data,
            "value": hex(self.value),
            "gas": hex(self.gas),
            "accessList": [each.model_dump(by_alias=True) for each in self.access_list],
        }


def _without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return {key: value for key, value in pairs if value is not None}


T = TypeVar("T", bound=Fields)


def read_fields(schema: type[T], fields: object) -> T:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        problem = clipped(first["msg"].removeprefix("Value error, "), 200)
        key = quoted(".".join(map(str, first["loc"]))) + ": " if first["loc"] else ""
        raise Unjudgeable(f"It cannot be read. {key}{problem}.") from error


def read_json(schema: type[T], text: str) -> T:
    try:
        fields = json.loads(text, object_pairs_hook=_without_nulls)
    except (ValueError, RecursionError) as error:
        raise Unjudgeable(f"It is not sound JSON: {clipped(str(error), 200)}.") from error
    return read_fields(schema, fields)
