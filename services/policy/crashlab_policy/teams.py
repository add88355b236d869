"""The other teams that may call the policy service."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from crashlab_kit.errors import StartupError
from crashlab_kit.grpc.admission import ANONYMOUS, OURS, Caller, token_digest
from crashlab_policy.files import Name, Table, Text, read_toml


def _digest(text: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", text):
        raise ValueError('Give the 64 hex digits from `printf %s "$TOKEN" | sha256sum`')
    if text.lower() == token_digest(""):
        raise ValueError("This is the digest of an empty token")
    return text.lower()


class _Team(Table):
    token_sha256: list[Annotated[str, AfterValidator(_digest)]] = Field([])
    certificate_names: list[Text] = Field([])

    @model_validator(mode="after")
    def _has_credential(self) -> Self:
        if not self.token_sha256 and not self.certificate_names:
            raise ValueError("Give token_sha256 or certificate_names")
        return self


class _CallersFile(Table):
    callers: dict[Name, _Team] = Field({})


def admitted_callers(path: Path | None, ours: Caller | None) -> list[Caller]:
    """Our own services, and the teams in the file."""
    teams = read_toml(path, _CallersFile).callers if path else {}
    for name in teams.keys() & {OURS, ANONYMOUS}:
        raise StartupError(f"{path}: callers.{name}: This name is reserved.")
    callers = [Caller(name, t.token_sha256, t.certificate_names) for name, t in teams.items()]
    callers += [ours] if ours else []
    if path and not callers:
        raise StartupError(f"{path}: Nobody is admitted. Add a [callers.NAME] table.")

    credentials = {each.name: {*each.token_digests, *each.certificate_names} for each in callers}
    uses = Counter(credential for own in credentials.values() for credential in own)
    if sharing := [name for name, own in credentials.items() if any(uses[c] > 1 for c in own)]:
        raise StartupError(
            f"{path}: {' and '.join(sharing)} share a credential. Give each its own."
        )
    return callers
