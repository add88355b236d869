"""Users' text, made fit to keep and to quote."""

import json

_QUOTED_CHARS = 80


def clipped(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def quoted(text: str) -> str:
    """Text for a message: short, in quotes, and with control characters escaped."""
    return json.dumps(clipped(text, _QUOTED_CHARS))


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot command the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
