"""Starting a user's command for one run: behind the fence, with the preload, and in a copy."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from crashlab import Client, Run
from crashlab_lab.errors import WrongCall
from crashlab_lab.fence.hosts import Endpoint, model_apis
from crashlab_lab.fence.proxy import Routes, StandIn, proxy_variables, running_proxy
from crashlab_lab.fence.rules import Rules
from crashlab_lab.fence.upstream import Upstream
from crashlab_lab.fence.wall import start_behind_wall
from crashlab_lab.masking import Mask, Secret
from crashlab_lab.play.child import Child, Confine, RunningChild
from crashlab_lab.play.copy import SCRATCH_PREFIX, Copy, Plan
from crashlab_lab.play.languages import takes_preload
from crashlab_lab.play.notes import Notes, read_notes
from crashlab_lab.play.preload import preload_variables
from crashlab_lab.play.watchdog import Watchdog
from crashlab_reports.results import Fence

if TYPE_CHECKING:
    from crashlab_lab.fence.authority import Authority

_AFTER_DEADLINE_S = 5


@dataclass(frozen=True)
class FenceOptions:
    raised: bool = True
    hosts: Sequence[Endpoint] = ()
    writable: Sequence[Path] = ()

    @property
    def arguments(self) -> Iterator[str]:
        """The same, as it is said on the command line."""
        yield from () if self.raised else ("--no-fence",)
        yield from (word for host in self.hosts for word in ("--allow-host", str(host)))
        yield from (word for path in self.writable for word in ("--allow-write", str(path)))


@dataclass(frozen=True)
class Ending:
    error: str | None
    """None when the command exited by itself, with status 0."""
    output: str
    notes: Notes
    fence: Fence


@dataclass(frozen=True)
class Site:
    """One run's fence and files, in which its command can be started more than once."""

    start: Callable[[], RunningChild]
    ending: Callable[[str | None, str], Ending]
    """Takes what went wrong, and the output."""


def _run_variables(lab_url: str, run: Run) -> dict[str, str]:
    """What a command is told. Nothing here may differ by scenario, seed or twin."""
    return {
        "CRASHLAB_URL": lab_url,
        "CRASHLAB_RUN_ID": run.run_id,
        "CRASHLAB_RUN_TOKEN": run.token,
        "CRASHLAB_API_KEY": run.token,
        "PYTHONUNBUFFERED": "1",  # Or an agent that is killed takes its last lines with it.
    }


def _bypassing_proxies() -> dict[str, str]:
    """A proxy that the agent needs for its model cannot reach this machine's loopback."""
    others = os.getenv("no_proxy") or os.getenv("NO_PROXY")
    direct = others if others == "*" else ",".join(filter(None, [others, "127.0.0.1"]))
    return {"NO_PROXY": direct, "no_proxy": direct}


class Launcher:
    """One for a command, shared by all its runs."""

    def __init__(
        self,
        command: Sequence[str],
        fence: FenceOptions,
        mask: Mask,
        settings: Mapping[str, str],
        *,
        signs: bool = False,
        deployed: bool = False,
    ) -> None:
        """`settings` are the variables as the command will see them, with its `.env` files."""
        if sys.platform == "win32":
            raise WrongCall("The lab starts commands on Linux and macOS. On Windows, use WSL 2.")
        self._command = command
        self._fence = fence
        self._mask = mask
        self._settings = settings
        self._deployed = deployed
        self._plan = Plan(command) if signs else None
        self.sets_clock = signs and takes_preload(command)

    @cached_property
    def _authority(self) -> "Authority":
        from crashlab_lab.fence.authority import Authority  # Only signing bots need its imports.

        return Authority()

    def launch(
        self,
        client: Client,
        run: Run,
        watchdog: Watchdog,
        variables: Mapping[str, str] | None = None,
        secrets: Sequence[Secret] = (),
    ) -> Ending:
        """Runs the command to its end. `variables` and `secrets` are this run's own."""
        with self.prepared(client, run, variables or {}, secrets, rpc_url=run.rpc_url) as site:
            child = site.start()
            limit_s = run.context.policy.deadline_seconds + _AFTER_DEADLINE_S
            with watchdog.watching(child.kill, limit_s):
                return site.ending(*child.wait())

    @contextmanager
    def prepared(
        self,
        client: Client,
        run: Run,
        variables: Mapping[str, str],
        secrets: Sequence[Secret],
        *,
        rpc_url: str | None,
        reachable: Sequence[Endpoint] = (),
    ) -> Iterator[Site]:
        """`rpc_url` answers in the name of outside nodes."""
        mask = self._mask.including([("run token", run.token), *secrets])
        routes = self._routes(client.base_url, rpc_url, reachable, mask)
        with _scratch_folder() as scratch, running_proxy(routes) as port:
            routes.rules.allow_port(port)
            sites = scratch / "sites.jsonl"
            child = Child(self._command, os.environ, Path.cwd(), scratch)
            copy = Copy(scratch / "copy")
            if self._plan:
                self._plan.carry_out(copy.root, variables)
                child = self._in_copy(child, self._plan, copy)
            lab_url = f"http://127.0.0.1:{port}" if self._deployed else client.base_url
            told = {
                **child.variables,
                **self._network_variables(routes, port, scratch),
                **preload_variables(
                    child.variables,
                    proxy_port=port if self._fence.raised else None,
                    notes_sends=bool(self._plan),
                ),
                **_run_variables(lab_url, run),
                "CRASHLAB_SITES_FILE": str(sites),
                **variables,
            }
            start = partial(
                RunningChild,
                replace(child, variables=told),
                self._confinement(routes.rules, scratch),
                lambda text: mask(copy.real(text)),
            )

            def ending(error: str | None, output: str) -> Ending:
                fence = routes.rules.record() if self._fence.raised else Fence(raised=False)
                return Ending(error, output, read_notes(sites, copy.real), fence)

            yield Site(start, ending)

    def _routes(
        self, lab_url: str, rpc_url: str | None, reachable: Sequence[Endpoint], mask: Mask
    ) -> Routes:
        lab = [Endpoint.parse(url) for url in (lab_url, rpc_url) if url]
        rules = Rules([*model_apis(self._settings), *lab, *reachable], self._fence.hosts)
        node = StandIn(rpc_url, self._authority) if rpc_url and self._fence.raised else None
        return Routes(rules, Upstream(self._settings), lab_url, mask, node)

    def _network_variables(self, routes: Routes, port: int, scratch: Path) -> dict[str, str]:
        if not self._fence.raised:
            return _bypassing_proxies()
        trust = (
            routes.node.authority.trust_variables(scratch, self._settings) if routes.node else {}
        )
        # Or every `npx` would ask the registry for news, and be listed as stopped.
        return proxy_variables(port) | trust | {"npm_config_update_notifier": "false"}

    def _in_copy(self, child: Child, plan: Plan, copy: Copy) -> Child:
        redirected = partial(plan.redirected, copy)
        folder, temporary = copy.of(child.folder), child.scratch / "tmp"
        temporary.mkdir()
        variables = {name: redirected(value) for name, value in child.variables.items()}
        variables |= {"HOME": str(copy.of(plan.home)), "PWD": str(folder), "TMPDIR": str(temporary)}
        return Child([*map(redirected, child.command)], variables, folder, child.scratch)

    def _confinement(self, rules: Rules, scratch: Path) -> Confine:
        if not self._fence.raised:
            return lambda start, command: start(command)
        writable = None
        if self._plan:
            writable = [scratch, Path("/dev"), *self._plan.caches, *self._fence.writable]
        return partial(start_behind_wall, rules=rules, writable=writable)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()
