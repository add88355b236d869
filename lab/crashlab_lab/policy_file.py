"""The policy file that a `crashlab run` holds its agents to."""

from pathlib import Path
from typing import NamedTuple, Self

from crashlab_kit.documents import DocumentError, read_text
from crashlab_lab.errors import WrongCall
from crashlab_policy.policy_file import MAX_SENT_BYTES, parse_policy


class ChosenPolicy(NamedTuple):
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> Self:
        """Mistakes are found now, since the first run may be opened long after the start."""
        try:
            parse_policy(text := read_text(path, MAX_SENT_BYTES))
        except DocumentError as error:
            lines = (f"{path}: {line}" for line in str(error).splitlines())
            raise WrongCall("\n".join(lines)) from error
        return cls(path, text)
