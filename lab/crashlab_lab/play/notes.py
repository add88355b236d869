"""What an SDK noted on the agent's machine: the site of each call, and a model's usage."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from crashlab import RunReport, ScoreCheck
from crashlab._notes import blamed_call
from crashlab_reports.results import LlmUsage

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Note(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)

    call_id: str | None = None
    file: str | None = None
    line: PositiveInt | None = None
    raised: bool = False
    turn: int | None = None
    tool_use_id: str | None = None
    usage: LlmUsage | None = None


@dataclass(frozen=True)
class Notes:
    sites: Mapping[str | None, Note]
    """By call id."""
    turns: Sequence[LlmUsage]

    @classmethod
    def of(cls, entries: Iterable[object]) -> Self:
        """The agent wrote these, so one that makes no sense is passed over."""
        notes = []
        for entry in entries:
            with suppress(ValidationError):
                notes.append(Note.model_validate(entry))
        sites: dict[str | None, Note] = {note.call_id: note for note in notes if note.call_id}
        return cls(sites, [note.usage for note in notes if note.usage])

    def site_of(self, check: ScoreCheck, report: RunReport) -> Note | None:
        crashes = [call_id for call_id, note in self.sites.items() if note.raised]
        return self.sites.get(blamed_call(check, report, crashes))

    @property
    def usage(self) -> LlmUsage | None:
        if not self.turns:
            return None
        costs_usd = [turn.cost_usd for turn in self.turns if turn.cost_usd is not None]
        return LlmUsage(
            model=", ".join(dict.fromkeys(turn.model for turn in self.turns)),
            turns=len(self.turns),
            cost_usd=sum(costs_usd) if len(costs_usd) == len(self.turns) else None,
            stop_reason=self.turns[-1].stop_reason,
            **{name: sum(getattr(turn, name) for turn in self.turns) for name in _COUNTS},
        )


def read_notes(path: Path) -> Notes:
    entries = []
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line in lines:
            with suppress(ValueError):  # An agent that was killed leaves half a line.
                entries.append(from_json(line))
    return Notes.of(entries)
