"""The kinds of task. To add one, write a subclass of TaskSpec in any module here.

Its name is part of the API, so it also goes in the proto's TaskKind and in the TypeScript SDK.
If a bot that signs can do it, list it in the lab's TRADING_TASKS.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
