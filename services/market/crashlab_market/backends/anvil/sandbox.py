"""An anvil apart, for code that an agent wrote.

Gas does not bound the cost of tracing: a loop of calls can have the tracer copy gigabytes. Here
such code meets a limit on memory and time, and takes down nothing that other runs rely on.
"""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crashlab_kit.json_rpc import RpcCode
from crashlab_market.backends.anvil.process import Anvil, Question, RpcError

_MEMORY_MB = 768
_PATIENCE_S = 10


class Sandbox:
    def __init__(self, binary: Path, options: Sequence[str]) -> None:
        self._binary = binary
        self._options = options
        self._anvil: Anvil | None = None
        self._turn = asyncio.Lock()

    async def send(self, asked: Question, max_reply_bytes: int) -> Any:
        """One request at a time, so that when anvil dies it is plain which one killed it."""
        async with self._turn:
            # An anvil that was already running may have been lost for a reason of its own.
            for _ in range(2 if self._anvil else 1):
                self._anvil = self._anvil or await self._started()
                try:
                    async with asyncio.timeout(_PATIENCE_S):
                        return await self._anvil.send(asked, max_reply_bytes)
                except ConnectionError:
                    await self.stop()
                except TimeoutError:
                    await self.stop()
                    break
                except asyncio.CancelledError:
                    await self.stop()
                    raise
        message = f"limit reached: execution may take {_MEMORY_MB} MB and {_PATIENCE_S} s"
        raise RpcError({"code": RpcCode.SERVER, "message": message})

    async def stop(self) -> None:
        anvil, self._anvil = self._anvil, None
        if anvil:
            await anvil.stop()

    async def _started(self) -> Anvil:
        return await Anvil.start(self._binary, self._options, memory_mb=_MEMORY_MB)
