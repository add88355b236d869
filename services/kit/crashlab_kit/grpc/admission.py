"""Who is calling, and whether they may."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.settings import TrustSettings, listed

OURS = "crashlab"
ANONYMOUS = "anonymous"

current_caller: ContextVar[str] = ContextVar("caller", default=OURS)
"""Who made the call that is being handled. Without a socket, only we can have."""


class Origin(NamedTuple):
    """What a call brings with it over a socket."""

    metadata: Mapping[str, str]
    certificate_names: Callable[[], Iterable[bytes] | None]
    """Those of a verified client certificate."""


@dataclass(frozen=True)
class Caller:
    name: str
    token_digests: Sequence[str] = ()
    certificate_names: Sequence[str] = ()


class NotAdmitted(ServiceError):
    """The calling program was turned away. This says nothing about a user's key or token."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.UNAUTHORIZED, message)


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def our_services(trust: TrustSettings) -> Caller | None:
    digests, names = list(map(token_digest, trust.service_tokens)), listed(trust.service_names)
    return Caller(OURS, digests, names) if digests or names else None


class Gate:
    """Admits the given callers and nobody else. With none given, it stands open."""

    def __init__(self, callers: Sequence[Caller] = ()) -> None:
        self.is_open = not callers
        self._by_digest = {key: each.name for each in callers for key in each.token_digests}
        self._by_certificate = {
            key.encode(): each.name for each in callers for key in each.certificate_names
        }

    def admit(self, origin: Origin) -> str:
        """The caller's name. A token comes first, since a proxy's certificate may carry it."""
        if self.is_open:
            return ANONYMOUS
        if authorization := origin.metadata.get("authorization"):
            scheme, _, token = authorization.partition(" ")
            # Only digests are compared, so the time taken tells nothing about a token.
            caller = self._by_digest.get(token_digest(token.strip()))
            if caller is None or scheme.lower() != "bearer":
                raise NotAdmitted("This service does not accept that bearer token.")
            return caller
        for name in origin.certificate_names() or ():
            if caller := self._by_certificate.get(name):
                return caller
        raise NotAdmitted(
            "Send the metadata `authorization: Bearer TOKEN`, "
            "or a client certificate with a name that this service admits."
        )
