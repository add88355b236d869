"""What a request needed that a real chain has, or may have, and the lab lacks."""

from collections.abc import Iterator
from functools import cache

from crashlab_evm.abi import as_bytes
from crashlab_evm.addresses import LAST_PRECOMPILE, checksummed
from crashlab_evm.execution import TRANSFER
from crashlab_evm.frames import Frame
from crashlab_evm.functions import function_name
from crashlab_evm.profiles import Profile, built_in_names, built_in_profile, profile_with_id
from crashlab_market.backends.anvil.overlay import Overlay
from crashlab_market.stage.model import Stage

_SELECTOR_BYTES = 4
_MAX_SEARCHED_BYTES = 8_192


def chain_option(chain_id: int) -> str:
    other = profile_with_id(chain_id)
    return f"--chain {other.name}" if other else "--chain and a profile of that chain"


def other_chain(chain_id: int, chain: Profile) -> str:
    fix = chain_option(chain_id)
    return f"It signed for chain {chain_id}, and this is chain {chain.id}. Run it with {fix}."


@cache
def _elsewhere() -> dict[str, tuple[str, list[str]]]:
    """For each address in a real chain's profile, its name and the chains that have it."""
    known: dict[str, tuple[str, list[str]]] = {}
    for chain in map(built_in_profile, built_in_names()):
        for address, name in chain.names.items() if chain.is_real else ():
            known.setdefault(address, (name, []))[1].append(chain.name)
    return known


def _moves_tokens(call: Frame) -> bool:
    """Then it found its contracts, whatever other addresses its data holds."""
    return any(log.topics[:1] == [TRANSFER] for log in call.logs)


def _is_memo(frame: Frame) -> bool:
    """Text that is sent with ether is meant for a person, and calls no contract."""
    text = frame.data.decode(errors="replace")
    return frame.value_wei > 0 and text.isprintable() and "\N{REPLACEMENT CHARACTER}" not in text


class Gaps:
    def __init__(self, stage: Stage, overlay: Overlay, *, on_fork: bool) -> None:
        self._stage = stage
        self._overlay = overlay
        self._on_fork = on_fork
        self._absent = {address.lower(): name for address, name in stage.chain.absent.items()}

    def at(self, address: str) -> str | None:
        """For a contract that a profile names and this chain is without."""
        if self._has_code(address):
            return None
        shown = checksummed(address)
        if address in self._absent:
            return f"The lab lacks {self._absent[address]} ({shown})."
        if address not in _elsewhere():
            return None
        name, chains = _elsewhere()[address]
        options = " or ".join(f"--chain {each}" for each in chains)
        return f"It uses {name} at {shown}, which is not here. It seems written for {options}."

    def in_call(self, call: Frame) -> list[str]:
        named = list(self._named_in(call.data))
        if named and _moves_tokens(call):
            named = []
        found = [*named, *(gap for frame in call.walk() if (gap := self._of(frame)))]
        return list(dict.fromkeys(found))

    def _named_in(self, data: bytes) -> Iterator[str]:
        """A router that is given another chain's token reverts without ever calling it."""
        searched = data[:_MAX_SEARCHED_BYTES]
        digits = searched.hex()
        for address in (each for each in (*self._absent, *_elsewhere()) if each[2:] in digits):
            is_named = int(address, 16) > LAST_PRECOMPILE and as_bytes(address) in searched
            if is_named and (gap := self.at(address)):
                yield gap

    def _of(self, frame: Frame) -> str | None:
        to, selector = frame.to, frame.data[:_SELECTOR_BYTES]
        if frame.creates or len(selector) < _SELECTOR_BYTES:
            return None
        if self._has_code(to):
            return self._missing_function(frame, selector)
        if gap := self.at(to):
            return gap
        if int(to, 16) <= LAST_PRECOMPILE or to == self._stage.wallet.lower() or _is_memo(frame):
            return None
        return f"The lab has no contract at {checksummed(to)}, which it called."

    def _missing_function(self, frame: Frame, selector: bytes) -> str | None:
        """The dollar, WETH and the feeds are replicas, with fewer functions than the real ones."""
        if frame.succeeded:
            return None
        chain, code = self._stage.chain, self._overlay.get(frame.to, {}).get("code")
        copied = (each for own in (chain.dollar, chain.weth) for each in (own.address, own.feed))
        is_replica = frame.to in (address.lower() for address in copied if address)
        lacks_it = code and selector.lstrip(b"\0").hex() not in code and not function_name(selector)
        if not (is_replica and lacks_it):
            return None
        return f"The lab's {chain.names[frame.to]} lacks the function 0x{selector.hex()}."

    def _has_code(self, address: str) -> bool:
        """A fork has whatever its chain has."""
        return self._on_fork or self._overlay.get(address, {}).get("code", "0x") != "0x"
