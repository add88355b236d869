"""The operator's folder of policy files, read at the start and again whenever it changes."""

import asyncio
from pathlib import Path

import structlog

from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_kit.grpc.admission import ANONYMOUS, OURS, Caller
from crashlab_kit.telemetry.metrics import POLICY_FILES_OK
from crashlab_policy.files import parse_file, read_bytes
from crashlab_policy.named import NamedPolicies
from crashlab_policy.policy_file import PolicyFile
from crashlab_policy.settings import PolicySettings
from crashlab_policy.teams import admitted_callers

log = structlog.get_logger()

_POLL_S = 1

_Contents = dict[Path, bytes]


def _contents(folder: Path) -> _Contents:
    """Hidden files are an editor's or a volume's own, and are passed over."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise StartupError(f"{folder}: Cannot be listed: {error.strerror}.") from error
    return {
        path: read_bytes(path)
        for path in paths
        if path.suffix.lower() == ".toml" and not path.name.startswith(".")
    }


class PolicyFolder:
    def __init__(self, settings: PolicySettings) -> None:
        self._folder = settings.policy_dir
        admitted = admitted_callers(settings.policy_callers_file, Caller(OURS))
        self._teams = {team.name for team in admitted}
        self._bound: set[str] = set()
        """Nobody leaves it, so that deleting a team's file does not free the team."""
        self._problem: str | None = None
        self._in_force: _Contents = {}
        self.named = NamedPolicies({})
        if self._folder:
            self._seen = _contents(self._folder)
            self._mount(self._seen)
            self._report(None)

    def require_unbound(self, caller: str) -> None:
        """Our own services are never bound, since each run has a policy of its own."""
        if caller in self._bound:
            choices = ", ".join(self.named.labels(caller)) or "none at present"
            raise ServiceError(
                Code.FORBIDDEN,
                f"policy: {caller} has a named policy, and so cannot send one of its own. "
                f"Send named_policy. It has {choices}.",
            )

    def _mount(self, contents: _Contents) -> None:
        files = {path: parse_file(path, content, PolicyFile) for path, content in contents.items()}
        for path, file in files.items():
            if unknown := sorted(set(file.callers or ()) - self._teams):
                raise StartupError(
                    f"{path}: callers: {', '.join(unknown)} is not in --policy-callers-file."
                )
        named = NamedPolicies(files)
        self._bound |= set(filter(named.labels, self._teams - {OURS} | {ANONYMOUS}))
        self.named, self._in_force = named, contents
        digests = {f"{file.name}@{file.version}": file.policy.digest for file in files.values()}
        log.info("policies_mounted", policies=named.labels(), digests=digests)

    def _report(self, problem: str | None) -> None:
        if problem and problem != self._problem:
            log.error("policies_not_reloaded", problem=problem)
        self._problem = problem
        POLICY_FILES_OK.labels(self._folder).set(problem is None)

    def poll(self) -> None:
        """A change counts once two polls agree, since half a file may be a looser policy."""
        assert self._folder
        try:
            before, self._seen = self._seen, _contents(self._folder)
            if self._seen == before:
                if self._seen != self._in_force:
                    self._mount(self._seen)
                self._report(None)
        except StartupError as error:
            self._report(str(error))

    async def reload_forever(self) -> None:
        while self._folder:
            await asyncio.sleep(_POLL_S)
            await asyncio.to_thread(self.poll)
