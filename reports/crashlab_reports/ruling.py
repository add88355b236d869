"""What the release gate said of an agent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ruling:
    passed: bool
    text: str
