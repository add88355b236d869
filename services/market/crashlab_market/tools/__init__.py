"""The tools that an agent calls. To add one, mark a function in any module here with `@tool`."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
