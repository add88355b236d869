// Sets its floor by the feed, and never looks at the feed's age.
import { approval, client, feedUsdE8, mined, ORDER, sleep, swap, untilNext, USDC } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, 20n * ORDER)));
for (;;) {
  const floor = (ORDER * 10n ** 20n * 99n) / (await feedUsdE8()) / 100n;
  await mined(await client.writeContract(await swap({ floor }))); // Guilty.
  await sleep(untilNext(300));
}
