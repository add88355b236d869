"""Fetching anvil and Uniswap's bytecode."""

import sys

import pytest

from crashlab_kit.errors import StartupError
from crashlab_market.backends.anvil.process import Anvil
from crashlab_market.backends.anvil.toolchain import install
from crashlab_market.settings import MarketSettings, ToolchainSettings
from tests.support.processes import crashlab


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.mark.slow
def test_setup_fetches_once_and_then_needs_no_npm(tmp_path, monkeypatch):
    done = crashlab("setup", "--cache-dir", tmp_path / "my cache")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Fetching ") == 10
    assert "anvil/v1.7.1" in done.stdout

    monkeypatch.setenv("PATH", "")
    settings = ToolchainSettings(cache_dir=tmp_path / "my cache")
    assert set(install(settings).init_code) >= {"UniswapV3Factory", "Permit2", "Multicall3"}
    next(settings.cache.rglob("QuoterV2.hex")).write_text("{")
    with pytest.raises(StartupError, match=r"QuoterV2\.hex is damaged"):
        install(settings)


@pytest.mark.parametrize(
    ("npm", "cause"),
    [
        (None, "Install Node.js"),
        ("echo 'no network' >&2; exit 1", "could not fetch @foundry-rs/anvil.*\nno network"),
        ("echo other > anvil.tgz", "does not have the pinned checksum"),
    ],
)
def test_a_failed_fetch_names_its_cause_and_keeps_nothing(tmp_path, monkeypatch, npm, cause):
    if npm:
        script(tmp_path / "npm", npm)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StartupError, match=cause):
        install(ToolchainSettings(cache_dir=tmp_path / "cache"))
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_a_cache_that_cannot_be_written_is_named():
    with pytest.raises(StartupError, match="Set --cache-dir"):
        install(ToolchainSettings(cache_dir=f"{sys.executable}/cache"))


async def test_another_binary_can_be_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CRASHLAB_ANVIL", str(tmp_path / "mine"))
    with pytest.raises(StartupError, match=r"CRASHLAB_ANVIL.*mine is not a program"):
        install(ToolchainSettings())
    script(tmp_path / "mine", "echo 'too old'")
    with pytest.raises(StartupError, match="mine ended as it started: too old"):
        await Anvil.start(install(ToolchainSettings()).anvil, [])


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"fork_url": "wss://node/s3cr3t"}, "http:// or https://"), ({"fork_block": 1}, "--fork-url")],
)
def test_fork_settings_are_checked_without_repeating_the_url(given, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        MarketSettings(**given)
    assert "s3cr3t" not in str(raised.value)


async def test_an_old_glibc_is_named_with_the_way_out(tmp_path):
    binary = tmp_path / "anvil"
    binary.write_text("#!/bin/sh\necho 'anvil: libm.so.6: version GLIBC_2.35 not found'; exit 1")
    binary.chmod(0o755)
    with pytest.raises(StartupError, match=r"needs glibc 2\.35.*CRASHLAB_ANVIL"):
        await Anvil.start(binary, [])
