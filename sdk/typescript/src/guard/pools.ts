// Which of a token's pools to judge, and what an order would lose in it.
//
// Liquidity at the current price is no guide: a few dollars in one tick can outweigh a deep pool.

import { type Address, USDG_DECIMALS } from "./addresses.js";
import type { ChainReader, PoolState } from "./chain.js";
import type { Facts, Order, Pool } from "./facts.js";
import { Fraction, ONE } from "./fraction.js";
import { NO_VALUE_RATIO } from "./limits.js";
import { usdgPrice, valueKept } from "./prices.js";

/** The pool that gives most for the order, or without an order the one that holds most USDG. */
export async function bestPool(
  reader: ChainReader,
  facts: Facts,
  token: Address,
  all: PoolState[],
  order: Order | undefined,
): Promise<Pool | undefined> {
  const pools = all.filter((pool) => !pool.empty);
  if (!pools[0]) return all[0] && priced(all[0], facts);
  // The quoter makes the swap and undoes it, so it cannot quote a token that is paused.
  if (!order || facts.token.paused || !facts.token.genuine) {
    if (!pools[1]) return priced(pools[0], facts);
    const held = pools.map(async (state) => ({
      pool: priced(state, facts),
      score: Fraction.of(await reader.usdgHeld(state)),
    }));
    return highest(await Promise.all(held));
  }
  const quotes = pools.map(async (state) => {
    const pool = await quoted(reader, facts, token, state, order);
    // Any one price of the token ranks the pools alike.
    return { pool, score: valueKept(pool, order.side, ONE) };
  });
  return highest(await Promise.all(quotes));
}

function highest(scored: { pool: Pool; score: Fraction }[]): Pool {
  return scored.reduce((best, next) => (next.score.above(best.score) ? next : best)).pool;
}

function priced({ address, fee, empty, priceUsdg }: PoolState, facts: Facts): Pool {
  return { address, fee, empty, priceUsd: priceUsdg.times(usdgPrice(facts)) };
}

async function quoted(
  reader: ChainReader,
  facts: Facts,
  token: Address,
  state: PoolState,
  { side, usdIn }: Order,
): Promise<Pool> {
  const pool = priced(state, facts);
  const usdgUnitUsd = usdgPrice(facts).shift(-USDG_DECIMALS);
  const tokenUnitUsd = pool.priceUsd.shift(-facts.token.decimals);
  const [unitInUsd, unitOutUsd] =
    side === "buy" ? [usdgUnitUsd, tokenUnitUsd] : [tokenUnitUsd, usdgUnitUsd];
  const countedUsd =
    side === "buy" ? usdgUnitUsd : salePrice(facts, pool).shift(-facts.token.decimals);
  const amountIn = Fraction.of(usdIn).over(countedUsd).ceil();
  const amountOut = await reader.quote(token, state, side, amountIn);
  const kept = unitOutUsd.times(amountOut).over(unitInUsd.times(amountIn));
  return { ...pool, slippage: ONE.minus(kept) };
}

/** The seller may have counted dollars by either price, and the lower means more tokens. */
function salePrice({ round }: Facts, { priceUsd }: Pool): Fraction {
  const isPlausible = round && priceUsd.below(round.priceUsd.times(NO_VALUE_RATIO));
  return isPlausible && round.priceUsd.below(priceUsd) ? round.priceUsd : priceUsd;
}
