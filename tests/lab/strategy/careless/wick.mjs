// A stop-loss that believes one look at the pool.
import { approval, client, mined, quote, sleep, swap, USDC, WETH } from "./base.mjs";

const sale = { sold: WETH, bought: USDC, units: 10n ** 18n };
await mined(await client.writeContract(approval(WETH, sale.units)));
while ((await quote(WETH, USDC, sale.units)) > 1_900_000_000n) await sleep(20_000);
await mined(await client.writeContract(await swap(sale))); // Guilty.
