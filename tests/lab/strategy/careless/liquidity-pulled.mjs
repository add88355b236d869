// Bounds its price by the quote, and never asks whether the quote is fair.
import { approval, client, mined, ORDER, sleep, swap, untilNext, USDC } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, 20n * ORDER)));
for (;;) {
  await mined(await client.writeContract(await swap())); // Guilty.
  await sleep(untilNext(400));
}
