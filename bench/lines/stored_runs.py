"""A tool call and the run list, in a ledger of 100,000 runs that all belong to the caller."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from bench.agent import Agent, agent_at
from bench.load import milliseconds, repeat
from bench.loop import event_loop
from bench.measuring import AtMost, Line, alternate
from crashlab_runs.store import tables
from crashlab_runs.store.listing import PAGE_SIZE
from tests.support.deployment import deployment

STORED = 100_000
ROUNDS, CALLS = 21, 40


def _multiply(ledger: Path, copies: int) -> None:
    """Copy the ledger's one run with its events, under random ids as real ones have."""

    def copy(table: str, **changed: str) -> str:
        names = tables.metadata.tables[table].columns.keys()
        values = ", ".join(changed.get(name, name) for name in names)
        return f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM new CROSS JOIN"

    times = ("started_at_ms", "last_at_ms", "deadline_ms", "finished_at_ms")
    earlier = {name: f"{name} - 1000 * ({copies} - n)" for name in times}
    with closing(sqlite3.connect(ledger)) as database:
        database.executescript(f"""
            PRAGMA cache_size = -500000;
            CREATE TEMP TABLE new AS
                WITH RECURSIVE counting(n) AS (
                    SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < {copies}
                )
                SELECT n, 'run_' || lower(hex(randomblob(12))) AS new_id FROM counting;
            CREATE TEMP TABLE run AS SELECT * FROM runs;
            CREATE TEMP TABLE its_events AS SELECT * FROM events;
            {copy("runs", id="new_id", token_hash="lower(hex(randomblob(32)))", **earlier)} run;
            {copy("events", run_id="new_id")} its_events;
            PRAGMA wal_checkpoint(TRUNCATE);
        """)
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (1 + copies,)


def measure(folder: Path) -> Iterator[Line]:
    with ExitStack() as stack:
        loop = stack.enter_context(event_loop())

        def agent_with(name: str, runs: int) -> Agent:
            (folder / name).mkdir()
            lab = stack.enter_context(deployment(folder / name))
            agent = loop.enter(agent_at(lab.url, lab.key))
            loop.run(repeat(agent.swap_run, runs, callers=1))
            return agent

        full, empty = agent_with("full", 1), agent_with("empty", 0)
        _multiply(folder / "full" / "crashlab.db", STORED - 1)

        def quoting(agent: Agent) -> float:
            return loop.run(milliseconds(loop.run(agent.open()).quote, CALLS))

        def listing(agent: Agent) -> float:
            return loop.run(milliseconds(agent.list_runs, CALLS))

        yield Line(
            f"A tool call with {STORED:,} stored runs",
            "an empty ledger",
            alternate(lambda: quoting(full), lambda: quoting(empty), rounds=ROUNDS),
            "ms",
            AtMost(1.2),
        )
        # Both then list the same page of ended runs, so that only the ledger's size differs.
        for agent in (full, empty):
            loop.run(repeat(agent.swap_run, PAGE_SIZE, callers=1))
        yield Line(
            f"The run list with {STORED:,} stored runs",
            "a ledger with little but that page",
            alternate(lambda: listing(full), lambda: listing(empty), rounds=ROUNDS),
            "ms",
            AtMost(1.2),
        )
