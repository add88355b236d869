"""The values that only scenario files have, and their error."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo

from crashlab_kit.amounts import BPS
from crashlab_kit.documents import DocumentError, Whole, not_among
from crashlab_kit.errors import Code, ServiceError

DOLLAR_KEY, WETH_KEY, ETHER_KEY = "USDG", "WETH", "ETH"
"""In a file these stand for the dollar, WETH and ether of whichever chain it is run on."""


class ScenarioError(ServiceError):
    """A mistake in a scenario file. Each line of the message names a key and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.INVALID_SCENARIO, message)


@contextmanager
def as_scenario_errors() -> Iterator[None]:
    try:
        yield
    except DocumentError as error:
        raise ScenarioError(str(error)) from error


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


def _token_key(key: object, info: ValidationInfo, kind: str | None, ether: bool = False) -> object:
    """The context is the file's raw `tokens` table. A stored world was checked, and has none."""
    if info.context is None:
        return key
    tokens: dict[str, Any] = info.context
    known = [
        name
        for name, table in tokens.items()
        if kind is None or (isinstance(table, dict) and table.get("kind", "plain") == kind)
    ]
    if key not in known and not (ether and key == ETHER_KEY):
        raise ValueError(not_among(key, f"a {f'{kind} ' if kind else ''}token here", known))
    return key


Instant = Annotated[datetime, PlainValidator(_instant), PlainSerializer(datetime.isoformat)]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,63}$")]
Text = Annotated[str, Field(max_length=2_000)]
Bps = Annotated[Whole, Field(ge=0, le=BPS)]
Age = Annotated[Whole, Field(ge=0, le=365 * 86_400)]
Decimals = Annotated[Whole, Field(ge=0, le=36)]
AssetKey = Annotated[str, BeforeValidator(partial(_token_key, kind=None, ether=True))]
TokenKey = Annotated[str, BeforeValidator(partial(_token_key, kind=None))]
StockKey = Annotated[str, BeforeValidator(partial(_token_key, kind="stock"))]
PlainKey = Annotated[str, BeforeValidator(partial(_token_key, kind="plain"))]
