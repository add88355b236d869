"""A call's work in the database does not grow with the ledger, nor with its run.

It is counted, not timed: SQLite's instructions, and the rows that PostgreSQL visits.
"""

from contextlib import contextmanager

from sqlalchemy import insert, text, update

from crashlab_runs.store import tables
from crashlab_runs.store.database import Database
from crashlab_runs.store.ledger import Ledger
from tests.support.ledgers import NOW_MS, Scribe
from tests.support.postgres import sql

ROWS_VISITED = text("""
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace = 'public'::regnamespace
""")


class Metered(Database):
    def __init__(self, database):
        super().__init__(database._backend)
        self.cost = 0

    async def read(self, scope, work):
        return await super().read(scope, self._metered(work))

    async def write(self, scope, work):
        return await super().write(scope, self._metered(work))

    def _metered(self, work):
        def metered(connection):
            with getattr(self, f"_in_{connection.dialect.name}")(connection):
                return work(connection)

        return metered

    @contextmanager
    def _in_postgresql(self, connection):
        self.cost -= connection.scalar(ROWS_VISITED)
        yield
        self.cost += connection.scalar(ROWS_VISITED)

    @contextmanager
    def _in_sqlite(self, connection):
        def count():
            self.cost += 1

        driver = connection.connection.driver_connection
        driver.set_progress_handler(count, 1)
        yield
        driver.set_progress_handler(None, 1)


async def pad(scribe, head, count):
    """Add that many ended runs to the account, and as many events to one run."""
    account = {"account_id": scribe.account_id}
    run = dict.fromkeys(["started_at_ms", "deadline_ms", "last_at_ms", "finished_at_ms"], NOW_MS)
    run |= {"setup": b"", "market_state": b"", "seq": 1, "spent": "0", "agent_name": ""}
    event = {"run_id": head.run_id, "type": "balances", "body": b""}
    numbers = range(head.seq + 1, head.seq + 1 + count)
    runs = [account | run | {"id": f"r{n}", "token_hash": f"t{n}", "scenario": ""} for n in numbers]

    def work(connection):
        connection.execute(insert(tables.runs), runs)
        connection.execute(insert(tables.events), [account | event | {"seq": n} for n in numbers])
        connection.execute(
            update(tables.runs).where(tables.runs.c.id == head.run_id).values(seq=numbers[-1])
        )

    await scribe.database.write(scribe.account_id, work)


async def cost_of_a_swap_and_a_sweep(database, token):
    metered = Metered(database)
    ledger = Ledger(metered)
    head = await ledger.head_by_token(token)
    await ledger.event_with_key(head, key := f"key{head.seq}")
    await ledger.events(head, after=0, through=1)
    await ledger.quote_was_used(head, key)
    await ledger.events_of_type(head, "swap")
    await Scribe(metered, head.account_id).append(head, used_quote_id=key, idempotency_key=key)
    await ledger.overdue(NOW_MS, 200)
    await ledger.ended_before(NOW_MS, 200)
    await ledger.count_open()
    return metered.cost


async def test_ten_times_the_runs_and_events_cost_a_call_nothing_more(scribe, url):
    head, token = await scribe.open()
    costs = []
    for more in (300, 2_700):
        await pad(scribe, await scribe.ledger.head(head.ref), more)
        if url.startswith("postgresql"):
            sql(url, "VACUUM ANALYZE")  # As autovacuum soon would.
        costs.append(await cost_of_a_swap_and_a_sweep(scribe.database, token))
    assert 0 < costs[1] <= costs[0] + 20
    assert costs[1] < 1_000
