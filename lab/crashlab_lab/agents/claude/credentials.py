"""Whether Anthropic's SDK has something to sign in with."""

import os
import sys
from pathlib import Path

_NONE = "No Anthropic credentials: set ANTHROPIC_API_KEY or a login profile."


def _nowhere_to_look() -> bool:
    """The SDK reads only its variables and its folder, and takes seconds to import."""
    if sys.platform == "win32" or any(name.startswith("ANTHROPIC_") for name in os.environ):
        return False
    return not os.path.lexists(Path.home() / ".config/anthropic")


def missing_credentials() -> str | None:
    """Why there is nothing, if there is not. This sends no request."""
    if _nowhere_to_look():
        return _NONE
    import anthropic

    try:
        with anthropic.Anthropic() as client:
            found = client.api_key or client.auth_token or client.credentials
    except anthropic.AnthropicError as error:
        return f"Anthropic's SDK cannot read its credentials: {error}"
    return None if found else _NONE
