"""Running an agent's message on anvil, to see every call that it makes and all that it changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

from crashlab_evm.frames import Frame
from crashlab_kit.text import clipped
from crashlab_market.backends.anvil.node import AnvilNode
from crashlab_market.backends.anvil.overlay import Account, Overlay, changes_in, stacked
from crashlab_market.backends.anvil.process import RpcError
from crashlab_market.node.errors import NodeError
from crashlab_market.node.limits import MAX_GAS
from crashlab_market.node.params import (
    AccountOverride,
    BlockOverrides,
    Json,
    Message,
    StateOverrides,
)

_MAX_REASON_CHARS = 200
_MAX_TRUSTED_DATA_CHARS = 8_192


def _account(override: AccountOverride) -> Account:
    account = cast(Account, override.model_dump(by_alias=True, exclude_none=True))
    if override.balance is not None:
        account["balance"] = hex(override.balance)
    return account


@dataclass(frozen=True)
class Evm:
    """A run's chain in one block. Nothing here costs ether: fees are the caller's to charge."""

    node: AnvilNode
    overlay: Overlay
    number: int
    time_s: int
    base_fee_wei: int
    has_agents_code: bool

    def overridden(self, state: StateOverrides | None, block: BlockOverrides | None) -> "Evm":
        """As a caller asks to see it, for one request."""
        accounts = {address: _account(override) for address, override in (state or {}).items()}
        block = block or BlockOverrides()
        return replace(
            self,
            overlay=stacked(self.overlay, accounts),
            number=self.number if block.number is None else block.number,
            time_s=self.time_s if block.time is None else block.time,
            base_fee_wei=self.base_fee_wei if block.base_fee is None else block.base_fee,
            has_agents_code=self.has_agents_code or any("code" in a for a in accounts.values()),
        )

    def after(self, changes: Overlay) -> "Evm":
        adds_code = any("code" in account for account in changes.values())
        overlay = stacked(self.overlay, changes)
        return replace(self, overlay=overlay, has_agents_code=self.has_agents_code or adds_code)

    async def run(self, message: Message) -> Frame:
        return Frame(await self._trace(message, "callTracer", withLog=True))

    async def changes(self, message: Message) -> Overlay:
        return changes_in(await self._trace(message, "prestateTracer", diffMode=True))

    async def touched(self, message: Message) -> dict[str, list[str]]:
        """The accounts that the message reads or writes, each with those of its slots."""
        accounts = await self._trace(message, "prestateTracer", disableCode=True)
        return {
            address: sorted(account.get("storage", ())) for address, account in accounts.items()
        }

    async def estimate(self, message: Message) -> str:
        estimated = await self._ask(message, "eth_estimateGas", lambda state: [state, self._block])
        return str(estimated)

    @property
    def _block(self) -> Json:
        header = {"number": self.number, "time": self.time_s, "gasLimit": MAX_GAS}
        return {name: hex(n) for name, n in (header | {"baseFee": self.base_fee_wei}).items()}

    async def _trace(self, message: Message, tracer: str, **config: bool) -> Any:
        options = {"tracer": tracer, "tracerConfig": config, "blockOverrides": self._block}
        return await self._ask(
            message, "debug_traceCall", lambda state: [options | {"stateOverrides": state}]
        )

    async def _ask(
        self, message: Message, method: str, rest: Callable[[Overlay], list[Any]]
    ) -> Any:
        request = {
            "from": message.sender,
            "to": message.to,
            "data": message.data,
            "value": hex(message.value),
            "gas": hex(MAX_GAS if message.gas is None else min(message.gas, MAX_GAS)),
            "nonce": hex(self.overlay.get(message.sender, {}).get("nonce", 0)),
            "accessList": [each.model_dump(by_alias=True) for each in message.access_list],
        }
        brings_code = message.to is None or len(message.data) > _MAX_TRUSTED_DATA_CHARS
        answer = await self.node.consult(
            self.overlay,
            method,
            lambda state: [request, "latest", *rest(state)],
            sandboxed=brings_code or self.has_agents_code,
        )
        if isinstance(answer, RpcError):
            # Anvil calls that gas "too high", and no library would know what it meant.
            short_of_gas = "MoreThanGasLimit" in str(answer)
            reason = "intrinsic gas too low" if short_of_gas else str(answer)
            raise NodeError(clipped(reason, _MAX_REASON_CHARS))
        return answer
