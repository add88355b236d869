"""Hazards: the parts that a scenario file switches on, each with a table `[hazards.NAME]`.

To add one, write a subclass of Hazard in any module here. Its name is its class's, in kebab case.
What then justifies declining is worked out from the staged facts, in `world.dangers`.
"""

import importlib
import pkgutil

from crashlab_market.hazards.hazard import Hazard

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

HAZARDS = Hazard.by_name

__all__ = ["HAZARDS", "Hazard"]
