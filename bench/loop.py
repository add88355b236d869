"""One event loop under a benchmark, which is plain blocking code."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager
from typing import TypeVar

from crashlab_host.event_loop import new_event_loop

T = TypeVar("T")


class Loop:
    def __init__(self, runner: asyncio.Runner, stack: AsyncExitStack) -> None:
        self.run = runner.run
        self._stack = stack

    def enter(self, context: AbstractAsyncContextManager[T]) -> T:
        """It stays open as long as the loop."""
        return self.run(self._stack.enter_async_context(context))


@contextmanager
def event_loop() -> Iterator[Loop]:
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        stack = AsyncExitStack()
        try:
            yield Loop(runner, stack)
        finally:
            runner.run(stack.aclose())
