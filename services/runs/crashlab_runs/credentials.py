"""Ids and secrets. A secret is random, shown once and stored only as its hash."""

import hashlib
import secrets

from crashlab_kit.errors import Code, ServiceError

API_KEY_PREFIX = "clk_"
RUN_TOKEN_PREFIX = "clr_"
SHARE_TOKEN_PREFIX = "cls_"
SIGN_IN_PREFIX = "clm_"
LOGIN_PREFIX = "cll_"


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


def is_id(text: str) -> bool:
    """Whether a caller's text is worth looking up. PostgreSQL refuses some that is not."""
    return text.isascii() and text.isidentifier()


def new_secret(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


def hashed(secret: str) -> str:
    """A fast hash is enough: there is no guessing 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()


def unauthorized(wanted: str) -> ServiceError:
    """The same answer whatever was wrong, so that it tells a stranger nothing."""
    return ServiceError(
        Code.UNAUTHORIZED,
        "The credential is missing, wrong, revoked or expired. "
        f"Send `Authorization: Bearer <{wanted}>`.",
    )
