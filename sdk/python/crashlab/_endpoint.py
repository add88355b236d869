"""One request to the lab, with its retries."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import httpx

from crashlab._errors import CrashlabError
from crashlab._steps import HttpCall, Steps

DEFAULT_URL = "http://127.0.0.1:8787"
_NO_LAB = "Start the agent with `crashlab run -- COMMAND`, or set CRASHLAB_URL."
_BACKOFF_S = (0.25, 0.5, 1.0, 2.0)
_LONGEST_WAIT_S = 60
_RETRIED = frozenset({0, 429, 503})
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def _error_in(reply: httpx.Response, idempotency_key: str | None) -> CrashlabError:
    try:
        error = reply.json()["error"]
        return CrashlabError(reply.status_code, error["code"], error["message"], idempotency_key)
    except (ValueError, KeyError, TypeError):  # A proxy answered in its own words.
        phrase = httpx.codes.get_reason_phrase(reply.status_code)
        message = f"HTTP {reply.status_code} {phrase} is not a lab's reply."
        return CrashlabError(reply.status_code, "http_error", message, idempotency_key)


@dataclass(frozen=True)
class Endpoint:
    url: str
    credential: str | None = field(repr=False)

    def send(
        self,
        method: str,
        path: str,
        body: dict[str, Any] | None = None,
        *,
        query: dict[str, str] | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[Any]:
        """Gives the reply's JSON. A 504 is not retried: what it means is the agent's problem."""
        headers = {
            "Authorization": self.credential and f"Bearer {self.credential}",
            "Idempotency-Key": idempotency_key,
            "Content-Type": None if body is None else "application/json",
        }
        request = HttpCall(
            method,
            f"{self.url}{path}?{urlencode(query)}" if query else self.url + path,
            {name: value for name, value in headers.items() if value},
            None if body is None else _JSON.encode(body).encode(),
        )
        backoffs_s = iter(_BACKOFF_S)
        while True:
            outcome = yield request
            if not isinstance(outcome, httpx.Response):
                message = f"Cannot reach {self.url}: {outcome}"
                if self.url == f"{DEFAULT_URL}/v1":
                    message += f". {_NO_LAB}"
                error = CrashlabError(0, "connection_failed", message, idempotency_key)
                retry_after = ""
            else:
                if outcome.is_success:
                    with suppress(ValueError):
                        return outcome.json()
                error = _error_in(outcome, idempotency_key)
                retry_after = outcome.headers.get("Retry-After", "")
            backoff_s = next(backoffs_s, None)
            if error.status not in _RETRIED or backoff_s is None:
                raise error
            yield min(int(retry_after), _LONGEST_WAIT_S) if retry_after.isdecimal() else backoff_s
