// The functions that the guard calls. Each argument and result is one 32-byte word.
//
// viem could encode these, but a package that is installed by path cannot import its user's viem.

import type { Address } from "./addresses.js";

export const QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))";

/** Each function's selector, and the width in bits of each word that is read of its result. */
const FUNCTIONS = {
  "ACCESS_CONTROLLED_REGISTRY()": ["0x50c09be3", 160],
  "balanceOf(address)": ["0x70a08231", 256],
  "decimals()": ["0x313ce567", 8],
  "effectiveAt()": ["0x97a4064f", 256],
  "fee()": ["0xddca3f43", 24],
  "getPool(address,address,uint24)": ["0x1698ee82", 160],
  "isBlocked(address)": ["0xfbac3951", 1],
  "latestRoundData()": ["0xfeaf968c", 80, 256, 256, 256, 80],
  "liquidity()": ["0x1a686502", 128],
  "newUIMultiplier()": ["0xdc767007", 256],
  "oraclePaused()": ["0x7706ba52", 1],
  "paused()": ["0x5c975abb", 1],
  [QUOTE]: ["0xc6a5026a", 256],
  "slot0()": ["0x3850c7bd", 160],
  "tokenAddress(bytes32)": ["0x97bb3ce9", 160],
  "uid()": ["0xf514ce36", 256],
  "uiMultiplier()": ["0xa60bf13d", 256],
} as const;

/** The topic of UIMultiplierUpdated(uint256,uint256,uint256). */
export const MULTIPLIER_UPDATED =
  "0x2205df4534432b2f60654a3fdb48737ffdaf3e9edb1a498bd985bc026b15b055";

export type Signature = keyof typeof FUNCTIONS;
export type Argument = Address | bigint | number;

export function encodeCall(signature: Signature, args: Argument[]): string {
  const words = args.map((argument) => BigInt(argument).toString(16).padStart(64, "0"));
  return FUNCTIONS[signature][0] + words.join("");
}

/** Undefined if the data is too short, or a word is too large for its type. */
export function decodeResult(signature: Signature, data: string): bigint[] | undefined {
  const [, ...widths] = FUNCTIONS[signature];
  const words = wordsOf(data, widths.length);
  return words?.every((word, at) => word === BigInt.asUintN(widths[at]!, word)) ? words : undefined;
}

export function wordsOf(data: string, count: number): bigint[] | undefined {
  const words = data.slice(2, 2 + 64 * count).match(/.{64}/g);
  return words?.length === count ? words.map((word) => BigInt(`0x${word}`)) : undefined;
}

export function addressOf(word: bigint): Address {
  return `0x${word.toString(16).padStart(40, "0")}`;
}
