"""Loaded by schemathesis, so that its requests get past the door and into a real run."""

import os
from functools import cache

import httpx
import schemathesis

from tests.support.http_run import ORDER, HttpRun

KEY = {"Authorization": f"Bearer {os.environ['CRASHLAB_API_KEY']}"}
http = httpx.Client(base_url=os.environ["CRASHLAB_URL"], headers=KEY, timeout=90)


def new_run():
    return HttpRun(http, http.post("/v1/runs", json={"scenario": "swap-deep"}).json())


@cache
def ended_run():
    run = new_run()
    run.trade()
    run.finish()
    return run


open_run = cache(new_run)


def run_for(route):
    if route in ("finish", "abort"):
        return new_run()
    return ended_run() if route in ("events", "share", "report") else open_run()


@schemathesis.hook
def before_call(context, case, kwargs):
    route, credential = case.path.rpartition("/")[2], KEY
    if "{runId}" in case.path:
        run = run_for(route)
        case.path_parameters["runId"], credential = run.id, run.headers
    case.headers.update(credential)
    if route == "quote" and isinstance(case.body, dict):
        case.body |= {name: ORDER[name] for name in ("tokenIn", "tokenOut") if name in case.body}
