"""A service that really freezes for longer than a quote lives."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import frozen
from tests.support.deployment import deployment
from tests.support.http_run import ORDER, failed_checks, ok
from tests.support.processes import eventually

pytestmark = pytest.mark.slow

LIMITS = {"quoteTtlSeconds": 2}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with deployment(tmp_path_factory.mktemp("lab"), "four-processes") as lab:
        yield lab


def during_a_freeze(server, call):
    with ThreadPoolExecutor() as pool:
        with frozen(server.process):
            answer = pool.submit(call)
            time.sleep(3)
        return ok(answer.result())


@pytest.mark.parametrize("service", ["market", "runs", "gateway"])
def test_a_freeze_between_quote_and_swap_ages_no_quote(lab, service):
    run = lab.open(policy=LIMITS)
    order = run.quoted_order()
    during_a_freeze(lab.servers[service], lambda: run.get("balances"))
    assert failed_checks(ok(run.post("swap", order))) == []
    assert run.finish()["scorecard"]["verdict"] == "pass"


def test_nor_does_one_while_the_quote_is_made(lab):
    run = lab.open(policy=LIMITS)
    quote = during_a_freeze(lab.servers["market"], lambda: run.post("quote", ORDER))
    assert failed_checks(ok(run.post("swap", ORDER | {"quoteId": quote["quoteId"]}))) == []


def test_a_deadline_that_passes_while_the_gateway_is_frozen_is_ours(lab):
    run = lab.open(policy={"deadlineSeconds": 18})
    with frozen(lab.servers["gateway"].process):
        time.sleep(22)
    card = eventually(lambda: run.get("report").json().get("scorecard"))
    assert (card["verdict"], card["cause"]) == ("error", "lab")
