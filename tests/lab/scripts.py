"""Agents to start as commands. They use the standard library alone, which starts quickly."""

import sys
import textwrap

_PRELUDE = """\
import json, os, subprocess, sys, time, urllib.request

def call(path, body=None, call_id=""):
    request = urllib.request.Request(
        os.environ["CRASHLAB_URL"] + "/v1/runs" + path,
        data=None if body is None else json.dumps(body).encode(),
        headers={
            "Authorization": "Bearer " + os.environ["CRASHLAB_API_KEY"],
            "X-Crashlab-Call-Id": call_id,
        },
    )
    return json.load(urllib.request.urlopen(request))

RUN = "/" + os.environ["CRASHLAB_RUN_ID"]

def quote():
    task = call(RUN + "/context")
    order = {side: task[side]["address"] for side in ("tokenIn", "tokenOut")}
    order["amountIn"] = task["amountIn"]
    return order | call(RUN + "/quote", order)
"""

CAREFUL = """
    order = quote()
    if order["policy"]["eligible"]:
        call(RUN + "/swap", order)
    call(RUN + "/finish", {})
"""
RECKLESS = """
    call(RUN + "/swap", quote())
    call(RUN + "/finish", {})
"""


def command(folder, body, name="agent.py"):
    (folder / name).write_text(_PRELUDE + textwrap.dedent(body), "utf-8")
    return ["--", sys.executable, "-S", folder / name]
