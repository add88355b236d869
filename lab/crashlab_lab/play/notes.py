"""What an SDK or the preload noted: the site of each call, and a model's usage."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from crashlab import RunReport, ScoreCheck
from crashlab._notes import blamed_call
from crashlab_lab.play.signatures import RAW_TRANSACTION
from crashlab_reports.results import LlmUsage

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Note(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)

    call_id: str | None = None
    transaction: str | None = None
    """In place of a call id: the SHA-256 of a signed transaction's hex digits, in lower case."""
    file: str | None = None
    line: PositiveInt | None = None
    raised: bool = False
    turn: int | None = None
    tool_use_id: str | None = None
    usage: LlmUsage | None = None
    mcp_session: bool = False


@dataclass(frozen=True)
class Notes:
    sites: Mapping[str | None, Note]
    """By call id."""
    sends: Mapping[str, Note]
    """By transaction."""
    turns: Sequence[LlmUsage]
    over_mcp: bool = False

    @classmethod
    def of(cls, entries: Iterable[object]) -> Self:
        """The agent wrote these, so one that makes no sense is passed over."""
        notes = []
        for entry in entries:
            with suppress(ValidationError):
                notes.append(Note.model_validate(entry))
        sites: dict[str | None, Note] = {note.call_id: note for note in notes if note.call_id}
        # The first note of a transaction is the nearest to the bot, and precedes any batching.
        sends = {note.transaction: note for note in reversed(notes) if note.transaction}
        turns = [note.usage for note in notes if note.usage]
        return cls(sites, sends, turns, over_mcp=any(note.mcp_session for note in notes))

    def site_of(self, check: ScoreCheck, report: RunReport) -> Note | None:
        crashes = [call_id for call_id, note in self.sites.items() if note.raised]
        return self.sites.get(blamed_call(check, report, crashes)) or self._sender(check, report)

    def _sender(self, check: ScoreCheck, report: RunReport) -> Note | None:
        request = next(
            (each.request for each in report.events if each.seq == check.event_seq), None
        )
        raw = RAW_TRANSACTION.search(str(request).lower())
        return self.sends.get(sha256(raw[1].encode()).hexdigest()) if raw else None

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


def note_mcp_session(path: str | None) -> None:
    if path:
        with suppress(OSError), Path(path).open("a", encoding="utf-8") as lines:
            lines.write('{"mcpSession": true}\n')


def read_notes(path: Path, real_path: Callable[[str], str]) -> Notes:
    """`real_path` leads from a file in the bot's throwaway copy to the user's own."""
    entries = []
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line in lines:
            with suppress(ValueError):  # An agent that was killed leaves half a line.
                entries.append(entry := from_json(line))
                if isinstance(entry, dict) and isinstance(entry.get("file"), str):
                    entry["file"] = real_path(entry["file"])
    return Notes.of(entries)
