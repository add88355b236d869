"""`python -m bench [NAME...]`: measure, then print the tables. Progress goes to standard error."""

import argparse
import pkgutil
import signal
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import lines
from bench.measuring import Figure, Line
from bench.report import markdown, refreshed

# Not the system's temporary folder: that may be in memory, where a durable write costs nothing.
_SCRATCH = Path(__file__).parents[1] / ".tools"
_PAGE = Path(__file__).parents[1] / "docs/performance.md"


def _measure(name: str) -> list[Line | Figure]:
    print(f"{name}: ", end="", file=sys.stderr, flush=True)
    started_s = time.monotonic()
    _SCRATCH.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="bench-", dir=_SCRATCH) as folder:
        results = list(import_module(f"{lines.__name__}.{name}").measure(Path(folder)))
    print(f"{time.monotonic() - started_s:.0f} s", file=sys.stderr)
    return results


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(lines.__path__)]
    parser = argparse.ArgumentParser(
        "python -m bench", description="Measure speed. Exits with 1 if a target is missed."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help="put the rows in docs/performance.md")
    options = parser.parse_args()
    names = options.names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"No benchmark is named {unknown[0]}. There are: {', '.join(known)}.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    results = [result for name in names for result in _measure(name)]
    print(markdown(results))
    if options.write:
        _PAGE.write_text(refreshed(_PAGE.read_text("utf-8"), results), "utf-8")
    return 0 if all(each.is_met for each in results if isinstance(each, Line)) else 1


if __name__ == "__main__":
    sys.exit(main())
