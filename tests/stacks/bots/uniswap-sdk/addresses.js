// Prints what Uniswap's SDKs say is where, for each chain id in the arguments, under a profile's keys.
const { permit2Address } = require("@uniswap/permit2-sdk");
const core = require("@uniswap/sdk-core");
const { UNIVERSAL_ROUTER_ADDRESS, UniversalRouterVersion } = require("@uniswap/universal-router-sdk");

function universalRouter(version, id) {
  try {
    return UNIVERSAL_ROUTER_ADDRESS(version, id);
  } catch {
    return undefined; // That version was never deployed there.
  }
}

function of(id) {
  const at = core.CHAIN_TO_ADDRESSES_MAP[id];
  const versions = Object.values(UniversalRouterVersion).map((each) => [each, universalRouter(each, id)]);
  return {
    weth: core.WETH9[id].address,
    contracts: {
      v2Factory: core.V2_FACTORY_ADDRESSES[id],
      v2Router: core.V2_ROUTER_ADDRESSES[id],
      v3Factory: at.v3CoreFactoryAddress,
      swapRouter02: core.SWAP_ROUTER_02_ADDRESSES(id),
      tickLens: at.tickLensAddress,
      interfaceMulticall: at.multicallAddress,
      poolManager: at.v4PoolManagerAddress,
      v4Quoter: at.v4QuoterAddress,
      stateView: at.v4StateView,
      permit2: permit2Address(id),
    },
    quoter: at.quoterAddress,
    universalRouters: Object.fromEntries(versions),
  };
}

console.log(JSON.stringify(process.argv.slice(2).map((id) => of(Number(id)))));
