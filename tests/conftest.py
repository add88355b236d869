import signal
from contextlib import nullcontext

import pytest
from coverage import Coverage
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.deployment import WIRINGS, deployment  # noqa: E402
from tests.support.paths import ROOT  # noqa: E402
from tests.support.postgres import PostgresServer  # noqa: E402
from tests.support.programs import find  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every process that a test sends one to.
signal.signal(signal.SIGINT, signal.default_int_handler)

SLOW = (
    *("deploy", "stacks", "system", "e2e/test_installation.py", "e2e/test_operations.py"),
    *("kit/test_restarts.py", "lab/claude/test_in_the_lab.py", "market/test_contracts.py"),
    *("gateway/dashboard/test_browser.py", "gateway/dashboard/test_isolation.py"),
    *("market/node/test_bots.py", "market/test_forks.py", "lab/test_other_markets.py"),
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(item.path.is_relative_to(ROOT / "tests" / place) for place in SLOW):
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("slow") and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session")
def one_process_lab(tmp_path_factory):
    """A shared server, for tests that do not care how the services are wired."""
    # No other child is measured, since that would slow the start of every command.
    measured = {"COVERAGE_PROCESS_START": ROOT / "pyproject.toml"} if Coverage.current() else {}
    with deployment(tmp_path_factory.mktemp("lab"), **measured) as lab:
        yield lab


@pytest.fixture(scope="session")
def four_processes_lab(tmp_path_factory):
    """As in production, and so on PostgreSQL wherever that is installed."""
    folder = tmp_path_factory.mktemp("lab")
    with PostgresServer(folder) if find("postgres") else nullcontext() as postgres:
        url = postgres.new_database() if postgres else ""
        with deployment(folder, "four-processes", CRASHLAB_DATABASE_URL=url) as lab:
            yield lab


@pytest.fixture(params=WIRINGS)
def lab(request):
    """A shared server, in each wiring. A test that harms its server starts its own."""
    return request.getfixturevalue(f"{request.param.replace('-', '_')}_lab")
