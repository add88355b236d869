"""The TypeScript guard, in a process of its own, held to each answer of the Python one."""

import json
import re
import subprocess
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from fractions import Fraction

import pytest
from pydantic.alias_generators import to_camel
from web3 import HTTPProvider, Web3

from crashlab.guard import ReadError, create_guard
from tests.support.paths import ROOT
from tests.support.processes import clean_env

ERRORS = {"ReadError": ReadError, "RangeError": ValueError}


def _for_node(value):
    if isinstance(value, Fraction):
        return {"fraction": [str(value.numerator), str(value.denominator)]}
    if is_dataclass(value):
        return {to_camel(f.name): _for_node(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, int) and value > 2**53:
        return {"bigint": str(value)}
    return value


def _camel(options):
    return {to_camel(name): value for name, value in options.items()}


def _assert_alike(typescript, python):
    """To the letter, and to twelve digits. TypeScript gives its addresses in lower case."""
    if isinstance(python, dict):
        assert typescript.keys() == python.keys()
        for key, value in python.items():
            _assert_alike(typescript[key], value)
    elif isinstance(python, float):
        assert typescript == pytest.approx(python, rel=1e-12, abs=0)
    else:
        is_address = isinstance(python, str) and re.fullmatch("0x[0-9a-fA-F]{40}", python)
        assert typescript == (python.lower() if is_address else python)


class TypeScript:
    def __init__(self, process):
        self._process = process

    def ask(self, *question):
        print(json.dumps(list(map(_for_node, question))), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        if "error" in reply:
            raise ERRORS.get(reply["error"], AssertionError)(reply["shown"])
        return reply["answer"]

    def agrees(self, answer, *question):
        """Python's answer, once TypeScript has given the same one."""
        _assert_alike(self.ask(*question), answer.model_dump(mode="json"))
        return answer


@contextmanager
def typescript_process():
    command = "node", "--import", "tsx", "tests/sdk/node/guard-server.mjs"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, env=clean_env(), text=True, **pipes) as process:
        yield TypeScript(process)


class BothGuards:
    """The Python guard's calls. Each fails unless both languages answer alike, or raise alike."""

    def __init__(self, typescript, url, clock=None, **options):
        client = Web3(HTTPProvider(url, exception_retry_configuration=None))
        self._python = create_guard(client, clock=clock and (lambda: clock), **options)
        self._typescript = typescript
        self._question = "guard", url, options | {"clock": clock}

    def check_identity(self, token):
        return self._both(lambda: self._python.check_identity(token), "checkIdentity", token)

    def market_state(self, *given):
        return self._both(lambda: self._python.market_state(*given), "marketState", *given)

    def fair_value(self, *given):
        return self._both(lambda: self._python.fair_value(*given), "fairValue", *given)

    def position_value(self, *given):
        return self._both(lambda: self._python.position_value(*given), "positionValue", *given)

    def pre_trade(self, token, pool, usd_in, side, **options):
        trade = {"token": token, "pool": pool, "usd_in": usd_in, "side": side, **options}
        return self._both(lambda: self._python.pre_trade(**trade), "preTrade", _camel(trade))

    def _both(self, in_python, *call):
        try:
            answer = in_python()
        except (ReadError, ValueError) as error:
            with pytest.raises(type(error)) as raised:
                self._typescript.ask(*self._question, *call)
            error.add_note(f"In TypeScript: {raised.value}")
            raise
        return self._typescript.agrees(answer, *self._question, *call)
