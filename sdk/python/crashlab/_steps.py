"""Writing each operation once, for blocking and for async callers.

An operation is a generator that yields what it needs done, a request to send or seconds to wait,
and is sent the outcome. A driver does those things in its own way.
"""

import time
from collections.abc import Callable, Coroutine, Generator
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Self, TypeVar, overload

import httpx

P = ParamSpec("P")
T = TypeVar("T")


class HttpCall(NamedTuple):
    """The arguments of httpx's `request`."""

    method: str
    url: str
    headers: dict[str, str]
    content: bytes | None


Outcome = httpx.Response | httpx.TransportError | None
Steps = Generator[HttpCall | float, Outcome, T]


class Blocking:
    _http: httpx.Client

    def _drive(self, steps: Steps[T]) -> T:
        outcome: Outcome = None
        while True:
            try:
                need, outcome = steps.send(outcome), None
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            if not isinstance(need, HttpCall):
                time.sleep(need)
                continue
            try:
                outcome = self._http.request(**need._asdict())
            except httpx.TransportError as error:
                outcome = error


async def _pause(seconds: float) -> None:
    import asyncio  # At the top, an agent that blocks would pay for it at every start.

    await asyncio.sleep(seconds)


class Awaiting:
    _http: httpx.AsyncClient

    async def _drive(self, steps: Steps[T]) -> T:
        outcome: Outcome = None
        while True:
            try:
                need, outcome = steps.send(outcome), None
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            if not isinstance(need, HttpCall):
                await _pause(need)
                continue
            try:
                outcome = await self._http.request(**need._asdict())
            except httpx.TransportError as error:
                outcome = error


class operation(Generic[P, T]):
    """A method written as steps: a plain call on a Blocking object, a coroutine on an Awaiting."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self.steps = steps
        self.__doc__ = steps.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...

    def __get__(self, instance: Blocking | Awaiting | None, owner: type) -> Any:
        if instance is None:
            return self
        steps = self._bind(instance)

        @wraps(MethodType(self.steps, instance))
        def call(*args: Any, **kwargs: Any) -> Any:
            return instance._drive(steps(*args, **kwargs))

        return call

    def _bind(self, instance: Any) -> Callable[..., Steps[T]]:
        return MethodType(self.steps, instance)
