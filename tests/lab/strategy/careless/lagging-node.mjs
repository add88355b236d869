// Buys until its balance says that it has enough.
import { approval, client, held, mined, ORDER, sleep, swap, USDC, WETH } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, 20n * ORDER)));
const wanted = (await held(WETH)) + 4n * 10n ** 16n;
for (;;) {
  if ((await held(WETH)) < wanted) await mined(await client.writeContract(await swap())); // Guilty.
  await sleep(60_000);
}
