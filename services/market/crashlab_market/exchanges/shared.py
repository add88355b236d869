"""The contracts that belong to no one exchange: the Universal Router, Permit2 and multicalls."""

from collections.abc import Iterator

from crashlab_evm.addresses import V2_PAIR_CODE_HASH, V3_POOL_CODE_HASH, ZERO
from crashlab_evm.profiles import Profile
from crashlab_market.exchanges.exchange import Deployment, address_arguments, first_of

_NFT_MARKET_ARGUMENTS = 14
_POSITION_MANAGER_ARGUMENTS = 2


def shared_deployments(chain: Profile) -> Iterator[Deployment]:
    at = chain.contracts
    yield Deployment("Permit2", at.permit2)
    yield Deployment("Multicall3", at.multicall3)
    yield Deployment("UniswapInterfaceMulticall", at.interface_multicall)

    payments = address_arguments(first_of(at.permit2), chain.weth.address)
    factories = address_arguments(first_of(at.v2_factory), at.v3_factory[0])
    pools = factories + V2_PAIR_CODE_HASH + V3_POOL_CODE_HASH
    nfts = address_arguments(*[ZERO] * _NFT_MARKET_ARGUMENTS)
    yield Deployment("UniversalRouter1", at.universal_router1, payments + nfts + pools)
    v4 = address_arguments(first_of(at.pool_manager), *[ZERO] * _POSITION_MANAGER_ARGUMENTS)
    yield Deployment("UniversalRouter", at.universal_router, payments + pools + v4)
