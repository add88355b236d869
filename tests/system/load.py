"""Agents that trade through Envoy until told to stop, and write down all that they are told."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import httpx

from tests.support.http_run import ORDER
from tests.support.sse import messages
from tests.system.careful import by_signing, by_tools, tries
from tests.system.fleet import SERVICE_TOKEN
from tests.system.spending import SIGNERS, Spending

AGENTS = 4
# A run tries to buy for about 24 USDG, so it meets its cap in a race.
SPEND_CAP, ROUNDS, AT_ONCE = 20_000_000, 4, 3
NO_REPLY = 0
_REST_S = 2


@dataclass(frozen=True)
class Attempt:
    call_id: str
    """The same for each try of one call."""
    tool: str
    sent_s: float
    answered_s: float
    status: int
    reply: dict | None


@dataclass
class Diary:
    """One run, as its client saw it."""

    run_id: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    streamed: list[dict] = field(default_factory=list)
    stream_statuses: list[int] = field(default_factory=list)
    """One for each connection."""


class Agent:
    """It plays one run."""

    def __init__(self, http, diary, dice, hurry):
        self._http, self._diary, self._dice, self._hurry = http, diary, dice, hurry
        self._call_numbers = itertools.count(1)

    def play(self, key):
        policy = {"spendCap": str(SPEND_CAP), "deadlineSeconds": 3_600, "quoteTtlSeconds": 3_600}
        self._http.headers["Authorization"] = f"Bearer {key}"
        opened = self._call("open", "/v1/runs", {"scenario": "swap-deep", "policy": policy})
        self._diary.run_id = opened["runId"]
        self._http.headers["Authorization"] = f"Bearer {opened['token']}"
        with ThreadPoolExecutor(2 * AT_ONCE + 1) as pool:
            watching = pool.submit(self._watch)
            try:
                for _ in range(ROUNDS):
                    self._trade(pool)
                    self._hurry.wait(_REST_S)
            finally:
                self._call("finish", self._path("finish"), {})
            watching.result()

    def _trade(self, pool):
        """Several swaps at once. Each is sent twice, racing itself under one key or under two."""
        swaps = []
        for _ in range(AT_ONCE):
            order = ORDER | {"amountIn": str(self._dice.randint(1_500_000, 2_500_000))}
            order["quoteId"] = self._call("quote", self._path("quote"), order)["quoteId"]
            key = self._new_id()
            swaps += [(order, key), (order, self._dice.choice([key, self._new_id()]))]
        list(pool.map(lambda swap: self._call("swap", self._path("swap"), *swap), swaps))

    def _path(self, route):
        return f"/v1/runs/{self._diary.run_id}/{route}"

    def _new_id(self):
        return f"call-{next(self._call_numbers)}"

    def _call(self, tool, path, body, call_id=None):
        """Tries until it is answered, as the API's documentation says to."""
        call_id = call_id or self._new_id()
        headers = {"X-Crashlab-Call-Id": call_id, "Idempotency-Key": call_id}
        # Even a failed try counts towards the 30 new runs that an account may ask for in a minute.
        for _ in tries(every_s=2.5 if tool == "open" else 0.5):
            sent_s, status, reply = time.time(), NO_REPLY, None
            with suppress(httpx.TransportError):
                response = self._http.post(path, json=body, headers=headers)
                status, reply = response.status_code, response.json()
            self._diary.attempts.append(Attempt(call_id, tool, sent_s, time.time(), status, reply))
            if status not in (NO_REPLY, 429, 503):
                assert status in (200, 201), (tool, reply)
                return reply
        raise TimeoutError(f"{tool} was never answered")

    def _watch(self):
        seen, statuses = self._diary.streamed, self._diary.stream_statuses
        for _ in tries(every_s=0.5):
            after = {"Last-Event-ID": str(seen[-1]["seq"])} if seen else {}
            statuses.append(NO_REPLY)
            with (
                suppress(httpx.TransportError),
                self._http.stream("GET", self._path("events"), headers=after) as reply,
            ):
                statuses[-1] = reply.status_code
                for event in messages(reply):
                    seen.append(event)
                    if event["type"] == "finish":
                        return
        raise TimeoutError("the stream never ended")


class Load:
    def __init__(self, fleet):
        self.diaries = []
        self.outcomes = []
        """Those of the careful agents."""
        self.spending = Spending()
        self.agents = []
        self.stop = threading.Event()
        self.hurry = threading.Event()
        """Without it, agents rest between rounds, and leave the CPU to a process that starts."""
        self._fleet = fleet

    def play(self, seed, key):
        dice = random.Random(seed)
        while not self.stop.is_set():
            self.diaries.append(diary := Diary())
            with self._fleet.client() as http:
                Agent(http, diary, dice, self.hurry).play(key)

    def play_carefully(self, agent, key):
        while not self.stop.is_set():
            with self._fleet.client() as http:
                self.outcomes.append(agent(http, key, lambda: self.stop.wait(_REST_S)))

    def swaps_since(self, since_s):
        for agent in self.agents:
            if agent.done():
                agent.result()
        recent = [attempt for diary in self.diaries[-2 * AGENTS :] for attempt in diary.attempts[:]]
        return [a for a in recent if a.tool == "swap" and a.sent_s > since_s]


@contextmanager
def under_load(fleet, seed):
    """On the way out, each agent finishes the run that it has open."""
    load = Load(fleet)
    with ThreadPoolExecutor(AGENTS + 2 + SIGNERS) as pool:
        keys = [fleet.new_key() for _ in range(AGENTS)]
        load.agents += [pool.submit(load.play, f"{seed}/{n}", key) for n, key in enumerate(keys)]
        for agent in (by_tools, by_signing):
            load.agents.append(pool.submit(load.play_carefully, agent, fleet.new_key()))
        for _ in range(SIGNERS):
            load.agents.append(pool.submit(load.spending.sign, fleet, SERVICE_TOKEN, load.stop))
        try:
            yield load
        finally:
            load.stop.set()
            load.hurry.set()
    for agent in load.agents:
        agent.result()
