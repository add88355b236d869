"""The chain profiles say what the libraries that bots use have written in."""

import json

import pytest

from crashlab_evm.profiles import built_in_names, built_in_profile
from tests.stacks.environments import installed
from tests.support.namespace import offline
from tests.support.paths import ROOT

CHAINS = [chain for chain in map(built_in_profile, built_in_names()) if chain.is_real]
IDS = [chain.id for chain in CHAINS]
_VIEM = """
import * as chains from "viem/chains";
const ids = process.argv.slice(1).map(Number);
console.log(JSON.stringify(ids.map((id) => Object.values(chains).find((each) => each.id === id))));
"""

every_chain = pytest.mark.parametrize("chain", CHAINS, ids=lambda chain: chain.name)


def _by_id(*arguments, cwd):
    done = offline("node", *arguments, *IDS, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return dict(zip(IDS, json.loads(done.stdout), strict=True))


@pytest.fixture(scope="module")
def uniswap():
    return _by_id("addresses.js", cwd=installed("uniswap-sdk"))


@pytest.fixture(scope="module")
def viem():
    return _by_id("--input-type=module", "-e", _VIEM, cwd=ROOT)


def _lower(addresses):
    return {address.lower() for address in addresses}


@every_chain
def test_contracts_are_where_sdk_core_has_them(chain, uniswap):
    theirs, ours = uniswap[chain.id], chain.contracts.model_dump(by_alias=True)
    assert len(theirs["contracts"]) >= 9
    misplaced = {
        k: at for k, at in theirs["contracts"].items() if at.lower() not in _lower(ours[k])
    }
    assert misplaced == {}
    assert theirs["quoter"].lower() in _lower(ours["quoter"] + ours["quoterV2"])
    assert theirs["weth"].lower() == chain.weth.address.lower()


@every_chain
def test_each_universal_router_is_placed_or_named_as_absent(chain, uniswap):
    at = chain.contracts
    placed = {"1.2": at.universal_router1, "2.0": at.universal_router}
    absent = {name: address.lower() for address, name in chain.absent.items()}
    routers = uniswap[chain.id]["universalRouters"]
    assert routers
    for version, address in routers.items():
        if version in placed:
            assert _lower(placed[version]) == {address.lower()}
        else:
            assert absent.get(f"Universal Router {version}") == address.lower()


@every_chain
def test_the_chain_is_as_viem_has_it(chain, viem):
    theirs = viem[chain.id]
    assert theirs["nativeCurrency"]["symbol"] == chain.ether.symbol
    assert (
        theirs["contracts"]["multicall3"]["address"].lower()
        == chain.contracts.multicall3[0].lower()
    )
