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
