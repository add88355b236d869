import json
from typing import Self

import httpx

from crashlab._wire import Reply


class CrashlabError(Exception):
    """The lab answered with an error, or, when `status` is 0, could not be reached.

    After a swap that got no result, such as a 504, `idempotency_key` is the key that it was sent
    under. The swap may have happened: send it again with that key to learn the outcome safely.
    """

    def __init__(
        self, status: int, code: str, message: str, idempotency_key: str | None = None
    ) -> None:
        super().__init__(status, code, message, idempotency_key)
        self.status = status
        self.code = code
        self.message = message
        self.idempotency_key = idempotency_key

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    def __repr__(self) -> str:
        """Without the random key, so that the same crash always reads the same."""
        return f"CrashlabError({self.status}, {self.code!r}, {self.message!r})"

    @classmethod
    def of_reply(cls, reply: Reply, idempotency_key: str | None) -> Self:
        try:
            error = json.loads(reply.body)["error"]
            return cls(reply.status, error["code"], error["message"], idempotency_key)
        except (ValueError, KeyError, TypeError):  # A proxy answered in its own words.
            phrase = httpx.codes.get_reason_phrase(reply.status)
            message = f"HTTP {reply.status} {phrase} is not a lab's reply."
            return cls(reply.status, "http_error", message, idempotency_key)
