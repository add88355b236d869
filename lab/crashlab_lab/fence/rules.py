"""One run's fence: what it lets through, and what it has stopped."""

import socket
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Network
from pathlib import Path

import psutil

from crashlab_lab.fence.hosts import LOCALHOST, Endpoint
from crashlab_reports.results import Fence

_MOST_LISTED = 50
_DNS_PORT = 53
_MADE_UP = IPv4Network("198.18.0.0/15")  # Reserved for tests, by RFC 2544.
# The C library asks these who a user is, and writes its log to them.
_SYSTEM_SOCKETS = tuple(
    map(Endpoint, ("/run/systemd/userdb/*", "/run/systemd/journal/*", "/var/lib/sss/*", "/dev/log"))
)
# It tries these for host names too, and does without them.
_NAME_CACHES = tuple(map(Endpoint, ("*/run/nscd/*", "/run/systemd/resolve/*", "*/avahi-daemon/*")))


def _covered(endpoint: Endpoint, rules: Iterable[Endpoint]) -> bool:
    return any(rule.covers(endpoint) for rule in rules)


def _name_servers() -> Iterator[Endpoint]:
    with suppress(OSError):
        for line in Path("/etc/resolv.conf").read_text(errors="replace").splitlines():
            match line.split():
                case ["nameserver", address, *_]:
                    yield Endpoint.of(address, _DNS_PORT)


def _addresses(rule: Endpoint, family: int = socket.AF_UNSPEC) -> Iterator[Endpoint]:
    with suppress(OSError, UnicodeError):
        for *_, address in socket.getaddrinfo(rule.host, None, family, socket.SOCK_STREAM):
            yield Endpoint.of(str(address[0]), rule.port)


def _listening(process: psutil.Process) -> Iterator[Endpoint]:
    with suppress(psutil.Error):
        for each in process.net_connections("all"):
            if isinstance(each.laddr, str):
                yield Endpoint(each.laddr)
            elif each.laddr and not each.raddr:
                yield Endpoint.of(*each.laddr)


class Rules:
    def __init__(self, usual: Sequence[Endpoint], allowed: Sequence[Endpoint]) -> None:
        """`usual` is the lab and the model APIs, and `allowed` is what the user added."""
        self._usual = usual
        self._allowed = list(allowed)
        self._named = [rule for rule in allowed if rule.needs_lookup]
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._stopped: set[Endpoint] = set()
        self._intercepted: set[Endpoint] = set()
        self._answered: set[Endpoint] = set()
        self._lock = threading.Lock()

    def allow_port(self, port: int) -> None:
        self._allowed.append(Endpoint(LOCALHOST, port))

    @property
    def endpoints(self) -> list[Endpoint]:
        return [*self._allowed, *self._usual]

    def allows(self, endpoint: Endpoint) -> bool:
        return _covered(endpoint, self.endpoints)

    def address_of(self, host: str) -> str:
        """For a command that looks a name up. Only a host that the user allowed has its real one.

        A library in C may dial that address itself. Any other name gets a number that leads back
        to it, so that no look-up leaves the machine and what is stopped is listed by its name.
        """
        rules = (rule for rule in self._named if fnmatchcase(host, rule.host))
        real = _addresses(Endpoint(host), socket.AF_INET) if any(rules) else ()
        found = next((each.host for each in real), None)
        with self._lock:
            made_up = str(_MADE_UP[(len(self._addresses) + 1) % _MADE_UP.num_addresses])
            address = found or self._addresses.setdefault(host, made_up)
            if address != LOCALHOST:
                self._names[address] = host
        return "127.0.0.1" if address == LOCALHOST else address

    def by_name(self, endpoint: Endpoint) -> Endpoint:
        return Endpoint(self._names.get(endpoint.host, endpoint.host), endpoint.port)

    def allows_direct(self, address: Endpoint, family: psutil.Process) -> bool:
        """Whether a connection may bypass the proxy. `family` is the ancestor of the command."""
        if self.allows(address) or _covered(address, _SYSTEM_SOCKETS):
            return True
        if _covered(address, _NAME_CACHES) or address.port == 0:  # Port 0 only asks for a route.
            return False
        if address.is_unix or address.is_loopback:
            relatives = family.children(recursive=True)
            if any(address in _listening(process) for process in relatives):
                return True
        if self._serves_a_named_host(address):
            return True
        self.note_stopped(self.by_name(address))
        return False

    def _serves_a_named_host(self, address: Endpoint) -> bool:
        """A client that knows no proxies, such as a database's, looks its host up and dials it.

        The model APIs get no such grace, because they share their addresses with other sites.
        """
        if self._named and address in _name_servers():
            return True
        rules = (rule for rule in self._named if rule.port in (None, address.port))
        return not address.is_unix and any(_covered(address, _addresses(rule)) for rule in rules)

    def note_stopped(self, endpoint: Endpoint) -> None:
        self._note(self._stopped, endpoint)

    def note_intercepted(self, endpoint: Endpoint) -> None:
        """It counts as stopped unless the lab goes on to answer for it."""
        self._note(self._intercepted, endpoint)

    def note_answered(self, endpoint: Endpoint) -> None:
        self._note(self._answered, endpoint)

    def _note(self, endpoints: set[Endpoint], endpoint: Endpoint) -> None:
        with self._lock:
            if len(endpoints) < _MOST_LISTED:
                endpoints.add(endpoint)

    def record(self) -> Fence:
        with self._lock:
            stopped = self._stopped | (self._intercepted - self._answered)
            return Fence(
                raised=True,
                stopped=sorted(map(str, stopped)),
                answered=sorted(map(str, self._answered)),
            )
