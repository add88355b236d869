"""The kinds of task. To add one, write a subclass of TaskSpec in any module here."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
