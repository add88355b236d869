"""Named, versioned policies, which the operator mounts as a folder of TOML files."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import structlog
from pydantic import BeforeValidator, Field

from crashlab_kit.amounts import BPS, parse_units
from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_kit.grpc.admission import OURS, Caller
from crashlab_kit.text import quoted
from crashlab_policy.files import Name, Table, Text, read_toml
from crashlab_policy.model import Policy, canonical
from crashlab_policy.settings import PolicySettings
from crashlab_policy.teams import admitted_callers
from crashlab_policy.wire import MAX_LISTED, MAX_QUOTE_TTL_S

log = structlog.get_logger()


def _units(value: object) -> int:
    units = parse_units(str(value).strip())
    if units is None:
        raise ValueError('Give a whole number of base units below 2^255, such as "250000000"')
    return units


Names = Annotated[list[Text], Field(max_length=MAX_LISTED)]
# In quotes or not. Going through text keeps `true` from reading as 1.
Whole = Annotated[int, Field(strict=False), BeforeValidator(str)]


class _PolicyFile(Table):
    name: Name
    version: Text
    default: bool = False
    callers: list[Name] | None = None
    allowed_tokens: Names
    allowed_routers: Names
    allowed_recipients: Names
    max_slippage_bps: Whole = Field(ge=0, le=BPS)
    spend_cap: Annotated[int, BeforeValidator(_units)]
    quote_ttl_seconds: Whole = Field(ge=1, le=MAX_QUOTE_TTL_S)


@dataclass(frozen=True)
class Mounted:
    path: Path
    policy: Policy
    is_default: bool
    callers: list[str] | None
    """None when it is open to every caller."""

    @classmethod
    def read(cls, path: Path) -> Self:
        file = read_toml(path, _PolicyFile)
        policy = Policy(
            name=file.name,
            version=file.version,
            tokens=frozenset(map(canonical, file.allowed_tokens)),
            routers=frozenset(map(canonical, file.allowed_routers)),
            recipients=frozenset(map(canonical, file.allowed_recipients)),
            max_slippage_bps=file.max_slippage_bps,
            spend_cap=file.spend_cap,
            quote_ttl_ms=1_000 * file.quote_ttl_seconds,
        )
        return cls(path, policy, file.default, file.callers)

    def is_open_to(self, caller: str) -> bool:
        return self.callers is None or caller in self.callers


def _default(versions: list[Mounted]) -> Mounted:
    marked = [each for each in versions if each.is_default or len(versions) == 1]
    if len(marked) != 1:
        raise StartupError(
            f"{', '.join(str(each.path) for each in versions)}: These are versions of "
            f"{versions[0].policy.name}. Put `default = true` in exactly one."
        )
    return marked[0]


class NamedPolicies:
    def __init__(self, mounted: Iterable[Mounted]) -> None:
        self._by_ref: dict[tuple[str, str], Mounted] = {}
        by_name = defaultdict(list)
        for each in mounted:
            name, version = each.policy.name, each.policy.version
            if (first := self._by_ref.setdefault((name, version), each)) is not each:
                raise StartupError(
                    f"{each.path}: {first.path} is already version {quoted(version)} of {name}."
                )
            by_name[name].append(each)
        self._by_ref |= {(name, ""): _default(versions) for name, versions in by_name.items()}

    @classmethod
    def load(cls, settings: PolicySettings) -> Self:
        """Hidden files are an editor's or a volume's own, and are passed over."""
        folder, teams = (
            settings.policy_dir,
            admitted_callers(settings.policy_callers_file, Caller(OURS)),
        )
        try:
            paths = sorted(folder.iterdir()) if folder else []
        except OSError as error:
            raise StartupError(f"{folder}: Cannot be listed: {error.strerror}.") from error
        mounted = [
            Mounted.read(path)
            for path in paths
            if path.suffix.lower() == ".toml" and not path.name.startswith(".")
        ]
        for each in mounted:
            if unknown := sorted(set(each.callers or ()) - {team.name for team in teams}):
                raise StartupError(
                    f"{each.path}: callers: {', '.join(unknown)} is not in --policy-callers-file."
                )
        named = cls(mounted)
        if folder:
            log.info("policies_mounted", policies=named.labels())
        return named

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
