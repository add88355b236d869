"""Python imports this at its start. It installs the preload, and makes way for the user's own."""

import os
import sys
from importlib import import_module

_SWITCHES = {
    "steering": "CRASHLAB_PROXY_PORT",
    "clock": "CRASHLAB_CLOCK",
    "skipping": "CRASHLAB_SKIPPING",
    "sends": "CRASHLAB_NOTE_SENDS",
}


def _preload() -> None:
    if sys.version_info >= (3, 8):  # noqa: UP036
        for part, switch in _SWITCHES.items():
            if os.getenv(switch):
                import_module("crashlab_preload." + part).install()


def _run_the_users_own() -> None:
    sys.path[:] = [each for each in sys.path if each != os.path.dirname(__file__)]  # noqa: PTH120
    ours = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ImportError as error:
        sys.modules[__name__] = ours
        if error.name != __name__:
            raise


_preload()
_run_the_users_own()
