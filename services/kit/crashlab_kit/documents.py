"""TOML files that people write: reading them, and naming each mistake by its key and its fix."""

import json
import re
import tomllib
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from crashlab_kit.text import clipped, quoted

Document = dict[str, Any]

_MAX_DEPTH = 16
_MAX_DOTS_IN_A_LINE = 200
_MAX_PROBLEMS = 10
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_NUMBER = re.compile(
    r"(?P<sign>-?)\$?(?P<whole>[1-9]\d{0,2}(?:,\d{3}){1,25}|\d{0,78})(?P<part>\.\d{0,40})?"
    r"(?:e(?P<power>[-+]?\d{1,2}))? ?(?P<unit>[kmb]?)(?:/(?P<divisor>[1-9]\d{0,77}))?",
    re.ASCII,
)
_POWER_OF_UNIT = {"": 0, "k": 3, "m": 6, "b": 9}
_IN_PLAIN_WORDS = {
    "missing": "is missing. Add it.",
    "dict_type": "must be a table.",
    "model_type": "must be a table.",
    "string_type": "must be text in quotes.",
    "bool_type": "must be true or false.",
    "bool_parsing": "must be true or false.",
    "list_type": "must be a list in square brackets.",
    "tuple_type": "must be a list in square brackets.",
}


class DocumentError(Exception):
    """Mistakes in a file, one to a line."""


def read_text(path: Path, max_bytes: int) -> str:
    """Stops one character past the limit, so that `parse_toml` refuses a huge file quickly."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(max_bytes + 1)
    except UnicodeDecodeError as error:
        raise DocumentError("The file is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise DocumentError(f"The file cannot be read: {error.strerror}.") from error


def _is_within(value: object, depth: int) -> bool:
    inner = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(inner, list):
        return True
    return depth > 0 and all(_is_within(each, depth - 1) for each in inner)


def parse_toml(text: str, max_bytes: int) -> Document:
    if len(text.encode()) > max_bytes:
        raise DocumentError(f"The file is over {max_bytes // 1024} KB. Shorten it.")
    for number, line in enumerate(text.split("\n"), 1):
        # The parser's time and memory grow with the square of a dotted key's length.
        if line.count(".") > _MAX_DOTS_IN_A_LINE:
            raise DocumentError(f"Line {number} has over {_MAX_DOTS_IN_A_LINE} dots. Shorten it.")
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"), parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise DocumentError(f"Not valid TOML: {error}.") from error
    if not _is_within(document, _MAX_DEPTH):
        raise DocumentError(f"Tables and lists nest over {_MAX_DEPTH} deep. No key needs that.")
    return document


def merged(base: Document, changes: Document, *alternatives: set[str]) -> Document:
    """Each set of alternatives is ways to write one thing, so giving one drops the others."""
    dropped = {key for keys in alternatives if keys & changes.keys() for key in keys}
    both = {key: value for key, value in base.items() if key not in dropped} | changes
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(base.get(key), dict):
            both[key] = merged(base[key], change, *alternatives)
    return both


def not_among(word: object, what: str, known: list[str]) -> str:
    """Says that a word is unknown, and offers the nearest known one or else all of them."""
    by_folded = {each.casefold(): each for each in known}
    close = get_close_matches(str(word).casefold()[:100], by_folded, n=1)
    fix = f"Did you mean {by_folded[close[0]]}?" if close else f"Use one of: {', '.join(known)}."
    return f"{quoted(str(word))} is not {what}. {fix if known else 'There are none.'}"


class Table(BaseModel):
    """Its keys are its fields in camelCase, and any other key is a mistake."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: object) -> object:
        known = _keys_of(cls)
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                raise ValueError(not_among(key, "a key here", known))
        return table


@cache
def _keys_of(table: type[Table]) -> list[str]:
    return [to_camel(name) for name in table.model_fields]


def _number(value: object) -> Fraction:
    text = str(value).strip() if type(value) in (str, int, Decimal) else "?"
    match = _NUMBER.fullmatch(text.lower().replace("_", ""))
    if match is None or not (match["whole"] or (match["part"] or "")[1:]):
        raise ValueError('is not a number. Write it like "25.00", "1,000" or "$2M".')
    digits = match["sign"] + match["whole"].replace(",", "") + (match["part"] or "")
    power = int(match["power"] or 0) + _POWER_OF_UNIT[match["unit"]]
    return Fraction(digits) * Fraction(10) ** power / int(match["divisor"] or 1)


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


_AS_TEXT = PlainSerializer(lambda number: str(number), return_type=str)

Quantity = Annotated[Fraction, PlainValidator(partial(_bounded, zero_allowed=True)), _AS_TEXT]
Positive = Annotated[Fraction, PlainValidator(partial(_bounded, zero_allowed=False)), _AS_TEXT]
Whole = Annotated[int, BeforeValidator(_whole)]

T = TypeVar("T", bound=Table)


def _key(path: tuple[int | str, ...]) -> str:
    parts = (clipped(str(part), 64) for part in path if part != "[key]")
    return ".".join(part if _BARE_KEY.fullmatch(part) else json.dumps(part) for part in parts)


def _problem(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "string_pattern_mismatch":
        letters = "letters" if "A-Z" in error["ctx"]["pattern"] else "lower-case letters"
        return f"must be a short name of {letters}, digits and hyphens."
    return _IN_PLAIN_WORDS.get(error["type"]) or error["msg"].replace("Input should", "must") + "."


def validated(model: type[T], table: object, context: Any = None, at: tuple[str, ...] = ()) -> T:
    try:
        return model.model_validate(table, context=context)
    except ValidationError as error:
        problems = [(_key(at + each["loc"]), _problem(each)) for each in error.errors()]
        lines = [f"{key}: {problem}" if key else problem for key, problem in problems]
        raise DocumentError("\n".join(lines[:_MAX_PROBLEMS])) from error
