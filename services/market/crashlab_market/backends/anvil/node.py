"""An anvil that is kept alive, and simulates calls and transactions on overlays."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import structlog

from crashlab_evm.abi import Call
from crashlab_evm.frames import Frame
from crashlab_kit.background import in_background
from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_kit.telemetry.metrics import ANVIL_RESTARTS, ANVIL_UP
from crashlab_market.backends.anvil.overlay import Overlay, changes_in, stacked
from crashlab_market.backends.anvil.process import Anvil, RpcError, question
from crashlab_market.backends.anvil.sandbox import Sandbox
from crashlab_protos.v1.rpc_pb2 import ChainLog

log = structlog.get_logger()
T = TypeVar("T")

_GAS_LIMIT = 1_000_000_000
"""A swap that empties a pool of spacing 1 walks thousands of bitmap words, past any real limit."""
_OPTIONS = (
    "--port=0",
    "--accounts=0",
    "--no-cors",
    "--no-mining",
    "--no-request-size-limit",
    "--block-base-fee-per-gas=0",
    "--gas-price=0",
    f"--gas-limit={_GAS_LIMIT}",
)
_REVERTED = 3
_PING_EVERY_S, _HUNG_AFTER_S = 2, 15
_MAX_HOUSED, _MAX_READS, _MAX_IN_FLIGHT = 256, 16_384, 64
_MAX_CONSULTED_BYTES = 4 * 2**20
_UPSTREAM_FAULT = re.compile("upstream:([0-9a-f]+);")


def upstream_fault(message: str) -> str:
    """Mark a message, to be found again in the error that anvil wraps it in.

    It goes as hex, which no layer in between escapes or takes for a reason to retry.
    """
    return f"upstream:{message.encode().hex()};"


def _message(sender: str, call: Call, value_wei: int) -> dict[str, str]:
    data, value = "0x" + call.data.hex(), hex(value_wei)
    return {"from": sender, "to": call.to, "data": data, "value": value}


class Receipt(NamedTuple):
    succeeded: bool
    output: bytes
    gas_used: int
    changes: Overlay


@dataclass
class _Life:
    """One process, with all that ends when it does."""

    anvil: Anvil
    resident: set[str] = field(default_factory=set)


class AnvilNode:
    """Every answer depends on the overlay and the time alone, never on what was asked before."""

    def __init__(self, name: str, binary: Path, options: Sequence[str]) -> None:
        self._name = name
        self._binary = binary
        self._options = (*_OPTIONS, *options)
        self._housed: dict[str, str] = {}
        self._reads: dict[bytes, bytes | None] = {}
        self._life: _Life | None = None
        self._stopped = False
        self._starting = asyncio.Lock()
        self._turns = asyncio.Semaphore(_MAX_IN_FLIGHT)
        self._sandbox = Sandbox(binary, self._options)
        ANVIL_RESTARTS.labels(name)

    @classmethod
    @asynccontextmanager
    async def running(
        cls, name: str, binary: Path, chain_id: int, options: Sequence[str] = ()
    ) -> AsyncIterator[Self]:
        node = cls(name, binary, (f"--chain-id={chain_id}", *options))
        try:
            await node._alive()
            async with in_background(node._watch()):
                yield node
        finally:
            node._stopped = True
            await node._sandbox.stop()
            if node._life:
                await node._life.anvil.stop()
            for metric in (ANVIL_UP, ANVIL_RESTARTS):
                with suppress(KeyError):
                    metric.remove(name)

    async def read(self, overlay: Overlay, time_s: int, call: Call) -> bytes | None:
        """What a view returns; None if it reverts. The overlay must hold all that it touches."""

        async def ask(life: _Life) -> bytes | None:
            message = {"to": call.to, "data": "0x" + call.data.hex()}
            overrides = await self._overrides(life, overlay)
            asked = question("eth_call", message, "latest", overrides, {"time": hex(time_s)})
            key = hashlib.sha256(asked.body).digest()
            if key in self._reads:
                return self._reads[key]
            try:
                output = bytes.fromhex((await life.anvil.send(asked))[2:])
            except RpcError as error:
                if error.code != _REVERTED:
                    raise
                output = None
            if len(self._reads) >= _MAX_READS:
                self._reads.clear()
            self._reads[key] = output
            return output

        async with self._turns:
            return await self._surviving(ask)

    async def transact(
        self, overlay: Overlay, time_s: int, sender: str, call: Call, value_wei: int = 0
    ) -> Receipt:
        """Work out a transaction that pays nothing for its gas."""
        # Anvil runs one tracer at a time.
        frame, changes = await asyncio.gather(
            self.trace(
                overlay, time_s, _message(sender, call, value_wei), "callTracer", onlyTopCall=True
            ),
            self.changes(overlay, time_s, sender, call, value_wei),
        )
        output = bytes.fromhex(frame.get("output", "0x")[2:])
        return Receipt("error" not in frame, output, int(frame["gasUsed"], 16), changes)

    async def changes(
        self,
        overlay: Overlay,
        time_s: int,
        sender: str,
        call: Call,
        value_wei: int = 0,
        *,
        creates: bool = False,
    ) -> Overlay:
        """What a transaction changes: if it reverts, only the sender. Code only if it `creates`."""
        config = {"diffMode": True, "disableCode": not creates}
        return changes_in(
            await self.trace(
                overlay, time_s, _message(sender, call, value_wei), "prestateTracer", **config
            )
        )

    async def logs(self, overlay: Overlay, time_s: int, sender: str, call: Call) -> list[ChainLog]:
        message = _message(sender, call, 0)
        return Frame(await self.trace(overlay, time_s, message, "callTracer", withLog=True)).logs

    async def trace(
        self, overlay: Overlay, time_s: int, message: dict[str, Any], tracer: str, **config: bool
    ) -> Any:
        async def ask(life: _Life) -> Any:
            options = {
                "tracer": tracer,
                "tracerConfig": config,
                "stateOverrides": await self._overrides(life, overlay),
                "blockOverrides": {"time": hex(time_s)},
            }
            return await life.anvil.request("debug_traceCall", message, "latest", options)

        async with self._turns:
            return await self._surviving(ask)

    async def consult(
        self,
        overlay: Overlay,
        method: str,
        params: Callable[[Overlay], Sequence[Any]],
        *,
        sandboxed: bool = False,
    ) -> Any:
        """Ask on an agent's behalf. An `RpcError` is then its own doing, and is returned."""

        async def ask(life: _Life) -> Any:
            anvil = self._sandbox if sandboxed else life.anvil
            overrides = overlay if sandboxed else await self._overrides(life, self.sealed(overlay))
            try:
                return await anvil.send(question(method, *params(overrides)), _MAX_CONSULTED_BYTES)
            except RpcError as error:
                if _UPSTREAM_FAULT.search(str(error)):
                    raise
                return error

        async with nullcontext() if sandboxed else self._turns:
            return await self._surviving(ask)

    def house(self, overlay: Overlay) -> None:
        """Keep this code in anvil from now on: sending a pool's code costs more than running it.

        An address houses the first code given for it, and other code is sent with each call. This
        writes over the chain's own contracts, so it is not for a fork.
        """
        for address, account in overlay.items():
            if account.get("code", "0x") != "0x" and len(self._housed) < _MAX_HOUSED:
                self._housed.setdefault(address, account["code"])

    def sealed(self, overlay: Overlay) -> Overlay:
        """For a call that may touch any address: this also hides the code of other stages."""
        hidden: Overlay = {address: {"code": "0x"} for address in self._housed}
        return stacked(hidden, overlay)

    async def _overrides(self, life: _Life, overlay: Overlay) -> Overlay:
        overrides = dict(overlay)
        for address, account in overlay.items():
            if "code" in account and account["code"] == self._housed.get(address):
                if address not in life.resident:
                    await life.anvil.request("anvil_setCode", address, account["code"])
                    life.resident.add(address)
                overrides[address] = account.copy()
                del overrides[address]["code"]
        return overrides

    async def _surviving(self, ask: Callable[[_Life], Awaitable[T]]) -> T:
        """Nothing that we ask changes a run, so asking a new anvil again is always safe."""
        try:
            for _ in range(2):
                life = await self._alive()
                try:
                    return await ask(life)
                except ConnectionError:
                    await self._bury(life)
        except (RpcError, StartupError) as error:
            if fault := _UPSTREAM_FAULT.search(str(error)):
                raise ServiceError(Code.UNAVAILABLE, bytes.fromhex(fault[1]).decode()) from None
            log.error("anvil_failed", chain=self._name, cause=str(error))
        raise ServiceError(Code.UNAVAILABLE, "Anvil did not answer. Try again shortly.")

    async def _alive(self) -> _Life:
        if self._stopped:
            raise ServiceError(Code.UNAVAILABLE, "This chain's anvil was stopped. Try again.")
        if self._life is None:
            async with self._starting:
                if self._life is None:
                    self._life = _Life(await Anvil.start(self._binary, self._options))
                    ANVIL_UP.labels(self._name).set(1)
                    with suppress(ConnectionError):
                        await self._life.anvil.request("anvil_setLoggingEnabled", False)
        return self._life or await self._alive()

    async def _bury(self, life: _Life) -> None:
        if self._life is life:
            self._life = None
            ANVIL_UP.labels(self._name).set(0)
            ANVIL_RESTARTS.labels(self._name).inc()
            log.warning("anvil_lost", chain=self._name)
            await life.anvil.stop()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_PING_EVERY_S)
            with suppress(ServiceError):
                await self._surviving(_ping)


async def _ping(life: _Life) -> None:
    try:
        await asyncio.wait_for(life.anvil.request("web3_clientVersion"), _HUNG_AFTER_S)
    except TimeoutError:
        raise ConnectionError("anvil hangs") from None
