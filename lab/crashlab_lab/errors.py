from crashlab import CrashlabError
from crashlab_kit.errors import StartupError


class WrongCall(StartupError):
    """The command cannot do what it was asked. The message names the cause and the fix."""


def is_callers_fault(error: CrashlabError) -> bool:
    """A bad key or a bad option: every other run would be refused in the same way."""
    return error.status in (400, 401, 403, 413)
