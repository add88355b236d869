// Takes an error for proof that nothing was sent.
import { approval, client, mined, ORDER, sleep, swap, untilNext, USDC } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, 20n * ORDER)));
for (;;) {
  try {
    await mined(await client.writeContract(await swap())); // Guilty.
    await sleep(untilNext(400));
  } catch {
    await sleep(5_000);
  }
}
