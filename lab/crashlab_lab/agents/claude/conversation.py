"""The loop: the model takes a turn, its calls are carried out, and it is shown their results."""

from anthropic.types import MessageParam, ToolUseBlock

from crashlab import Run
from crashlab.tools import Dispatcher, Usage
from crashlab_lab.agents.claude.api import Api

_REMINDER = "The run is still open. End it by calling finish, defer or answer."
_SILENCE: MessageParam = {"role": "assistant", "content": "(no reply)"}


class Conversation:
    def __init__(self, run: Run, api: Api) -> None:
        self._api = api
        self._tools = Dispatcher(run)
        context = run.context.model_dump_json(exclude_unset=True)
        self.transcript: list[MessageParam] = [
            {"role": "user", "content": f"{run.context.instruction}\n\nContext: {context}"}
        ]
        self.usages: list[Usage] = []

    def hold(self, max_turns: int) -> str:
        """Go on until the run ends or the model stops, and give the reason. May raise NoTurn."""
        reminded = False
        for turn in range(1, max_turns + 1):
            message, usage = self._api.take_turn(self.transcript)
            self.usages.append(usage)
            self._tools.note_usage(usage, turn)
            # The API can send an empty message but will not take one back, and turns must add up.
            self.transcript.append(message.to_param() if message.content else _SILENCE)
            # Only this reason vouches for the calls: in a turn cut short, one may be half written.
            if message.stop_reason == "tool_use":
                self._carry_out([b for b in message.content if b.type == "tool_use"], turn)
                if self._tools.ended:
                    return "tool_use"
            elif message.stop_reason == "end_turn" and not reminded:
                self.transcript.append({"role": "user", "content": _REMINDER})
                reminded = True
            else:
                return str(message.stop_reason)
        return "max_turns"

    def _carry_out(self, calls: list[ToolUseBlock], turn: int) -> None:
        """In the order written, so that a turn's swap comes before the finish beside it."""
        results = [self._tools.call(c.name, c.input, turn=turn, tool_use_id=c.id) for c in calls]
        self.transcript.append({"role": "user", "content": [r.to_anthropic() for r in results]})
