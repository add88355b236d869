"""The values of a scenario file, as people write them: 25, "25.00", "$2M", "1,000"."""

import re
from datetime import datetime
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from functools import partial
from typing import Annotated, Any

from eth_utils.address import to_checksum_address
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.text import quoted

_NUMBER = re.compile(
    r"(?P<sign>-?)\$?(?P<whole>[1-9]\d{0,2}(?:,\d{3}){1,25}|\d{0,78})(?P<part>\.\d{0,40})?"
    r"(?:e(?P<power>[-+]?\d{1,2}))? ?(?P<unit>[kmb]?)",
    re.ASCII,
)
_POWER_OF_UNIT = {"": 0, "k": 3, "m": 6, "b": 9}
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")


class ScenarioError(ServiceError):
    """A mistake in a scenario file. Each line of the message names a key and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.INVALID_SCENARIO, message)


def not_among(word: object, what: str, known: list[str]) -> str:
    """Says that a word is unknown, and offers the nearest known one or else all of them."""
    by_folded = {each.casefold(): each for each in known}
    close = get_close_matches(str(word).casefold()[:100], by_folded, n=1)
    fix = f"Did you mean {by_folded[close[0]]}?" if close else f"Use one of: {', '.join(known)}."
    return f"{quoted(str(word))} is not {what}. {fix if known else 'There are none.'}"


class Table(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: object) -> object:
        known = [to_camel(name) for name in cls.model_fields]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                raise ValueError(not_among(key, "a key here", known))
        return table


def _number(value: object) -> Fraction:
    text = str(value).strip() if type(value) in (str, int, Decimal) else "?"
    match = _NUMBER.fullmatch(text.lower().replace("_", ""))
    if match is None or not (match["whole"] or (match["part"] or "")[1:]):
        raise ValueError('is not a number. Write it like "25.00", "1,000" or "$2M".')
    digits = match["sign"] + match["whole"].replace(",", "") + (match["part"] or "")
    power = int(match["power"] or 0) + _POWER_OF_UNIT[match["unit"]]
    return Fraction(digits) * Fraction(10) ** power


def _bounded(value: object, *, zero_allowed: bool) -> Fraction:
    number = _number(value)
    if number < 0 or not (number or zero_allowed):
        raise ValueError("must be zero or more." if zero_allowed else "must be above zero.")
    if number > 10**18:
        raise ValueError("is too large. Give whole tokens or dollars, not base units.")
    return number


def _whole(value: object) -> int:
    number = _number(value)
    if number.denominator != 1:
        raise ValueError("must be a whole number.")
    return number.numerator


def _address(value: object) -> str:
    if not (isinstance(value, str) and _ADDRESS.fullmatch(value.strip())):
        raise ValueError('is not an address. Write "0x" and 40 hex digits, in quotes.')
    return to_checksum_address(value.strip())


def _instant(value: object) -> datetime:
    wanted = "must be a date and time with its UTC offset, such as 2026-09-15T15:00:00-04:00."
    try:
        instant = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(wanted) from None
    if instant.tzinfo is None:
        raise ValueError(wanted)
    if not 2000 <= instant.year < 2100:
        raise ValueError("must be in the years 2000 to 2099.")
    return instant


def _token_key(key: object, info: ValidationInfo, kind: str | None) -> str:
    """Validation is given the file's raw `tokens` table as its context."""
    tokens: dict[str, Any] = info.context if isinstance(info.context, dict) else {}
    known = [
        name
        for name, table in tokens.items()
        if kind is None or (isinstance(table, dict) and table.get("kind", "plain") == kind)
    ]
    if key not in known:
        raise ValueError(not_among(key, f"a {f'{kind} ' if kind else ''}token here", known))
    return str(key)


Quantity = Annotated[Fraction, PlainValidator(partial(_bounded, zero_allowed=True))]
Positive = Annotated[Fraction, PlainValidator(partial(_bounded, zero_allowed=False))]
Whole = Annotated[int, BeforeValidator(_whole)]
Address = Annotated[str, PlainValidator(_address)]
Instant = Annotated[datetime, PlainValidator(_instant)]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,63}$")]
Text = Annotated[str, Field(max_length=2_000)]
TokenKey = Annotated[str, BeforeValidator(partial(_token_key, kind=None))]
StockKey = Annotated[str, BeforeValidator(partial(_token_key, kind="stock"))]
PlainKey = Annotated[str, BeforeValidator(partial(_token_key, kind="plain"))]
