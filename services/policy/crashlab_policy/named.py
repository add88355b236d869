"""Named, versioned policies: which one a caller gets when it asks for a name."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_kit.text import quoted
from crashlab_policy.model import Policy
from crashlab_policy.policy_file import PolicyFile


def _default(name: str, versions: Mapping[Path, PolicyFile]) -> PolicyFile:
    marked = [each for each in versions.values() if each.default or len(versions) == 1]
    if len(marked) != 1:
        raise StartupError(
            f"{', '.join(map(str, versions))}: These are versions of {name}. "
            "Put `default = true` in exactly one."
        )
    return marked[0]


class NamedPolicies:
    def __init__(self, files: Mapping[Path, PolicyFile]) -> None:
        paths: dict[tuple[str, str], Path] = {}
        by_name = defaultdict[str, dict[Path, PolicyFile]](dict)
        for path, file in files.items():
            if (first := paths.setdefault((file.name, file.version), path)) != path:
                raise StartupError(
                    f"{path}: {first} is already version {quoted(file.version)} of {file.name}."
                )
            by_name[file.name][path] = file
        self._by_ref = {ref: files[path] for ref, path in paths.items()}
        self._by_ref |= {(name, ""): _default(name, each) for name, each in by_name.items()}

    def labels(self, caller: str | None = None) -> list[str]:
        """Each as name@version; for a caller, only those open to it."""
        return [
            f"{name}@{version}"
            for (name, version), each in self._by_ref.items()
            if version and (caller is None or each.is_open_to(caller))
        ]

    def find(self, name: str, version: str, caller: str) -> Policy:
        """Another team's policy looks just like one that does not exist."""
        found = self._by_ref.get((name, version))
        if found is None or not found.is_open_to(caller):
            asked = quoted(f"{name}@{version}" if version else name)
            choices = ", ".join(self.labels(caller)) or "none"
            raise ServiceError(
                Code.NOT_FOUND, f"named_policy: {caller} has no policy {asked}. It has {choices}."
            )
        return found.policy
