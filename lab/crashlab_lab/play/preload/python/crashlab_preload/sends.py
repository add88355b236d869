"""Notes the line of the bot's own code that sent each transaction.

Whatever the client and the transport, a request is first made into JSON, and at that moment the
stack still holds the caller.
"""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar

from . import clock, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SITES_FILE = os.getenv("CRASHLAB_SITES_FILE", os.devnull)
_NOT_THE_BOTS = ("<", os.path.dirname(os.__file__), os.path.dirname(__file__))  # noqa: PTH120

_handed_over_at: ContextVar[tuple[str, int] | None] = ContextVar("handed_over_at", default=None)
"""For a task or a thread that runs none of the bot's code: the line that started it."""


def _site() -> tuple[str, int] | None:
    frame: Any = sys._getframe()
    # Beyond an event loop's callback lies only the line that started the loop.
    while frame and frame.f_globals.get("__name__") not in ("asyncio.events", "asyncio.runners"):
        file = frame.f_code.co_filename
        is_installed = "/site-packages/" in file or "/dist-packages/" in file
        if file.endswith(".py") and not (is_installed or file.startswith(_NOT_THE_BOTS)):
            return os.path.abspath(file), frame.f_lineno  # noqa: PTH100
        frame = frame.f_back
    return _handed_over_at.get()


def _patch_json(json: Any) -> None:
    import re

    encode = json.JSONEncoder.encode
    sent = re.compile(r'"params":\s*\[\s*"0x([0-9a-fA-F]{100,})"')

    def noting(encoder: Any, value: Any) -> Any:
        text = encode(encoder, value)
        raws = sent.findall(text) if "eth_sendRawTransaction" in text else []
        clock.sent.update(raws)
        site = _site() if raws else None
        if site:
            from contextlib import suppress
            from hashlib import sha256

            with suppress(OSError), open(_SITES_FILE, "a", encoding="utf-8") as notes:  # noqa: PTH123
                for raw in raws:
                    digest = sha256(raw.lower().encode()).hexdigest()
                    note = {"transaction": digest, "file": site[0], "line": site[1]}
                    notes.write(encode(json.JSONEncoder(), note) + "\n")
        return text

    json.JSONEncoder.encode = noting


def _patch_asyncio(asyncio: Any) -> None:
    create_task = asyncio.BaseEventLoop.create_task

    def handing_over(*arguments: Any, **options: Any) -> Any:
        before = _handed_over_at.set(_site())  # The task takes a copy of the context.
        try:
            return create_task(*arguments, **options)
        finally:
            _handed_over_at.reset(before)

    asyncio.BaseEventLoop.create_task = handing_over


def _patch_threads(module: Any) -> None:
    submit = module.ThreadPoolExecutor.submit

    def handing_over(executor: Any, work: Any, /, *arguments: Any, **options: Any) -> Any:
        site = _site()

        def at_site() -> Any:
            _handed_over_at.set(site)
            return work(*arguments, **options)

        return submit(executor, at_site)

    module.ThreadPoolExecutor.submit = handing_over


def install() -> None:
    when_imported("json", _patch_json)
    when_imported("asyncio", _patch_asyncio)
    when_imported("concurrent.futures.thread", _patch_threads)
