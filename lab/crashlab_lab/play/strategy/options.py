"""What `crashlab run` can say about a strategy's runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crashlab_kit.text import quoted
from crashlab_lab.errors import WrongCall

REAL_TIME_DURATION_S = 120
_LEAST_S, _MOST_S = 10, 86_400
_MOST_PRICES_BYTES = 512 * 1024
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_UNIT = "(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:ours?)?|(d)(?:ays?)?"
_PART = rf"(\d+(?:\.\d+)?) *(?:{_UNIT})? *"


def _seconds(option: str, text: str | None) -> int | None:
    if text is None:
        return None
    said, seconds = text.strip().lower(), 0
    if len(said) < 40 and not re.sub(_PART, "", said, flags=re.ASCII):
        parts = re.findall(_PART, said)
        seconds = round(sum(float(count) * _SECONDS_IN["".join(unit)] for count, *unit in parts))
    if not _LEAST_S <= seconds <= _MOST_S:
        raise WrongCall(
            f"{option} takes a time from 10s to 24h, such as 5m or 1h30m; got {quoted(text)}."
        )
    return seconds


def _prices(path: Path) -> str:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(_MOST_PRICES_BYTES + 1)
        if len(data) > _MOST_PRICES_BYTES:
            raise WrongCall(f"--prices {path} is over 512 KB. Keep fewer rows or columns.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise WrongCall(f"--prices: cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise WrongCall(f"--prices {path} is not UTF-8. Save it as CSV UTF-8.") from error


@dataclass(frozen=True)
class StrategyOptions:
    duration_s: int | None = None
    every_s: int | None = None
    prices: Path | None = None
    prices_csv: str | None = None

    @classmethod
    def read(cls, duration: str | None, every: str | None, prices: Path | None) -> Self:
        times_s = _seconds("--duration", duration), _seconds("--every", every)
        return cls(*times_s, prices, _prices(prices) if prices else None)

    @property
    def arguments(self) -> Iterator[str]:
        """The same, as it is said on the command line."""
        yield from ("--duration", f"{self.duration_s}s") if self.duration_s else ()
        yield from ("--every", f"{self.every_s}s") if self.every_s else ()
        yield from ("--prices", str(self.prices)) if self.prices else ()
