"""Finding the user's secrets, and keeping them out of all that the lab shows, saves and sends."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Self
from urllib.parse import quote, unquote

from pydantic import JsonValue
from pydantic.alias_generators import to_snake

Secret = tuple[str, str]
"""A name to show in its place, and the value."""

_SURELY_SECRET = re.compile(
    r"secret|passw(or)?d|passphrase|mnemonic|priv(ate)?_?key|api_?key|(^|_)(pass|pwd?)$"
)
_MAYBE_SECRET = re.compile(
    r"(keys?|tokens?|(^|_)(pass|pwd?|pk|auth|authorization|bearer|cookie|credentials?|jwt|seed"
    r"|phrase|signer|project_id))(_|$)"
)
_ABOUT_A_SECRET = re.compile(
    r"_(address|addr|amount|decimals|dir|file|in|out|length|name|path|sock|symbol|type|ur[il])$|public"
)
_PUBLIC_HEX = re.compile(r"(hash|id|topic|salt|root|sha256|digest)s?$")
_COMMON = (
    *("changeme", "default", "disabled", "enabled", "example", "password", "placeholder"),
    *("postgres", "required", "secret", "testing", "undefined"),
)

_PLAIN_VALUE = re.compile(
    r"[\d_.]{1,24}|0x[0-9a-fA-F]{40}(, ?0x[0-9a-fA-F]{40})*|[~.]{0,2}(/[\w.@ -]{1,31})+/?"
    r"|[A-Z]?[a-z_-]{1,15}|[A-Z_-]{1,15}"
)
_SYMBOLS = re.compile(r"([A-Za-z.]{1,10}\d?([,/] ?|$))+")
_SHORT_HEX_KEY = re.compile(r"[0-9a-f]{32}")
_HEX_KEY = re.compile(r"(?<![0-9a-zA-Z])(?:0x)?([0-9a-fA-F]{64})(?![0-9a-zA-Z])")
_VENDORS_KEY = re.compile(
    r"\b(?:sk-|gh[pos]_|github_pat_|xox[bp]-|gsk_|xai-|AIza)(?=[\w-]{0,200}\d)[\w-]{20,}"
)
_URL = re.compile(
    r"\b[a-z][a-z0-9+]{1,20}://(?:(?P<user>[^\s/@'\"]*)@)?[^\s/?'\"]*(?P<rest>[^\s'\"<>]*)"
)
_RANDOM_PART = re.compile(
    r"(?!0x[0-9a-fA-F]{40}|run_)(?=.*(\d|[a-z][A-Z]))(?=.*[a-zA-Z]{2}|.*\d[a-f]\d)[\w:.~%-]{20,}"
)
_ASSIGNMENT = re.compile(r"""\b([A-Za-z][\w-]{0,63})["']?\s*[:=]\s*["'`]([^"'`\n]+)["'`]""")
_PAIR = re.compile(r"-{0,2}([A-Za-z][\w.-]*)(?:=|: *)(?!//)(?:Bearer |Basic )?(.+)", re.DOTALL)
_TERM = re.compile(r"[a-z_-]{1,24}|0x[0-9a-fA-F]{40}|[0-9]+")

_WHOLE_WORD_BELOW_CHARS = 16
_LEAST_CHARS = 6


def _words(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", to_snake(name).lower()).strip("_")


def _looks_secret(name: str, value: str) -> bool:
    """In this field a token is usually money, so the value must look the part as well."""
    words = _words(name)
    if _ABOUT_A_SECRET.search(words) or words in ("pwd", "oldpwd"):
        return False
    if _SURELY_SECRET.search(words):
        return True
    is_symbols = "token" in words and _SYMBOLS.fullmatch(value)
    is_plain = is_symbols or len(value) < 8 or _PLAIN_VALUE.fullmatch(value)
    return bool(_MAYBE_SECRET.search(words)) and not is_plain


def _in_urls(text: str) -> Iterator[str]:
    """A node's key is often a part of its URL, and error messages quote that part alone."""
    for url in _URL.finditer(text):
        user, _, password = (url["user"] or "").partition(":")
        path, _, query = url["rest"].rstrip(".,;)]}").partition("?")
        yield password
        yield from filter(_RANDOM_PART.fullmatch, [user, *path.split("/")])
        for name, _, value in (pair.partition("=") for pair in query.split("&")):
            if _looks_secret(name, value) and not value.startswith(("[", "$", "{")):
                yield value


def _by_shape(text: str) -> Iterator[Secret]:
    return (("secret", value) for value in [*_in_urls(text), *_VENDORS_KEY.findall(text)])


def _in_value(name: str, value: str) -> Iterator[Secret]:
    value = value.strip()
    label = name.lstrip("-").replace("-", "_").upper() or "secret"
    if _looks_secret(name, value) or _SHORT_HEX_KEY.fullmatch(value):
        yield label, value
        # A list of keys, a key file in JSON or a PEM block is printed in parts too.
        yield from ((label, part) for part in re.findall(r"[\w+/=-]{24,}", value))
    if not _PUBLIC_HEX.search(_words(name)):
        yield from ((label, key) for key in _HEX_KEY.findall(value))
    yield from ((label, found) for _, found in _by_shape(value))


def _in_command(words: Sequence[str]) -> Iterator[Secret]:
    for before, word in zip(["", *words], words, strict=False):
        if pair := _PAIR.fullmatch(word):
            yield from _in_value(*pair.groups())
        if before.startswith("-") and "=" not in before and not word.startswith("--"):
            yield from _in_value(before, word)
        elif not pair:
            yield from _in_value("", word)
        with suppress(ValueError):  # The script of `sh -c` is a command too.
            if len(inner := shlex.split(word)) > 1:
                yield from _in_command(inner)


def _spellings(value: str) -> set[str]:
    escaped = json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, "", errors="replace")
    return {value, unquote(value), *escaped}


def _is_distinctive(value: str) -> bool:
    """Masking a short or common value would wreck the text around it, and give the value away."""
    is_round_number = value.isdecimal() and len(set(value)) <= 2
    return len(value) >= _LEAST_CHARS and value.lower() not in _COMMON and not is_round_number


def _pattern(value: str) -> str:
    if _HEX_KEY.fullmatch(value):
        return f"(?i:(?<![0-9a-f]){value}(?![0-9a-f]))"
    if len(value) < _WHOLE_WORD_BELOW_CHARS:
        return rf"(?<![0-9A-Za-z]){re.escape(value)}(?![0-9A-Za-z])"
    return re.escape(value)


class Mask:
    """Replaces each secret with its name, as in [API_KEY]."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        self._secrets = list(secrets)
        self._names: dict[str, str] = {}
        for name, value in self._secrets:
            if _is_distinctive(value):
                key = _HEX_KEY.fullmatch(value)
                for spelling in [key[1].lower()] if key else _spellings(value):
                    self._names.setdefault(spelling, name)
        longest_first = sorted(self._names, key=len, reverse=True)
        self._any = re.compile("|".join(map(_pattern, longest_first)) or r"(?!)")

    @classmethod
    def of(cls, variables: Iterable[tuple[str, str]], command: Sequence[str]) -> Self:
        in_variables = (found for pair in variables for found in _in_value(*pair))
        return cls([*in_variables, *_in_command(command)])

    def including(self, secrets: Iterable[Secret]) -> "Mask":
        return Mask([*secrets, *self._secrets])

    def _known(self, text: str) -> str:
        names = self._names
        return self._any.sub(lambda at: f"[{names.get(at[0]) or names[at[0].lower()]}]", text)

    def __call__(self, text: str) -> str:
        """Also what only looks like a secret, since that may have been written into the code."""
        text = self._known(text)
        for _, value in set(_by_shape(text)):
            if _is_distinctive(value) and not value.startswith(("[", "$", "{")):
                text = text.replace(value, "[secret]")
        return text

    def unless_a_term(self, text: str) -> str:
        """For a value in the API's JSON, where a password may well equal a status or an id."""
        return text if _TERM.fullmatch(text) else self(text)

    def source(self, code: str) -> str:
        """In code, unlike in output, 32 bytes of hex are more likely a key than a hash."""
        named = [pair for pair in _ASSIGNMENT.findall(code) if _looks_secret(*pair)]
        written = [*(value for _, value in named), *_HEX_KEY.findall(code)]
        return Mask(("secret", value) for value in written)(self(code))

    def command(self, words: Sequence[str]) -> list[str]:
        """After its flag, even a value that is too short to look for elsewhere is known for one."""
        text = "\0".join(map(self, words))
        for name, value in _in_command(words):
            if value and not _is_distinctive(value):
                flag = re.escape(name).replace("_", "[-_]")
                text = re.sub(
                    rf"(?i)({flag}[\0 =]){re.escape(value)}(?![^\0 ])", rf"\1[{name}]", text
                )
        return text.split("\0") if words else []


def masked_values(value: JsonValue, mask: Callable[[str], str]) -> JsonValue:
    match value:
        case str():
            return mask(value)
        case list():
            return [masked_values(each, mask) for each in value]
        case dict():
            return {key: masked_values(each, mask) for key, each in value.items()}
    return value


def masked_json(text: str, mask: Callable[[str], str]) -> str:
    """The same text if it holds no secret. Raises ValueError."""
    value = json.loads(text)
    masked = masked_values(value, mask)
    return text if masked == value else json.dumps(masked)
