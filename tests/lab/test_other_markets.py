"""The lab on anvil and on a fork."""

import asyncio
import json

from crashlab_market.settings import MarketSettings
from tests.market.upstream import KEY, robinhood_stand_in
from tests.support.processes import crashlab


def test_a_deployment_is_asked_for_the_market_that_was_named(lab_run):
    done = lab_run("--scenarios", "swap-thin", "--agents", "reckless", "--market", "anvil")

    assert done.results["market"] == "anvil"
    assert "--market anvil" in done.runs[0]["reproduce"]


def test_without_a_fork_its_suite_is_listed_as_skipped(lab_run):
    done = lab_run("--suite", "swap,fork", "--agents", "careful")

    assert (done.status, len(done.runs), len(done.results["skipped"])) == (0, 2, 2)
    assert "--fork-url" in done.results["skipped"][0]["reason"]


async def test_a_run_on_a_fork_names_its_block_and_never_its_url(tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/toolchain").symlink_to(MarketSettings().cache / "toolchain")
    out = tmp_path / "out"

    async def lab(*args):
        return await asyncio.to_thread(crashlab, *args, "--cache-dir", tmp_path / "cache")

    async with robinhood_stand_in() as endpoint:
        fork = "--fork-url", endpoint.url
        ran = await lab("run", "--suite", "fork", "--agents", "reckless", "--out", out, *fork)
        assert ran.returncode == 0, ran.stderr
        replayed = await lab("replay", out, *fork)
    without_url = await lab("replay", out)

    results = json.loads((out / "results.json").read_text())
    block = results["chain"]["forkBlock"]
    assert (results["mode"], results["market"], results["chain"]["forkOf"]) == (
        "fork",
        "anvil",
        4663,
    )
    assert f'--fork-block {block} --fork-url "$CRASHLAB_FORK_URL"' in ran.stdout
    written = "".join(file.read_text("utf-8") for file in out.rglob("*") if file.is_file())
    assert KEY not in ran.stdout + ran.stderr + written
    assert "2 of 2 runs came out the same." in replayed.stdout
    assert (without_url.returncode, f"block {block}" in without_url.stderr) == (2, True)
