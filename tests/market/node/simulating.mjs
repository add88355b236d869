// What viem reads from a run's node without sending anything. test_simulation.py judges it.

import { createPublicClient, encodeFunctionData, http, parseAbi, parseEther } from "viem";
import { erc20Abi, multicall3Abi } from "viem";
import { base } from "viem/chains";

const client = createPublicClient({ chain: base, transport: http(process.env.RPC_URL) });
const { wallet: account, router, tokenIn, tokenOut, amountIn } = JSON.parse(process.env.TASK);
const amount = BigInt(amountIn);
const stranger = `0x${"77".repeat(20)}`;

const dollar = { address: tokenIn.address, abi: erc20Abi };
const approve = { to: dollar.address, abi: erc20Abi, functionName: "approve", args: [router, amount] };
const swap = {
  to: router,
  abi: parseAbi([
    "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160)) returns (uint256)",
  ]),
  functionName: "exactInputSingle",
  args: [[tokenIn.address, tokenOut.address, 500, account, amount, 0n, 0n]],
};
const outcome = ({ results }) => results.map(({ status, result }) => [status, result]);

const getters = parseAbi([
  "function getBasefee() view returns (uint256)",
  "function getBlockNumber() view returns (uint256)",
  "function getChainId() view returns (uint256)",
  "function getCurrentBlockCoinbase() view returns (address)",
  "function getCurrentBlockGasLimit() view returns (uint256)",
  "function getCurrentBlockTimestamp() view returns (uint256)",
  "function getCurrentBlockDifficulty() view returns (uint256)",
  "function getLastBlockHash() view returns (bytes32)",
]);
const multicall = base.contracts.multicall3.address;
const contracts = getters.map(({ name }) => ({ address: multicall, abi: getters, functionName: name }));
const block = await client.getBlock();
const got = await client.multicall({ contracts, allowFailure: false });

const traced = await client.simulateCalls({
  account,
  calls: [approve, swap],
  traceAssetChanges: true,
  traceTransfers: true,
});
const balanceOf = { ...dollar, functionName: "balanceOf", args: [account] };
const transfer = encodeFunctionData({
  abi: erc20Abi,
  functionName: "transfer",
  args: [stranger, 1n],
});

const found = {
  block,
  getters: Object.fromEntries(getters.map(({ name }, index) => [name, got[index]])),
  approved: outcome(traced),
  changes: Object.fromEntries(traced.assetChanges.map(({ token, value }) => [token.symbol, value.diff])),
  unapproved: outcome(await client.simulateCalls({ account, calls: [swap] })),
  overridden: await client.readContract({
    address: multicall,
    abi: multicall3Abi,
    functionName: "getEthBalance",
    args: [stranger],
    stateOverride: [{ address: stranger, balance: parseEther("3") }],
  }),
  later: await client.readContract({ ...contracts[5], blockOverrides: { time: 2_000_000_000n } }),
  accessList: await client.createAccessList({ account, to: dollar.address, data: transfer }),
  left: await client.readContract(balanceOf),
};
console.log(JSON.stringify(found, (_, value) => (typeof value === "bigint" ? `${value}` : value)));
