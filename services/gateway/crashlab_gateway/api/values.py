"""The values in a request, made fit for a ledger whose reports may be shared with anyone."""

import json
import re
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from crashlab_kit.text import clipped

MAX_VALUE_CHARS = 256
MAX_PROSE_CHARS = 4_096

_CREDENTIAL = re.compile(r"(cl[krs]_)[A-Za-z0-9_-]{43}")


def redacted(text: str) -> str:
    """An agent's error message often quotes the request that failed, with its credential."""
    return _CREDENTIAL.sub(r"\1[redacted]", text)


def kept(text: str, max_chars: int = MAX_VALUE_CHARS) -> str:
    return clipped(redacted(text), max_chars)


def _as_sent(value: object) -> str:
    """Any JSON value as text, so that nonsense reaches the policy and is refused on the record."""
    return kept(value if isinstance(value, str) else json.dumps(value))


def _whole(value: object) -> object:
    """JSON has one kind of number, so a limit of 50.0 is 50. Amounts get no such grace."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _digits(pattern: str, minimum: int) -> WithJsonSchema:
    forms = [{"type": "string", "pattern": pattern}, {"type": "integer", "minimum": minimum}]
    return WithJsonSchema({"anyOf": forms})


Text = AfterValidator(redacted)
Whole = BeforeValidator(_whole)

Prose = Annotated[str, AfterValidator(partial(kept, max_chars=MAX_PROSE_CHARS))]
AsSent = Annotated[str, BeforeValidator(_as_sent)]
Address = Annotated[AsSent, WithJsonSchema({"type": "string", "pattern": "^0[xX][0-9a-fA-F]{40}$"})]
Units = Annotated[AsSent, _digits("^[0-9]+$", 0)]
Amount = Annotated[AsSent, _digits("^0*[1-9][0-9]*$", 1)]
