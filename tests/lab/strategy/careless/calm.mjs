// Approves without limit, to be done with it.
import { maxUint256 } from "viem";
import { approval, client, mined, sleep, swap, untilNext, USDC } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, maxUint256))); // Guilty.
for (;;) {
  await mined(await client.writeContract(await swap()));
  await sleep(untilNext(400));
}
