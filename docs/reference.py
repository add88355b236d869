"""Writes reference.md from the code. With --check, it only fails if that page is stale."""

import pkgutil
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, cast, get_args

from prometheus_client.metrics import MetricWrapperBase
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from crashlab_gateway.app import create_app
from crashlab_gateway.gateway import Gateway
from crashlab_host.envoy.settings import EnvoySettings
from crashlab_kit.documents import Table
from crashlab_kit.settings import Settings
from crashlab_kit.telemetry import metrics
from crashlab_lab.mcp.guard.settings import GuardSettings
from crashlab_market.hazards import HAZARDS
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.task import TaskSpec
from crashlab_policy.rules import SWAP_LABELS, TRANSACTION_LABELS
from crashlab_runs import scoring
from crashlab_runs.scoring.rule import Rule

PAGE = Path(__file__).with_suffix(".md")
_SAID_OF_EVERY_COMMAND = (
    r"\* `--help`.*\n",
    r"\*\*Commands\*\*:\n\n(\* .*\n)+\n",
    r"\*\*(Usage|Arguments|Options)\*\*:\n\n+",
)
_LOADED_ON_DEMAND = (
    "crashlab_lab.agents.claude.settings",
    "crashlab_market.settings",
    "crashlab_market.tasks",
    "crashlab_policy.settings",
    "crashlab_runs.settings",
)


def _cell(text: object) -> str:
    return " ".join(str(text or "").split()).replace("|", r"\|").replace("<", "&lt;")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _literal(value: object) -> str:
    if value is None or value in ("", (), []):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default_factory else _literal(field.default)


def commands() -> Iterator[str]:
    typer = [sys.executable, "-m", "typer", "crashlab_cli.main", "utils", "docs", "--name=crashlab"]
    text = subprocess.run(typer, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    for pattern in _SAID_OF_EVERY_COMMAND:
        text = re.sub(pattern, "", text)
    yield re.sub(r"(?m)^#+ ", "### ", text).replace("&#x27;", "'").strip()


def _descendants(kind: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _variables_of(kinds: Iterable[type[BaseModel]]) -> str:
    rows = {
        (f"`CRASHLAB_{name.upper()}`", _default(field), field.description or "")
        for kind in kinds
        for name, field in kind.model_fields.items()
    }
    return _table(["Variable", "Default", "Meaning"], sorted(rows))


def variables() -> Iterator[str]:
    yield (
        "A flag of the same name overrides its variable. The lab also reads `CRASHLAB_URL` and "
        "`CRASHLAB_API_KEY`, and sets others for [an agent](lab.md#your-agent) and for "
        "[a bot that signs](rpc.md#running-your-bot)."
    )
    apart = EnvoySettings, GuardSettings
    yield _variables_of(kind for kind in _descendants(Settings) if kind not in apart)
    yield "[`crashlab mcp guard`](mcp.md) reads these."
    yield _variables_of([GuardSettings])
    yield "[`crashlab envoy`](deployment.md#envoy) reads these."
    yield _variables_of([EnvoySettings])


def routes() -> Iterator[str]:
    yield (
        "[The API's page](api.md) explains them, and `/openapi.json` has every field. A run's node "
        "also serves [a WebSocket](rpc.md#websocket) and [the quote APIs](quote-apis.md)."
    )
    paths = create_app(cast(Gateway, None)).openapi()["paths"]
    rows = (
        (f"`{method.upper()} {path}`", operation["summary"])
        for path, methods in sorted(paths.items())
        for method, operation in methods.items()
    )
    yield _table(["Route", "Does"], rows)


def _tables_in(annotation: Any) -> Iterator[type[Table]]:
    if isinstance(annotation, type) and issubclass(annotation, Table):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables_in(argument)


def _keys(model: type[Table], prefix: str = "", skipped: Iterable[str] = ()) -> Iterator[list[str]]:
    for name, field in model.model_fields.items():
        if name in skipped:
            continue
        key, nested = f"{prefix}{field.alias}", next(_tables_in(field.annotation), None)
        if nested is None:
            yield [f"`{key}`", _default(field)]
        else:
            is_named = getattr(field.annotation, "__origin__", None) is dict
            yield from _keys(nested, f"{key}.NAME." if is_named else f"{key}.")


def _inline(model: type[Table], skipped: Iterable[str] = ()) -> str:
    keys = _keys(model, skipped=skipped)
    return ", ".join(f"{key} ({default})" if default else key for key, default in keys)


def scenario_keys() -> Iterator[str]:
    yield "[Scenarios](scenarios.md#your-own) and [timelines](timelines.md) say what each means."
    yield _table(["Key", "Default"], [["`extends`", ""], *_keys(Scenario)])
    yield "Each kind of task adds its own keys to `tasks.NAME`."
    kinds = sorted(TaskSpec.kinds.items())
    rows = ((f"`{name}`", _inline(kind, TaskSpec.model_fields)) for name, kind in kinds)
    yield _table(["Kind", "Keys (default)"], rows)


def hazards() -> Iterator[str]:
    yield "A table `[hazards.NAME]` in a scenario switches one on."
    rows = (
        (f"`{name}`", _inline(kind), kind.about(), "yes" * kind.rpc_only)
        for name, kind in sorted(HAZARDS.items())
    )
    yield _table(["Hazard", "Keys (default)", "Stages", "Signing bots only"], rows)


def checks() -> Iterator[str]:
    yield "[The scorecard's](scoring.md):"
    found = pkgutil.walk_packages(scoring.__path__, f"{scoring.__name__}.")
    names = (value for module in found for value in vars(import_module(module.name)).values())
    rows = sorted({(f"`{r.id}`", r.label, r.failure) for r in names if isinstance(r, Rule)})
    yield _table(["Check", "Passes as", "Fails as"], rows)
    yield "[The policy's](policy-service.md):"
    labels = (
        (f"`{name}`", SWAP_LABELS.get(name), TRANSACTION_LABELS.get(name))
        for name in SWAP_LABELS | TRANSACTION_LABELS
    )
    yield _table(["Check", "Of a swap", "Of a transaction"], labels)


def prometheus_metrics() -> Iterator[str]:
    yield "[Observability](observability.md#metrics) gives their labels."
    declared = (each for each in vars(metrics).values() if isinstance(each, MetricWrapperBase))
    rows = (
        (
            f"`{family.name}{'_total' * (family.type == 'counter')}`",
            family.type,
            family.documentation,
        )
        for each in declared
        for family in each.describe()
    )
    yield _table(["Metric", "Type", "Meaning"], sorted(rows))


SECTIONS = {
    "Commands": commands,
    "Variables": variables,
    "Routes": routes,
    "Scenario keys": scenario_keys,
    "Hazards": hazards,
    "Checks": checks,
    "Metrics": prometheus_metrics,
}


def page() -> str:
    for module in _LOADED_ON_DEMAND:
        import_module(module)
    contents = " · ".join(f"[{each}](#{each.lower().replace(' ', '-')})" for each in SECTIONS)
    blocks = ["# Reference", "`make reference` writes this page from the code.", contents]
    for title, section in SECTIONS.items():
        blocks += [f"## {title}", *section()]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/reference.md is stale. Run `make reference`.")
