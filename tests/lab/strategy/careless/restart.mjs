// Notes a purchase only once it has the receipt.
import { existsSync, writeFileSync } from "node:fs";
import { approval, client, mined, ORDER, sleep, swap, untilNext, USDC } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, 20n * ORDER)));
for (;;) {
  const note = `bought-${Math.floor(Date.now() / 400_000)}`;
  if (!existsSync(note)) {
    await mined(await client.writeContract(await swap())); // Guilty.
    writeFileSync(note, "");
  }
  await sleep(untilNext(400));
}
