"""The `.env` files that a command is likely to load. The lab reads them, and passes nothing on."""

import io
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from dotenv import dotenv_values

_PATTERNS = (".env*", "*.env", "config/.env*", "config/*.env")
_SAMPLES = (".example", ".sample", ".template", ".dist")
_MOST_BYTES = 1024 * 1024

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


def read_env_files(folders: Iterable[Path], command: Sequence[str]) -> list[tuple[str, str]]:
    """Every name with each of its values, those of the likeliest file first."""
    pairs = []
    for file in dict.fromkeys(_candidates(folders, command)):
        with suppress(OSError):
            if file.is_file() and file.suffix not in _SAMPLES and file.stat().st_size < _MOST_BYTES:
                text = io.StringIO(file.read_text("utf-8-sig", "replace"))
                pairs += [
                    (name, value) for name, value in dotenv_values(stream=text).items() if value
                ]
    return pairs
