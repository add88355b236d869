"""Checks on how an order was carried out. To add one, write a `@rule` in any module here.

Each judges every task, and returns None for a run that gives it nothing to judge. The scorecard
lists them by their module's name, and then in the order in which they are written.
"""

import importlib
import pkgutil

from crashlab_runs.scoring.rule import Rule

_MODULES = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
CHECKS_ON_EXECUTION = tuple(
    value
    for name in sorted(_MODULES)
    for value in vars(importlib.import_module(name)).values()
    if isinstance(value, Rule) and value.judge.__module__ == name
)
