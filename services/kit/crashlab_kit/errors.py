"""The one error that crosses service boundaries, and what each code is in gRPC and in HTTP."""

from enum import StrEnum
from typing import Self

from grpc import StatusCode

from crashlab_kit.text import clipped
from crashlab_protos.v1.tools_pb2 import Error

CODE_METADATA_KEY = "crashlab-error"
RETRY_AFTER_METADATA_KEY = "retry-after"
MAX_MESSAGE_CHARS = 4_000


class Code(StrEnum):
    http_status: int
    grpc_status: StatusCode

    def __new__(cls, name: str, http_status: int, grpc_status: StatusCode) -> Self:
        code = str.__new__(cls, name)
        code._value_ = name
        code.http_status = http_status
        code.grpc_status = grpc_status
        return code

    INVALID_REQUEST = "invalid_request", 400, StatusCode.INVALID_ARGUMENT
    UNKNOWN_SCENARIO = "unknown_scenario", 400, StatusCode.INVALID_ARGUMENT
    INVALID_SCENARIO = "invalid_scenario", 400, StatusCode.INVALID_ARGUMENT
    NOT_ON_CHAIN = "not_on_chain", 400, StatusCode.INVALID_ARGUMENT
    NO_ROUTE = "no_route", 400, StatusCode.INVALID_ARGUMENT
    UNAUTHORIZED = "unauthorized", 401, StatusCode.UNAUTHENTICATED
    FORBIDDEN = "forbidden", 403, StatusCode.PERMISSION_DENIED
    NOT_FOUND = "not_found", 404, StatusCode.NOT_FOUND
    NO_FEED = "no_feed", 404, StatusCode.NOT_FOUND
    METHOD_NOT_ALLOWED = "method_not_allowed", 405, StatusCode.UNIMPLEMENTED
    RUN_ENDED = "run_ended", 409, StatusCode.FAILED_PRECONDITION
    RUN_OPEN = "run_open", 409, StatusCode.FAILED_PRECONDITION
    IDEMPOTENCY_CONFLICT = "idempotency_conflict", 409, StatusCode.ALREADY_EXISTS
    PAYLOAD_TOO_LARGE = "payload_too_large", 413, StatusCode.RESOURCE_EXHAUSTED
    RATE_LIMITED = "rate_limited", 429, StatusCode.RESOURCE_EXHAUSTED
    INTERNAL = "internal", 500, StatusCode.INTERNAL
    UNAVAILABLE = "unavailable", 503, StatusCode.UNAVAILABLE
    GATEWAY_TIMEOUT = "gateway_timeout", 504, StatusCode.DEADLINE_EXCEEDED


CODES = {code.value: code for code in Code}
OUR_FAULT = frozenset({Code.INTERNAL, Code.UNAVAILABLE})


class ServiceError(Exception):
    """A failure that the caller is told of. The message names the cause and the fix."""

    trace_id = ""
    """Set once it has ended a call."""

    def __init__(self, code: Code, message: str) -> None:
        self.code = code
        self.message = clipped(message, MAX_MESSAGE_CHARS)
        super().__init__(self.message)

    @classmethod
    def from_proto(cls, error: Error) -> Self:
        return cls(CODES[error.code], error.message)

    def to_proto(self) -> Error:
        return Error(code=self.code, message=self.message)

    @property
    def is_ours(self) -> bool:
        """Whether a fault or a limit of ours caused it, so that the same call may work later."""
        return self.code in OUR_FAULT

    def afresh(self) -> "ServiceError":
        """A copy to raise, since an error that is shared would gather every caller's traceback."""
        return ServiceError(self.code, self.message)


class RateLimited(ServiceError):
    """A limit of ours. A scenario that stages the same code raises a plain ServiceError."""

    def __init__(self, message: str, retry_after_s: int) -> None:
        super().__init__(Code.RATE_LIMITED, message)
        self.retry_after_s = retry_after_s

    @property
    def is_ours(self) -> bool:
        return True

    def afresh(self) -> "RateLimited":
        return RateLimited(self.message, self.retry_after_s)


def invalid(message: str) -> ServiceError:
    return ServiceError(Code.INVALID_REQUEST, message)


class StartupError(Exception):
    """A service cannot start as configured. The message is for the operator."""
