"""What a call costs each of four processes and the database, averaged over whole swap runs."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bench.agent import CALLS_PER_SWAP_RUN, agent_at
from bench.load import cpu_seconds, repeat
from bench.loop import event_loop
from bench.measuring import Figure
from tests.support.deployment import deployment
from tests.support.postgres import PostgresServer, database_of, sql
from tests.support.programs import find

AGENTS = 16
WARM_UP_RUNS, RUNS = 50, 400
CALLS = RUNS * CALLS_PER_SWAP_RUN


def _cpu_ms_a_call(lab: Any, more_pids: Mapping[str, int]) -> dict[str, float]:
    pids = {name: server.process.pid for name, server in lab.servers.items()} | dict(more_pids)
    with event_loop() as loop:
        agent = loop.enter(agent_at(lab.url, lab.key))
        loop.run(repeat(agent.swap_run, WARM_UP_RUNS, callers=AGENTS))
        before_s = {name: cpu_seconds(pid) for name, pid in pids.items()}
        loop.run(repeat(agent.swap_run, RUNS, callers=AGENTS))
    return {name: 1_000 * (cpu_seconds(pids[name]) - s) / CALLS for name, s in before_s.items()}


def _on_postgres(folder: Path) -> Iterator[Figure]:
    with PostgresServer(folder, durable=True) as postgres:
        url = postgres.new_database()
        sizes = f"SELECT pg_database_size('{database_of(url)}'), pg_current_wal_lsn() - '0/0'"
        with deployment(folder, "four-processes", CRASHLAB_DATABASE_URL=url) as lab:
            [before] = sql(postgres.url(), sizes)
            costs_ms = _cpu_ms_a_call(lab, {"the database": postgres.process.pid})
            [after] = sql(postgres.url(), sizes)
    for name, cost_ms in costs_ms.items():
        yield Figure(f"CPU a call on PostgreSQL: {name}", cost_ms, "ms")
    calls = (WARM_UP_RUNS + RUNS) * CALLS_PER_SWAP_RUN
    kinds = "tables and indexes", "write-ahead log"
    for what, old, new in zip(kinds, before, after, strict=True):
        yield Figure(f"Bytes a call on PostgreSQL: {what}", float(new - old) / calls, "B")


def measure(folder: Path) -> Iterator[Figure]:
    with deployment(folder, "four-processes") as lab:
        yield Figure("CPU a call on SQLite: runs", _cpu_ms_a_call(lab, {})["runs"], "ms")
    if find("postgres"):
        yield from _on_postgres(folder)
    else:
        print("PostgreSQL is not installed, so its figures are left out. ", end="", file=sys.stderr)
