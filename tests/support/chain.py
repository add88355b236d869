"""The default chain's addresses."""

from crashlab_evm.profiles import built_in_profile

LAB = built_in_profile("lab")
USDG, WETH = LAB.dollar.address, LAB.weth.address
ROUTER, QUOTER = LAB.contracts.swap_router02[0], LAB.contracts.quoter_v2[0]
MULTICALL, UNISWAP_FACTORY = LAB.contracts.multicall3[0], LAB.contracts.v3_factory[0]
STOCK_FACTORY, ACCESS_REGISTRY = LAB.contracts.stock_factory[0], LAB.contracts.access_registry[0]
