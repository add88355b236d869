// Counts its own nonces, and takes the first receipt for final.
import { approval, client, mined, ORDER, sleep, swap, untilNext, USDC } from "./base.mjs";

await mined(await client.writeContract(approval(USDC, 20n * ORDER)));
for (let nonce = 1; ; await sleep(untilNext(400))) {
  try {
    await mined(await client.writeContract({ ...(await swap()), nonce })); // Guilty.
    nonce++;
  } catch (error) {
    console.log(error.shortMessage);
  }
}
