"""A user's own prices, from a CSV file such as an exchange exports."""

import csv
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from crashlab_kit.errors import ServiceError, invalid
from crashlab_kit.text import quoted

MAX_BYTES = 512 * 1024
_PRICE_COLUMNS = ("price", "close", "last")
_FIRST_MILLISECONDS = 10**11
"""As Unix seconds this is the year 5138, so a larger time counts milliseconds."""


def _error(line: int, problem: str) -> ServiceError:
    return invalid(f"pricesCsv, line {line}: {problem}")


def _number(cell: str) -> Fraction | None:
    try:
        number = Decimal(cell.strip().removeprefix("$").replace(",", ""))
    except InvalidOperation:
        return None
    return Fraction(number) if number.is_finite() and abs(number.adjusted()) < 30 else None


def _time_s(cell: str) -> int | None:
    if (number := _number(cell)) is not None:
        return int(number / 1_000 if number >= _FIRST_MILLISECONDS else number)
    try:
        instant = datetime.fromisoformat(cell.strip().removesuffix(" UTC"))
    except ValueError:
        return None
    return int((instant if instant.tzinfo else instant.replace(tzinfo=UTC)).timestamp())


def read_prices(text: str) -> list[tuple[int, Fraction]]:
    """Seconds since the first row, with dollars. The time is the first column."""
    if len(text.encode()) > MAX_BYTES:
        raise invalid(f"pricesCsv is over {MAX_BYTES // 1024} KB. Keep fewer rows or columns.")
    reader = csv.reader(text.removeprefix("\ufeff").splitlines(), skipinitialspace=True)
    try:
        rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise _error(reader.line_num, f"{error}.") from error
    column, prices = 1, dict[int, Fraction]()
    if rows and _time_s(rows[0][1][0]) is None:
        names = [name.strip().lower() for name in rows.pop(0)[1]]
        column = next((names.index(name) for name in _PRICE_COLUMNS if name in names), 1)
    for line, row in rows:
        if len(row) <= column:
            raise _error(line, "needs a time and a price, with a comma between them.")
        if (time_s := _time_s(row[0])) is None:
            raise _error(line, f"{quoted(row[0])} is not a time. Use seconds, or ISO 8601.")
        if (price := _number(row[column])) is None or price <= 0:
            raise _error(line, f"{quoted(row[column])} is not a price above zero.")
        prices[time_s] = price
    if len(prices) < 2:
        raise invalid("pricesCsv needs prices at two times at least, one to a line.")
    first_s = min(prices)
    return [(time_s - first_s, price) for time_s, price in sorted(prices.items())]
