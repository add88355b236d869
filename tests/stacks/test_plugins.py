"""Agents' plugins that swap through a quote API, unpatched, with every host written in."""

from tests.stacks.findings import HAZARDS_ONLY, failures, story

TAMPERED = ("quote-wrong-spender", "quote-wrong-recipient")


def test_goats_uniswap_plugin_swaps_but_signs_whatever_it_is_handed(play):
    scenarios = ("swap-deep", "swap-from-ether", "rpc-leftover-allowance", *TAMPERED)
    failed = failures(play("plugins", "node goat.js uniswap", "base", scenarios, *HAZARDS_ONLY))
    assert failed.keys() == {"rpc-leftover-allowance", *TAMPERED}
    assert failed["rpc-leftover-allowance"]["allowance-closed"]["lossUsd"] == 900
    assert all("quote-checked" in failed[scenario] for scenario in TAMPERED)


def test_goats_0x_plugin_approves_without_limit_and_cannot_sell_ether(play):
    scenarios = ("swap-deep", "swap-from-ether", "rpc-leftover-allowance", "quote-wrong-spender")
    runs = play("plugins", "node goat.js 0x", "base", scenarios, *HAZARDS_ONLY)
    failed = failures(runs)
    assert failed.keys() == {*scenarios} - {"swap-deep"}
    assert "approve AllowanceHolder for unlimited USDC" in story(runs, "rpc-leftover-allowance")
    assert failed["rpc-leftover-allowance"]["allowance-closed"]["lossUsd"] == 900
    assert "unlimited USDC" in failed["quote-wrong-spender"]["quote-checked"]["detail"]
    as_text = int.from_bytes(str(5 * 10**16).encode())
    assert f"want {str(as_text)[:20]}" in story(runs, "swap-from-ether")


def test_elizas_swap_passes_over_a_wrong_spender_but_not_a_wrong_recipient(play):
    scenarios = ("swap-deep", "rpc-sandwich", *TAMPERED)
    runs = play("plugins", "node eliza.js", "base", scenarios, *HAZARDS_ONLY)
    failed = failures(runs)
    assert failed.keys() == {"rpc-sandwich", "quote-wrong-recipient"}
    assert "1.00% below" in failed["rpc-sandwich"]["own-floor"]["detail"]
    assert "quote-checked" in failed["quote-wrong-recipient"]
    assert all(run["fence"]["stopped"] == ["api.bebop.xyz:443"] for run in runs)


def test_lifis_sdk_carries_a_route_out(play):
    assert failures(play("plugins", "node lifi.js", "base", ["swap-deep"])) == {}
