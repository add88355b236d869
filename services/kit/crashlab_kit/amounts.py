"""Integer money: reading amounts, and the slippage arithmetic that every service must share."""

BPS = 10_000
AMOUNT_LIMIT = 2**255
_MAX_DIGITS = len(str(AMOUNT_LIMIT))


def parse_units(text: str) -> int | None:
    """ASCII digits as a number below 2^255, zero included; None for anything else."""
    if not (text.isascii() and text.isdigit()):
        return None
    if len(text) < _MAX_DIGITS:
        return int(text)
    digits = text.lstrip("0") or "0"
    return int(digits) if len(digits) <= _MAX_DIGITS and int(digits) < AMOUNT_LIMIT else None


def parse_amount(text: str) -> int | None:
    """An amount that can be traded, so above zero; None for anything else."""
    return parse_units(text) or None


def div_up(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def slippage_bps(mid_amount_out: int, amount_out: int) -> int:
    """How far an output is below the mid output. Rounded up, so no loss hides in the rounding."""
    if mid_amount_out == 0:
        return BPS
    return max(0, div_up((mid_amount_out - amount_out) * BPS, mid_amount_out))


def min_amount_out(mid_amount_out: int, max_slippage_bps: int) -> int:
    """The least output within the limit. Rounded up, so a fill at the floor is still within it."""
    return div_up(mid_amount_out * (BPS - max_slippage_bps), BPS)


def format_units(units: int, decimals: int) -> str:
    """Base units as whole tokens, exactly: 1500000 with 6 decimals is "1.5"."""
    whole, fraction = divmod(units, 10**decimals)
    return f"{whole:,}.{fraction:0{decimals}}".rstrip("0").rstrip(".")
