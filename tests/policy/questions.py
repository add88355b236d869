"""Questions for the policy, made by changing one that passes."""

import copy
import tomllib
from functools import reduce
from pathlib import Path

from crashlab_protos.v1 import policy_pb2 as pb

DATA = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())


def fields(changes=None, unset=()):
    """Changes are by dotted path. None unsets."""
    changed = copy.deepcopy(DATA["question"])
    for path, value in ((changes or {}) | dict.fromkeys(unset)).items():
        *parents, name = path.split(".")
        reduce(dict.get, parents, changed)[name] = value
    return changed


def question(changes=None, unset=()):
    return pb.CheckSwapRequest(**fields(changes, unset))


def by_name(name, version="", changes=None):
    named = {"named_policy": {"name": name, "version": version}}
    return question(named | (changes or {}), unset=["policy"])


def failed(decision):
    return [check.id for check in decision.checks if not check.passed]


def quote(quote_id):
    """The changes that give a question a quote of its own."""
    return {"request.quote_id": quote_id, "facts.quote.quote_id": quote_id}
