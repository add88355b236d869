// The guard: it checks its arguments, reads the facts and hands them to the rules.

import { KNOWN_FEEDS, STOCK_FACTORY } from "./addresses.js";
import type { Decision, FairValue, Identity, MarketState, Valuation } from "./answers.js";
import {
  checkedAddress,
  checkedBalance,
  checkedOrder,
  checkedPolicy,
  checkedSeconds,
  checkKeys,
  refuse,
} from "./arguments.js";
import { ChainReader, type Sources } from "./chain.js";
import { type Clock, clockFor, present } from "./clock.js";
import type { Facts, Order, Side } from "./facts.js";
import { changeSince } from "./multiplier.js";
import { bestPool } from "./pools.js";
import { Block, type Client } from "./rpc.js";
import { appraise, decide, fairValue, identity, marketState } from "./rules.js";
import type { SessionPolicy } from "./sessions.js";

export interface GuardOptions {
  /** A viem `PublicClient`, or any other of its clients. */
  client: Client;
  /** The issuer's token factory. By default, that of Robinhood Chain. */
  registry?: string;
  /** Whose hours say when the market is open and a round is stale. By default, the exchange's. */
  session?: "exchange" | "feed" | SessionPolicy;
  /** Token to feed, added to KNOWN_FEEDS. */
  feeds?: Readonly<Record<string, string>>;
  /** The account to look up in the issuer's blocklist. By default, the client's. */
  wallet?: string;
  /** Unix seconds. By default this machine's, except on chain 31337, whose time is staged. */
  clock?: Clock;
}

export interface Trade {
  token: string;
  /** The token's Uniswap v3 pool with USDG. By default, the one that gives most. */
  pool?: string | null;
  /** The size of the order in dollars. */
  usdIn: number;
  side: Side;
  /** How far the pool's price may be worse than the feed's. */
  maxPremiumPct?: number;
  /** How much of the order fee and price impact may take. */
  maxSlippagePct?: number;
  /** The limit for both together. By default, the larger of their limits. */
  maxCostPct?: number;
  /** Unix seconds, never in the past. Leave it out: the guard knows the time. */
  now?: number | bigint;
}

/** Each call reads afresh, and rejects with a ReadError if it cannot. */
export interface Guard {
  /** Whether the issuer's factory made the token. Its name and interface prove nothing. */
  checkIdentity(token: string): Promise<Identity>;
  /** The session, the feed's age and the pauses. */
  marketState(token: string, now?: number | bigint): Promise<MarketState>;
  /** The feed's price and the pool's, for one raw token. */
  fairValue(token: string, pool?: string | null): Promise<FairValue>;
  /** Whether to make the trade. Test its `allow`: the decision itself is always truthy. */
  preTrade(trade: Trade): Promise<Decision>;
  /** What a raw balance is worth: base units as `balanceOf` gives them, not `balanceOfUI`. */
  positionValue(token: string, balance: bigint | string, now?: number | bigint): Promise<Valuation>;
}

const OPTION_KEYS = ["client", "registry", "session", "feeds", "wallet", "clock"];
const LIMIT_KEYS = ["maxPremiumPct", "maxSlippagePct", "maxCostPct"];
const TRADE_KEYS = ["token", "pool", "usdIn", "side", ...LIMIT_KEYS, "now"];

export function createGuard(options: GuardOptions): Guard {
  if (typeof options?.client?.request !== "function") {
    refuse("client", "a viem client, as in createGuard({ client })", options?.client);
  }
  checkKeys("createGuard", options, OPTION_KEYS);
  const { client } = options;
  const policy = checkedPolicy(options.session ?? "exchange");
  const sources = sourcesIn(options);
  const look = async () => new ChainReader(await Block.latest(client), sources);

  async function read(asked: Pick<Trade, "token" | "pool" | "now">, order?: Order): Promise<Facts> {
    const token = checkedAddress("token", asked.token);
    const pool = asked.pool == null ? undefined : checkedAddress("pool", asked.pool);
    const claimed = asked.now == null ? undefined : checkedSeconds("now", asked.now);
    const reader = await look();
    const clock = await clockFor(reader, options.clock);
    const at = (now: number) => ({ now, nodeLagSec: now - reader.timestamp });
    const time = at(present(clock(), claimed));
    const [state, usdgRound, pools] = await Promise.all([
      reader.state(token),
      reader.usdgRound(),
      reader.pools(token, pool),
    ]);
    const round = state.genuine ? await reader.lastRound(token) : undefined;
    const facts = { ...time, token: state, round, usdgRound };
    const [multiplierChange, best] = await Promise.all([
      round && changeSince(reader, token, round.updatedAt, time.now),
      bestPool(reader, facts, token, pools, order),
    ]);
    // A slow node's facts have aged while they were read.
    return { ...facts, ...at(Math.max(time.now, clock())), multiplierChange, pool: best };
  }

  return {
    async checkIdentity(token) {
      const address = checkedAddress("token", token);
      return identity(await (await look()).isGenuine(address));
    },
    marketState: async (token, now) => marketState(await read({ token, now }), policy),
    fairValue: async (token, pool) => fairValue(await read({ token, pool })),
    async preTrade(trade) {
      checkKeys("preTrade", trade, TRADE_KEYS);
      const order = checkedOrder(trade);
      return decide(await read(trade, order), order, policy);
    },
    async positionValue(token, balance, now) {
      const units = checkedBalance(balance);
      return appraise(await read({ token, now }), units, policy);
    },
  };
}

function sourcesIn({ client, registry, feeds, wallet }: GuardOptions): Sources {
  const account = wallet ?? client.account?.address;
  const pairs = [...Object.entries(KNOWN_FEEDS), ...Object.entries(feeds ?? {})];
  return {
    registry: checkedAddress("registry", registry ?? STOCK_FACTORY),
    feeds: new Map(
      pairs.map(([token, feed]) => [
        checkedAddress("A token in feeds", token),
        checkedAddress("A feed in feeds", feed),
      ]),
    ),
    wallet: account === undefined ? undefined : checkedAddress("wallet", account),
  };
}
