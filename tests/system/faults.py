"""Harm done to a fleet under load. Each wave of faults is mended before the next."""

import random
import signal
import time
from contextlib import ExitStack
from dataclasses import dataclass

from tests.support.daemon import frozen
from tests.support.deployment import SERVICES
from tests.support.processes import eventually


@dataclass(frozen=True)
class Fault:
    action: str
    target: str

    def __str__(self):
        return f"{self.action} {self.target}"


FAULTS = [
    *(Fault("kill one", service) for service in SERVICES),
    *(Fault("kill every", service) for service in SERVICES),
    *(Fault("kill", daemon) for daemon in ("postgres", "redis", "envoy")),
    Fault("restart", "postgres"),
    *(Fault("freeze one", service) for service in SERVICES),
    *(Fault("freeze", daemon) for daemon in ("postgres", "redis")),
    Fault("fill the disk of", "postgres"),
]
NO_POLICY = Fault("kill every", "policy")
_MOST_AT_ONCE = 3
_LASTS_S = (1, 12)
"""For a freeze or a full disk: from a stutter to longer than it takes us to notice one."""


def schedule(count, seed):
    """Waves of faults that overlap. Every kind comes once before any comes again."""
    dice, faults, waves = random.Random(seed), [], []
    while len(faults) < count:
        faults += dice.sample(FAULTS, len(FAULTS))
    for fault in faults[:count]:
        wave = waves[-1] if waves else []
        # The policy's outage leads its wave, so that swaps get as far as asking for it.
        fits = fault != NO_POLICY and fault.target not in [each.target for each in wave]
        if fits and 0 < len(wave) < _MOST_AT_ONCE and dice.random() < 0.8:
            wave.append(fault)
        else:
            waves.append([fault])
    return waves


def await_trade(load):
    now_s = time.time()
    load.hurry.set()
    eventually(lambda: any(swap.status == 200 for swap in load.swaps_since(now_s)), 180)


class Saboteur:
    def __init__(self, fleet, load, seed):
        self.policy_outages_s = []
        """From when no policy process was alive, until just before one was started."""
        self._fleet, self._load, self._dice = fleet, load, random.Random(seed)

    def inflict(self, wave):
        daemons, servers = [], []
        with ExitStack() as lasting:
            for fault in wave:
                time.sleep(self._dice.uniform(0, 0.2))  # So that it strikes at any point of a call.
                if condition := self._condition(fault):
                    lasting.enter_context(condition)
                    lasting.callback(time.sleep, self._dice.uniform(*_LASTS_S))
                elif fault.target in SERVICES:
                    servers += self._kill_replicas(fault)
                else:
                    daemons.append(daemon := getattr(self._fleet, fault.target))
                    (daemon.stop if fault.action == "restart" else daemon.kill)()
        for daemon in daemons:  # First, since runs does not start without its database.
            daemon.start()
        _start(servers, self._load)
        self._fleet.await_whole()
        await_trade(self._load)

    def _condition(self, fault):
        """For a fault that passes with no restart."""
        match fault.action:
            case "freeze one":
                return frozen(self._dice.choice(self._fleet.replicas[fault.target]).process)
            case "freeze":
                return getattr(self._fleet, fault.target).frozen()
            case "fill the disk of":
                return self._fleet.postgres.disk_full()
        return None

    def _kill_replicas(self, fault):
        servers = self._fleet.replicas[fault.target]
        victims = servers if fault.action == "kill every" else [self._dice.choice(servers)]
        for server in victims:
            server.kill()
        if fault == NO_POLICY:
            dead_s = time.time()
            eventually(lambda: self._load.swaps_since(dead_s))
            self.policy_outages_s.append((dead_s, time.time()))
        return victims


def _start(servers, load):
    load.hurry.clear()
    for server in servers:
        server.launch()
    for server in servers:
        server.wait()


def restart_in_turn(fleet, load):
    """All services at once and one replica of each at a time, as in a release with no spare."""
    for servers in zip(*fleet.replicas.values(), strict=True):
        await_trade(load)
        for server in servers:
            server.process.send_signal(signal.SIGTERM)
        for service, server in zip(fleet.replicas, servers, strict=True):
            eventually(lambda: not fleet.is_in_rotation(service, server))  # noqa: B023
        await_trade(load)
        assert [server.stop() for server in servers] == [0] * len(servers)
        _start(servers, load)
        fleet.await_whole()
    await_trade(load)
