import itertools

import pytest

from tests.support.browser import chromium, watched_page
from tests.support.deployment import deployment
from tests.support.mail import mail_server
from tests.support.person import Person
from tests.support.postgres import PostgresServer

_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright's event loop would be in the way of async tests."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture(scope="session")
def inbox():
    with mail_server() as inbox:
        yield inbox


@pytest.fixture(scope="session")
def sqlite_site(tmp_path_factory, inbox):
    with deployment(
        tmp_path_factory.mktemp("site"),
        CRASHLAB_SMTP_URL=f"smtp://127.0.0.1:{inbox.port}",
        CRASHLAB_SIGNUP_DOMAINS="example.org, @Example.COM",
    ) as site:
        yield site


@pytest.fixture(scope="session")
def postgres_site(tmp_path_factory, inbox):
    with (
        PostgresServer(tmp_path_factory.mktemp("postgres")) as postgres,
        deployment(
            tmp_path_factory.mktemp("site"),
            "four-processes",
            CRASHLAB_SMTP_URL=f"smtp://127.0.0.1:{inbox.port}",
            CRASHLAB_DATABASE_URL=postgres.new_database(),
        ) as site,
    ):
        yield site


@pytest.fixture(params=["sqlite", "postgres"])
def site(request):
    """One process on SQLite, and four on PostgreSQL."""
    return request.getfixturevalue(f"{request.param}_site")


@pytest.fixture
def newcomer():
    """Makes someone whom the site has never seen."""
    return lambda site: Person(site.url, f"person{next(_numbers)}@example.com")


@pytest.fixture
def person(sqlite_site, inbox, newcomer, page):
    """Signed in, in the browser too."""
    return newcomer(sqlite_site).sign_in(inbox).in_browser(page)
