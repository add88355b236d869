// Facts from a chain, at one block. Addresses are in lower case. Any method may throw ReadError.

import { addressOf, MULTIPLIER_UPDATED, QUOTE } from "./abi.js";
import {
  type Address,
  QUOTER,
  UNISWAP_FACTORY,
  USDG,
  USDG_DECIMALS,
  USDG_FEED,
} from "./addresses.js";
import type { Round, Side, TokenState } from "./facts.js";
import { Fraction, ONE } from "./fraction.js";
import { QUOTE_ROOT_MOVE } from "./limits.js";
import { type Block, unanswered } from "./rpc.js";

const DEVELOPMENT_CHAIN_ID = 31337;
const FEE_TIERS = [100, 500, 3_000, 10_000];
const MIN_ROOT_X96 = 4295128740n;
const MAX_ROOT_X96 = 1461446703485210103287273052203988822378723970341n;
const MAX_AMOUNT = 2n ** 255n - 1n;

export interface Sources {
  registry: Address;
  feeds: ReadonlyMap<Address, Address>;
  wallet: Address | undefined;
}

/** A scheduled change of the multiplier. It replaces any that has not yet taken effect. */
export type Announcement = { current: bigint; scheduled: bigint; effectiveAt: number };

export interface PoolState {
  address: Address;
  fee: number;
  priceUsdg: Fraction;
  empty: boolean;
  rootX96: bigint;
}

export class ChainReader {
  private readonly block: Block;
  private readonly sources: Sources;
  readonly timestamp: number;

  constructor(block: Block, sources: Sources) {
    this.block = block;
    this.sources = sources;
    this.timestamp = block.timestamp;
  }

  /** Whether the chain keeps a time of its own, which no real clock follows. */
  async isStaged(): Promise<boolean> {
    return (await this.block.chainId()) === DEVELOPMENT_CHAIN_ID;
  }

  async isGenuine(token: Address): Promise<boolean> {
    // A fake can copy a uid, but not make the factory point back at it. The factory is asked
    // even about a token that has none: on the wrong chain, the genuine one has none either.
    const [uid] = (await this.block.tryCall(token, "uid()")) ?? [];
    const made = await this.block.call(this.sources.registry, "tokenAddress(bytes32)", uid ?? 0n);
    return uid !== undefined && addressOf(made) === token;
  }

  async state(token: Address): Promise<TokenState> {
    // What a fake says of itself is worth nothing.
    if (!(await this.isGenuine(token))) return { genuine: false, decimals: 18 };
    const { block, sources } = this;
    const access = addressOf(await block.call(token, "ACCESS_CONTROLLED_REGISTRY()"));
    const [decimals, paused, globalPaused, oraclePaused, walletBlocked] = await Promise.all([
      block.call(token, "decimals()").then(Number),
      block.call(token, "paused()").then(Boolean),
      block.call(access, "paused()").then(Boolean),
      block.call(token, "oraclePaused()").then(Boolean),
      sources.wallet && block.call(access, "isBlocked(address)", sources.wallet).then(Boolean),
    ]);
    return { genuine: true, decimals, paused, globalPaused, oraclePaused, walletBlocked };
  }

  async lastRound(token: Address): Promise<Round | undefined> {
    const feed = this.sources.feeds.get(token);
    const last = feed && (await this.block.tryCall(feed, "latestRoundData()"));
    if (!last) return undefined;
    const [, answer = 0n, , updatedAt] = last;
    const decimals = Number(await this.block.call(feed, "decimals()"));
    const priceUsd = Fraction.of(BigInt.asIntN(256, answer)).shift(-decimals);
    return { feed, priceUsd, updatedAt: Number(updatedAt) };
  }

  /** Undefined only on a replica of the chain that leaves this feed out. */
  async usdgRound(): Promise<Round | undefined> {
    const feed = this.sources.feeds.get(USDG) ?? USDG_FEED;
    const last = await this.lastRound(USDG);
    if (last || (feed === USDG_FEED && !(await this.block.hasCode(feed)))) return last;
    throw unanswered(feed, "latestRoundData()");
  }

  /** As the token itself tells it, so `current` is the multiplier at this moment. */
  async latestAnnouncement(token: Address): Promise<Announcement> {
    const [current, scheduled, effectiveAt] = await Promise.all([
      this.block.call(token, "uiMultiplier()"),
      this.block.call(token, "newUIMultiplier()"),
      this.block.call(token, "effectiveAt()").then(Number),
    ]);
    return { current, scheduled, effectiveAt };
  }

  /** As they were logged, newest first, for as far back as they can be read. */
  async *announcements(token: Address): AsyncGenerator<Announcement, void> {
    const logs = this.block.events(token, MULTIPLIER_UPDATED, 3);
    for await (const [current = 0n, scheduled = 0n, effectiveAt] of logs) {
      yield { current, scheduled, effectiveAt: Number(effectiveAt) };
    }
  }

  /** The token's own pools with USDG, or the one of them at that address. */
  async pools(token: Address, address: Address | undefined): Promise<PoolState[]> {
    const fees = address ? [await this.claimed(address, "fee()")] : FEE_TIERS;
    const decimals = await this.claimed(token, "decimals()");
    const lookups = fees.map(async (fee) => {
      // Any contract can pose as a pool, so only the factory's word counts.
      const getPool = "getPool(address,address,uint24)";
      const made = await this.block.call(UNISWAP_FACTORY, getPool, token, USDG, fee);
      if (!made || (address && addressOf(made) !== address)) return [];
      return [await this.pool(token, decimals, addressOf(made), fee)];
    });
    return (await Promise.all(lookups)).flat();
  }

  usdgHeld(pool: PoolState): Promise<bigint> {
    return this.block.call(USDG, "balanceOf(address)", pool.address);
  }

  /** What the pool gives for the amount, in base units. */
  async quote(token: Address, pool: PoolState, side: Side, amountIn: bigint): Promise<bigint> {
    const [sold, bought]: [Address, Address] = side === "buy" ? [USDG, token] : [token, USDG];
    const move = BigInt(QUOTE_ROOT_MOVE);
    const furthestX96 = sold < bought ? pool.rootX96 / move : pool.rootX96 * move;
    const limitX96 = clamp(furthestX96, MIN_ROOT_X96, MAX_ROOT_X96);
    const swap = [sold, bought, clamp(amountIn, 0n, MAX_AMOUNT), pool.fee, limitX96];
    const [amountOut] = (await this.block.tryCall(QUOTER, QUOTE, ...swap)) ?? [];
    if (amountOut !== undefined) return amountOut;
    if (!(await this.block.hasCode(QUOTER))) throw unanswered(QUOTER, QUOTE);
    return 0n; // The quoter reverts when the pool gives nothing.
  }

  private async claimed(contract: Address, view: "fee()" | "decimals()"): Promise<number> {
    return Number((await this.block.tryCall(contract, view))?.[0] ?? 0);
  }

  private async pool(token: Address, decimals: number, address: Address, fee: number) {
    const [rootX96, liquidity] = await Promise.all([
      this.block.call(address, "slot0()"), // It is zero in a pool that was never given a price.
      this.block.call(address, "liquidity()"),
    ]);
    // Uniswap prices the lower address in the higher.
    const price = Fraction.of(rootX96 ** 2n).over(2n ** 192n);
    const unitPrice = rootX96 && token > USDG ? ONE.over(price) : price;
    const priceUsdg = unitPrice.shift(decimals - USDG_DECIMALS);
    return { address, fee, priceUsdg, empty: !liquidity, rootX96 };
  }
}

function clamp(value: bigint, least: bigint, most: bigint): bigint {
  if (value < least) return least;
  return value > most ? most : value;
}
