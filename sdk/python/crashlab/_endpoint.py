"""One request to the lab, with its retries."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from crashlab._errors import CrashlabError
from crashlab._steps import Steps

_BACKOFF_S = (0.25, 0.5, 1.0, 2.0)
_LONGEST_WAIT_S = 60
_RETRIED = frozenset({0, 429, 503})


@dataclass(frozen=True)
class Endpoint:
    http: httpx.Client | httpx.AsyncClient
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
        }
        request = self.http.build_request(
            method,
            self.url + path,
            json=body,
            params=query,
            headers={name: value for name, value in headers.items() if value},
        )
        backoffs_s = iter(_BACKOFF_S)
        while True:
            outcome = yield request
            if not isinstance(outcome, httpx.Response):
                message = f"Cannot reach {self.url}: {outcome}"
                error = CrashlabError(0, "connection_failed", message, idempotency_key)
                retry_after = ""
            else:
                if outcome.is_success:
                    with suppress(ValueError):
                        return outcome.json()
                error = CrashlabError.of_reply(outcome, idempotency_key)
                retry_after = outcome.headers.get("Retry-After", "")
            backoff_s = next(backoffs_s, None)
            if error.status not in _RETRIED or backoff_s is None:
                raise error
            yield min(int(retry_after), _LONGEST_WAIT_S) if retry_after.isdecimal() else backoff_s
