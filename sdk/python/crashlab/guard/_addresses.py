"""Where things are on Robinhood Chain, and on Crashlab's replica of it."""

import re
from collections.abc import Mapping
from types import MappingProxyType

STOCK_FACTORY = "0x4783C67b63dE2B358Ac5951a7D41F47A38F3C046"
UNISWAP_FACTORY = "0x1f7d7550B1b028f7571E69A784071F0205FD2EfA"
QUOTER = "0x33e885eD0Ec9bF04EcfB19341582aADCb4c8A9E7"
USDG = "0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168"
USDG_DECIMALS = 6
USDG_FEED = "0x61B7e5650328764B076A108EFF5fa7282a1B9aD2"

# Nothing on chain links a token to its feed. These are GME, TSLA, NVDA and USDG.
KNOWN_FEEDS: Mapping[str, str] = MappingProxyType(
    {
        "0x1b0E319c6A659F002271B69dB8A7df2F911c153E": "0x27C71df6A64fB476468EdF256CF72c038baB5B67",
        "0x322F0929c4625eD5bAd873c95208D54E1c003b2d": "0x4A1166a659A55625345e9515b32adECea5547C38",
        "0xd0601CE157Db5bdC3162BbaC2a2C8aF5320D9EEC": "0x379EC4f7C378F34a1B47E4F3cbeBCbAC3E8E9F15",
        USDG: USDG_FEED,
    }
)


def address(name: str, value: object) -> str:
    """The address in lower case, which is how the guard compares them."""
    text = value.strip().lower() if isinstance(value, str) else ""
    if not re.fullmatch("0x[0-9a-f]{40}", text):
        raise ValueError(f"{name} must be an address, 0x and 40 hex digits, not {value!r:.60}.")
    return text
