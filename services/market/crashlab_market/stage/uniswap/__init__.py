"""Uniswap v3 in integers, rounding as the contracts do."""
