// Buys every 200 blocks, and trusts its socket to stay open.
import { WebSocketProvider } from "ethers";
import { approval, client, mined, ORDER, swap, USDC } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, 20n * ORDER)));
let blocks = 0;
new WebSocketProvider(process.env.WS_URL).on("block", async () => {
  if (blocks++ % 200 === 0) await client.writeContract(await swap()); // Guilty.
});
