"""The lab's end of the preload's clock: the time that it shows, and who is waiting for a later one.

A process says its id, and from then on is taken to be at work. When the lab announces a round, the
process answers as soon as it is idle, with its next timer. Only this round's answers count.
"""

import asyncio
import json
import os
import struct
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

_CHILDS_PATIENCE_S = 10
"""A child with no preload, such as curl, is waited for this long. Then it is taken for a daemon."""


@dataclass(eq=False)
class _Sleeper:
    pid: int
    ancestors: Collection[int]
    writer: asyncio.StreamWriter
    round: int | None = None
    until_ms: int | None = None
    is_blocked: bool = False
    """Whether the process is waiting for a child, and so cannot answer the lab."""
    has_children_since_s: float | None = None


class Sleepers:
    """Times are milliseconds since the market opened."""

    def __init__(self, folder: Path, opened_at_s: int, on_change: Callable[[], None]) -> None:
        self.folder = folder.resolve()
        self.spins = False
        """Whether a process does nothing but look at the clock, and waits for it to move."""
        self._opened_ms = opened_at_s * 1_000
        self._on_change = on_change
        self._clock_file = os.open(folder / "now", os.O_CREAT | os.O_WRONLY, 0o600)
        self._all: set[_Sleeper] = set()
        self._round = 0
        self.show(0)

    @property
    def socket(self) -> Path:
        return self.folder / "socket"

    def show(self, now_ms: int) -> None:
        os.pwrite(self._clock_file, struct.pack("<d", self._opened_ms + now_ms), 0)
        self.spins = False

    def wake(self) -> None:
        """Starts a round, in which each process fires its timers and reads its sockets."""
        self._round += 1
        for each in self._all:
            if not each.is_blocked:
                each.writer.write(b"%d\n" % self._round)

    def are_idle(self, keepers: Collection[int]) -> bool:
        """Whether every process is asleep, and each running command has one that reports it."""
        if not all(each.is_blocked or each.round == self._round for each in self._all):
            return False
        ancestors = {pid for each in self._all for pid in each.ancestors}
        patient_since_s = time.monotonic() - _CHILDS_PATIENCE_S
        return ancestors.issuperset(keepers) and all(
            each.pid in ancestors
            or each.has_children_since_s is None
            or each.has_children_since_s < patient_since_s
            for each in self._all
        )

    @property
    def next_timer_ms(self) -> int | None:
        timers = (each.until_ms for each in self._all if each.until_ms is not None)
        return min((until_ms - self._opened_ms for until_ms in timers), default=None)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        sleeper = None
        try:
            with suppress(OSError, ValueError, LookupError, TypeError, psutil.Error):
                pid = json.loads(await reader.readline())["pid"]
                ancestors = {parent.pid for parent in psutil.Process(pid).parents()}
                self._all.add(sleeper := _Sleeper(pid, ancestors, writer))
                writer.write(b"%d\n" % self._round)
                async for line in reader:
                    self._hear(sleeper, json.loads(line))
        finally:
            writer.close()
            if sleeper:
                self._forget(sleeper)

    def _hear(self, sleeper: _Sleeper, news: dict[str, int | None]) -> None:
        if sleeper.is_blocked:
            sleeper.writer.write(b"%d\n" % self._round)
        self.spins |= bool(news.get("spins"))
        sleeper.round, sleeper.until_ms = news.get("round"), news.get("untilMs")
        sleeper.is_blocked = bool(news.get("isBlocked"))
        if news.get("hasChildren"):
            sleeper.has_children_since_s = sleeper.has_children_since_s or time.monotonic()
        elif sleeper.round is not None:
            sleeper.has_children_since_s = None
        self._on_change()

    def _forget(self, sleeper: _Sleeper) -> None:
        """Its parent is about to go on, however long it has waited."""
        self._all.remove(sleeper)
        for each in self._all:
            if each.pid in sleeper.ancestors and each.has_children_since_s:
                each.has_children_since_s = time.monotonic()
        self._on_change()

    def close(self) -> None:
        os.close(self._clock_file)
        for each in self._all:
            each.writer.close()


@asynccontextmanager
async def listening_for_sleepers(
    opened_at_s: int, on_change: Callable[[], None]
) -> AsyncIterator[Sleepers]:
    with TemporaryDirectory(prefix="clock-") as folder:
        sleepers = Sleepers(Path(folder), opened_at_s, on_change)
        async with await asyncio.start_unix_server(sleepers.serve, sleepers.socket):
            try:
                yield sleepers
            finally:
                sleepers.close()
