"""Carrying out a model's tool calls on a run."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_camel, to_snake

from crashlab._errors import CrashlabError
from crashlab._models import RunReport
from crashlab._run import AsyncRun, Run, _Run
from crashlab._sites import Site, calling_site
from crashlab._steps import Awaiting, Blocking, Steps, operation
from crashlab.tools._arguments import read_arguments


@dataclass(frozen=True)
class Usage:
    """What one turn of a model consumed. `input_tokens` leaves out the cached ones."""

    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class ToolResult:
    content: str
    """JSON for the model: the reply, or `{"error": {code, message, idempotencyKey?}}`."""
    is_error: bool
    ended: bool
    """Whether the run is over, so that the loop can stop."""
    tool_use_id: str | None = None

    def to_anthropic(self) -> Any:
        """A content block for the next user message."""
        return {
            "type": "tool_result",
            "tool_use_id": self.tool_use_id,
            "content": self.content,
            "is_error": self.is_error,
        }

    def to_openai(self) -> Any:
        """The next message."""
        return {"role": "tool", "tool_call_id": self.tool_use_id, "content": self.content}

    def to_openai_responses(self) -> Any:
        """An item for the next `input` of the Responses API."""
        return {"type": "function_call_output", "call_id": self.tool_use_id, "output": self.content}


def _shown(reply: object) -> object:
    """A reply as the lab sent it, but a report without its events, which the model has seen."""
    match reply:
        case RunReport():
            return reply.model_dump(
                mode="json", exclude_unset=True, include={"verdict", "summary", "scorecard"}
            )
        case BaseModel():
            return reply.model_dump(mode="json", exclude_unset=True)
        case list():
            return [_shown(each) for each in reply]
        case dict():
            return {symbol: str(units) for symbol, units in reply.items()}
    raise TypeError(reply)


def _shown_error(error: CrashlabError) -> object:
    shown = {"code": error.code, "message": error.message}
    outcome_unknown = error.status == 0 or error.status >= 500
    if outcome_unknown and error.idempotency_key:
        shown["idempotencyKey"] = error.idempotency_key
    return {"error": shown}


class _Dispatcher:
    def __init__(self, run: Run | AsyncRun) -> None:
        self._run = run
        self._http: Any = run._http
        self._counted: set[tuple[str, int]] = set()
        self._ended = False

    @property
    def ended(self) -> bool:
        """Whether the run is known to be over, by the model's call or by its deadline."""
        return self._ended or self._run._final_report is not None

    def note_usage(self, usage: Usage, turn: int | None = None) -> None:
        """Count a turn's tokens. A turn counts once, however many of its calls bring the usage."""
        if turn is not None:
            if (usage.model, turn) in self._counted:
                return
            self._counted.add((usage.model, turn))
        counts = {to_camel(name): value for name, value in asdict(usage).items()}
        self._run._notebook.add({"usage": {**counts, "turn": turn}})

    @operation
    def call(
        self,
        name: str,
        arguments: object = None,
        *,
        turn: int | None = None,
        tool_use_id: str | None = None,
        usage: Usage | None = None,
    ) -> Steps[ToolResult]:
        """Carry out one call, whose arguments are a mapping or JSON text.

        The model's mistakes and the lab's errors come back as results. A failed check cites `turn`
        and `tool_use_id`, or without them the line that called this.
        """
        if usage:
            self.note_usage(usage, turn)
        cited = turn is not None or tool_use_id is not None
        site: Site | None = {"turn": turn, "toolUseId": tool_use_id} if cited else calling_site()
        return self._run._notebook.attributed(self._carry_out(name, arguments, tool_use_id), site)

    def _carry_out(self, name: str, arguments: object, use_id: str | None) -> Steps[ToolResult]:
        try:
            given = {to_snake(key): value for key, value in read_arguments(name, arguments).items()}
            reply = yield from getattr(_Run, name).steps(self._run, **given)
            shown, failed = _shown(reply), False
        except CrashlabError as error:
            shown, failed = _shown_error(error), True
            self._ended |= error.code == "run_ended"
        except UnicodeEncodeError:  # Half of a surrogate pair, which JSON can spell and UTF-8 not.
            mistake = CrashlabError(400, "invalid_arguments", "The text is not valid Unicode.")
            shown, failed = _shown_error(mistake), True
        content = json.dumps(shown, ensure_ascii=False, separators=(",", ":"))
        return ToolResult(content, failed, self.ended, use_id)


class Dispatcher(_Dispatcher, Blocking):
    """Carries out a model's tool calls on one run."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)


class AsyncDispatcher(_Dispatcher, Awaiting):
    """A Dispatcher whose `call` is a coroutine."""

    def __init__(self, run: AsyncRun) -> None:
        super().__init__(run)
