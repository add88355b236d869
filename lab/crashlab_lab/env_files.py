"""The `.env` files that a command is likely to load. The lab passes none of their values on."""

import io
import logging
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dotenv import dotenv_values

_PATTERNS = (".env*", "*.env", "config/.env*", "config/*.env")
_SAMPLES = (".example", ".sample", ".template", ".dist")
_MOST_BYTES = 1024 * 1024
_ASSIGNMENT = re.compile(
    rb"(?m)^(?P<start>(?:\xef\xbb\xbf)?[ \t]*(?:export +)?(?P<name>\w+)[ \t]*=)[^\r\n]*"
)

# It would warn of each line that it cannot read, in a file that is not ours.
logging.getLogger("dotenv.main").setLevel(logging.ERROR)


def _candidates(folders: Iterable[Path], command: Sequence[str]) -> Iterator[Path]:
    for word in command:
        if "env" in (path := Path(word.rpartition("=")[2])).name:
            yield path
    for folder in folders:
        for pattern in _PATTERNS:
            yield from sorted(folder.glob(pattern))
        yield from (parent / ".env" for parent in folder.parents)  # Loaders search upwards.


def env_files(folders: Iterable[Path], command: Sequence[str]) -> Iterator[Path]:
    """The likeliest first."""
    for file in dict.fromkeys(_candidates(folders, command)):
        with suppress(OSError):
            if file.is_file() and file.suffix not in _SAMPLES and file.stat().st_size < _MOST_BYTES:
                yield file


def read_env_files(files: Iterable[Path]) -> Iterator[tuple[str, str]]:
    """Every name, with each of its values."""
    for file in files:
        with suppress(OSError):
            text = io.StringIO(file.read_text("utf-8-sig", "replace"))
            yield from ((name, each) for name, each in dotenv_values(stream=text).items() if each)


def with_values(env_file: bytes, values: Mapping[str, str]) -> bytes:
    """Changes those variables that the file sets, and no other byte."""

    def replaced(line: re.Match[bytes]) -> bytes:
        value = values.get(line["name"].decode())
        return line[0] if value is None else line["start"] + shlex.quote(value).encode()

    return _ASSIGNMENT.sub(replaced, env_file)
