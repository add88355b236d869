"""What each request costs a lab in this process, in CPU time, so that load does not matter."""

import gc
import time
from contextlib import contextmanager
from typing import NamedTuple

import httpx
import psutil

from crashlab_host.embedded import embedded_lab
from crashlab_market.settings import MarketSettings

_BEAT_S = 0.002


class Cost(NamedTuple):
    kind: str
    job: float
    """How many ordinary calls' worth was asked for."""
    cpu_ms: float
    """Of the services and their anvils together."""
    held_ms: float
    """The most CPU that the event loop spent without a turn for anyone else."""
    reply_bytes: int


def _cpu_s(anvil):
    try:
        return sum(anvil.cpu_times()[:2])
    except psutil.NoSuchProcess:
        return 0


class Meter:
    def __init__(self, lab):
        self.costs = []
        self._key = lab.api_key
        self._http = httpx.Client(base_url=lab.url, transport=lab.transport)
        self._loop = lab.transport._loop
        self._held_s = 0
        self._anvils = []
        self._loop.call_soon_threadsafe(self._beat, None)

    def _beat(self, last_s):
        now_s = time.thread_time()
        self._held_s = max(self._held_s, now_s - (last_s or now_s))
        self._loop.call_later(_BEAT_S, self._beat, now_s)

    def ask(self, kind, path, body=None, *, token=None, job=1):
        """The reply's JSON. A call of no `kind` only prepares for another."""
        headers = {"Authorization": f"Bearer {token or self._key}"}
        method = "GET" if body is None else "POST"
        request = self._http.build_request(method, path, json=body, headers=headers)
        if kind is None:
            return self._checked(self._http.send(request))
        anvils_s = {anvil: _cpu_s(anvil) for anvil in self._anvils}
        time.sleep(2 * _BEAT_S)
        self._held_s, others_s = 0, time.process_time() - time.thread_time()
        reply = self._http.send(request)
        cpu_s = time.process_time() - time.thread_time() - others_s
        self._anvils = psutil.Process().children()
        cpu_s += sum(_cpu_s(each) - anvils_s.get(each, 0) for each in self._anvils)
        time.sleep(2 * _BEAT_S)
        cost = Cost(kind, max(1, job), 1_000 * cpu_s, 1_000 * self._held_s, len(reply.content))
        self.costs.append(cost)
        return self._checked(reply)

    @staticmethod
    def _checked(reply):
        assert reply.status_code not in (500, 503), reply.text
        return reply.json()


@contextmanager
def metered_lab():
    with embedded_lab(MarketSettings(), listen=False) as lab:
        gc.disable()  # A collection would be charged to whichever call it fell in.
        try:
            yield Meter(lab)
        finally:
            gc.enable()
