"""Ids and secrets. A secret is random, shown once and stored only as its hash."""

import base64
import hashlib
import hmac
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


def secret_once(prefix: str, credential: str, nonce: str) -> str:
    """The same secret if a form is sent twice. Without a nonce, a new one.

    It is as hard to guess as the credential, of which the ledger holds only a hash.
    """
    if not nonce:
        return new_secret(prefix)
    digest = hmac.digest(credential.encode(), f"{prefix}{nonce}".encode(), "sha256")
    return prefix + base64.urlsafe_b64encode(digest).decode().rstrip("=")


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
