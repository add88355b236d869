"""The parts of the preload. Each changes a module only once the command itself imports that."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # Importing `typing` would slow the start of every command.
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

_waiting: dict[str, list[Callable[[Any], None]]] = {}


class _PatchingLoader:
    def __init__(self, loader: Any, patches: list[Callable[[Any], None]]) -> None:
        self._loader, self._patches = loader, patches

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for patch in self._patches:
            patch(module)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name in _waiting:
            for finder in sys.meta_path:
                spec = None if finder is self else finder.find_spec(name, path, target)
                if spec:
                    spec.loader = _PatchingLoader(spec.loader, _waiting[name])  # type: ignore[assignment]
                    return spec
        return None


sys.meta_path.insert(0, _Finder())


def when_imported(name: str, patch: Callable[[Any], None]) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
    else:
        _waiting.setdefault(name, []).append(patch)
