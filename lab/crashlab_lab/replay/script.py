"""A saved report, read back into the requests that made it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from crashlab import Event, RunReport
from crashlab_evm.profiles import DEFAULT_CHAIN
from crashlab_kit.errors import OUR_FAULT, Code
from crashlab_kit.stalls import Period
from crashlab_lab.errors import WrongCall
from crashlab_protos.json_form import enum_numbers
from crashlab_protos.v1.market_pb2 import Fork, Market, WorldChoice
from crashlab_protos.v1.runs_pb2 import CallToolRequest, CreateRunRequest, MissedCall
from crashlab_protos.v1.tools_pb2 import Call, Error, PolicyOverrides
from crashlab_reports.result_files import as_model, read_json, read_results
from crashlab_runs.model import ACTION_TOOLS, KEY_REVOKED

M = TypeVar("M", bound=Message)

_UNREADABLE = (Code.INVALID_REQUEST, Code.PAYLOAD_TOO_LARGE)


@dataclass(frozen=True)
class Step:
    at_ms: int
    request: CallToolRequest | MissedCall | None
    """None where time merely passes."""
    after_outage: bool = False


@dataclass(frozen=True)
class Script:
    file: Path
    report: RunReport
    opening: CreateRunRequest
    fork: Fork | None
    steps: Sequence[Step]

    @property
    def delays(self) -> Iterator[Period]:
        """When the lab kept the agent waiting."""
        for event in self.report.events:
            more = event.model_extra or {}
            period = Period(
                event.at - (more.get("stalledMs") or 0), event.at + (more.get("heldMs") or 0)
            )
            if period.end_ms > period.start_ms:
                yield period


def _parsed(fields: Mapping[str, Any], into: M) -> M:
    return ParseDict(dict(fields), into, ignore_unknown_fields=True)


def _never_reached_the_market(event: Event) -> bool:
    """The lab was down, or could not read the body. Neither can be staged, only recorded again."""
    code = (event.error or {}).get("code")
    return code in OUR_FAULT or (code in _UNREADABLE and not any((event.request or {}).values()))


def _step(event: Event, by_seq: Mapping[int, Event]) -> Step:
    more = event.model_extra or {}
    after_outage = bool(more.get("afterOutage"))
    if event.type == "timeout":  # It is dated at the deadline, and is due only after it.
        return Step(event.at + 1, None, after_outage)
    if event.type == "missed":
        error = _parsed(event.error or {}, Error())
        return Step(event.at, MissedCall(error=error, retry_after_ms=more.get("heldMs")))
    first = by_seq.get(more.get("retryOf") or event.seq, event)
    if first.type not in Call.DESCRIPTOR.fields_by_name:
        raise ValueError(f"event {event.seq} has the unknown type {first.type}")
    request = CallToolRequest(
        call=_parsed({first.type: first.request or {}}, Call()),
        idempotency_key=f"replay-{first.seq}" if first.type in ACTION_TOOLS else None,
    )
    if event.error and _never_reached_the_market(event):
        request.malformed.CopyFrom(_parsed(event.error, Error()))
    return Step(event.at, request, after_outage)


def _script(file: Path, fields: object) -> Script:
    report = as_model(RunReport, fields, f"{file} is neither a run's report nor a results.json")
    if not (report.scorecard and report.world):
        raise WrongCall(f"{file} is of an open run. Save its report once it has ended.")
    if (report.events[-1].error or {}).get("code") == KEY_REVOKED:
        raise WrongCall(
            f"{file} is of a run that ended when its key was revoked, so it has no replay."
        )
    by_seq = {event.seq: event for event in report.events}
    try:
        choice = dict(report.world["choice"])
        choice["market"] = enum_numbers(Market.DESCRIPTOR)[choice["market"]]
        choice.setdefault("chain", DEFAULT_CHAIN)
        opening = CreateRunRequest(
            world=_parsed(choice, WorldChoice()),
            policy=_parsed(report.policy.model_dump(mode="json"), PolicyOverrides()),
            policy_toml=report.policy_toml,
            replays=True,
        )
        fork = _parsed(report.world["fork"], Fork()) if report.world.get("fork") else None
        steps = [_step(event, by_seq) for event in report.events[1:]]
    except (ParseError, KeyError, TypeError, ValueError) as error:
        raise WrongCall(f"{file} is not a report that this version can replay: {error}") from error
    if opening.world.scenario_toml:
        opening.world.ClearField("scenario")
    return Script(file, report, opening, fork, steps)


def read_scripts(file: Path) -> list[Script]:
    """One for a report. For a results.json, one for each report that it names."""
    fields = read_json(file)
    if not (isinstance(fields, dict) and "runs" in fields):
        return [_script(file, fields)]
    reports = [file.parent / run.report for run in read_results(file).runs if run.report]
    if not reports:
        raise WrongCall(f"{file} names no saved report.")
    return [_script(report, read_json(report)) for report in reports]
