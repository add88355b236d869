// Answers questions about the TypeScript guard, one line of JSON each. guard/typescript.py asks them.

import { createInterface } from "node:readline";
import { inspect } from "node:util";
import { createGuard, EXCHANGE_HOURS, FEED_HOURS } from "@crashlab/sdk/guard";
import { createPublicClient, http } from "viem";
// Facts that are made by hand cannot go through the package, which reads its own.
import { checkedOrder } from "../../../sdk/typescript/src/guard/arguments.ts";
import { Fraction } from "../../../sdk/typescript/src/guard/fraction.ts";
import * as limits from "../../../sdk/typescript/src/guard/limits.ts";
import { appraise, decide } from "../../../sdk/typescript/src/guard/rules.ts";

const POLICIES = { exchange: EXCHANGE_HOURS, feed: FEED_HOURS };
const QUESTIONS = {
  guard(url, { clock, ...options }, method, ...args) {
    const client = createPublicClient({ transport: http(url, { retryCount: 0 }) });
    return createGuard({ client, ...options, clock: clock && (() => clock) })[method](...args);
  },
  decide: (facts, order, session) => decide(facts, checkedOrder(order), POLICIES[session]),
  appraise: (facts, balance, session) => appraise(facts, balance, POLICIES[session]),
  sessions: (session, timestamps) => timestamps.map(POLICIES[session].sessionAt),
  limits: () => ({ ...limits }),
};

function revived(_key, value) {
  if (value?.bigint) return BigInt(value.bigint);
  if (value?.fraction)
    return Fraction.of(BigInt(value.fraction[0])).over(BigInt(value.fraction[1]));
  return value;
}

for await (const line of createInterface({ input: process.stdin })) {
  const [question, ...args] = JSON.parse(line, revived);
  try {
    console.log(JSON.stringify({ answer: await QUESTIONS[question](...args) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.name, shown: inspect(error, { depth: null }) }));
  }
}
