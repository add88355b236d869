from sqlalchemy import select

from crashlab_runs.store.database import LOOKUP
from crashlab_runs.store.logins import MAX_LIVE_LINKS, Logins, SignInLinks
from crashlab_runs.store.tables import sign_in_links
from tests.support.ledgers import DAY_MS, NOW_MS

MINUTE_MS = 60_000


def links_at(database, at_ms):
    return SignInLinks(database, lambda: at_ms)


async def test_a_link_is_good_for_15_minutes_and_its_address_is_then_dropped(database):
    token = await links_at(database, NOW_MS).create("a@example.com")
    late = links_at(database, NOW_MS + 15 * MINUTE_MS)

    assert await links_at(database, NOW_MS + 15 * MINUTE_MS - 1).email_of(token) == "a@example.com"
    assert await late.use(token) is None

    await late.create("b@example.com")
    kept = await database.read(LOOKUP, lambda c: c.scalars(select(sign_in_links.c.email)).all())
    assert kept == ["b@example.com"]


async def test_one_inbox_gets_only_so_many_links_at_a_time(database):
    links = links_at(database, NOW_MS)
    made = [await links.create("a@example.com") for _ in range(MAX_LIVE_LINKS + 1)]

    assert all(made[:-1]) and made[-1] is None
    assert await links.create("b@example.com")
    assert await links.use(made[0]) == "a@example.com"


async def test_a_login_lasts_30_days(database, scribe):
    login = await Logins(database, lambda: NOW_MS).start(scribe.account_id)
    end_ms = NOW_MS + 30 * DAY_MS

    assert (
        await Logins(database, lambda: end_ms - 1).viewer(login)
    ).account_id == scribe.account_id
    assert await Logins(database, lambda: end_ms).viewer(login) is None
