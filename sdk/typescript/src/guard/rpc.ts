// Calling contracts at one block, and telling a contract's refusal from the node's failure.
//
// This uses the client's `request`, below `readContract`, which reports some node errors as
// reverts, and fetches any URL that a contract asks it to.

import { type Argument, decodeResult, encodeCall, type Signature, wordsOf } from "./abi.js";
import type { Address } from "./addresses.js";
import { LOG_PAGES_BLOCKS, MAX_LOG_REQUESTS } from "./limits.js";

/** A fact could not be read. This says nothing about the token: ask again, and do not trade. */
export class ReadError extends Error {
  override readonly name = "ReadError";
}

/** What the guard needs of a viem client. */
export interface Client {
  request(call: any, options?: any): Promise<unknown>;
  account?: { address: Address } | undefined;
}

const EXECUTION_ERROR = 3;

/** The latest block, held still so that all facts are of one moment. */
export class Block {
  private readonly client: Client;
  private readonly number: number;
  readonly timestamp: number;

  private constructor(client: Client, number: number, timestamp: number) {
    this.client = client;
    this.number = number;
    this.timestamp = timestamp;
  }

  static async latest(client: Client): Promise<Block> {
    const header: any = await send(client, "eth_getBlockByNumber", "latest", false);
    const field = (name: string) => Number(hexIn(header?.[name], "the latest block", QUANTITY));
    return new Block(client, field("number"), field("timestamp"));
  }

  async chainId(): Promise<number> {
    return Number(hexIn(await send(this.client, "eth_chainId"), "eth_chainId", QUANTITY));
  }

  async hasCode(contract: Address): Promise<boolean> {
    const code = await send(this.client, "eth_getCode", contract, quantity(this.number));
    return hexIn(code, "eth_getCode", DATA) !== "0x";
  }

  /** What a view returns, or undefined if the contract is absent, reverts or answers nonsense. */
  async tryCall(to: Address, view: Signature, ...args: Argument[]): Promise<bigint[] | undefined> {
    const params = [{ to, data: encodeCall(view, args) }, quantity(this.number)];
    let result: unknown;
    try {
      result = await this.client.request({ method: "eth_call", params });
    } catch (error) {
      if (causesOf(error).some(isRevert)) return undefined;
      throw failure("eth_call", error);
    }
    return decodeResult(view, hexIn(result, `${view} of ${to}`, DATA));
  }

  /** The first word from a view of a contract that is trusted to have it. */
  async call(to: Address, view: Signature, ...args: Argument[]): Promise<bigint> {
    const [word] = (await this.tryCall(to, view, ...args)) ?? [];
    if (word === undefined) throw unanswered(to, view);
    return word;
  }

  /** The fields of each such log, newest first, as far back as the node will search. */
  async *events(address: Address, topic: string, fields: number): AsyncGenerator<bigint[], void> {
    let last = this.number;
    const widths = [last + 1, ...LOG_PAGES_BLOCKS.filter((width) => width <= last)];
    for (let sent = 0; sent < MAX_LOG_REQUESTS && last >= 0 && widths[0]; sent++) {
      const first = Math.max(0, last + 1 - widths[0]);
      const range = { fromBlock: quantity(first), toBlock: quantity(last) };
      const page = await this.page({ address, topics: [topic], ...range }, fields);
      if (page) {
        yield* page.reverse();
        last = first - 1;
      } else {
        widths.shift();
      }
    }
  }

  /** Undefined on any failure, since providers refuse a wide search in all manner of ways. */
  private async page(query: object, fields: number): Promise<bigint[][] | undefined> {
    try {
      const search = { method: "eth_getLogs", params: [query] };
      const logs = (await this.client.request(search, { retryCount: 0 })) as { data: string }[];
      const page = logs.map((log) => wordsOf(log.data, fields));
      return page.every((words) => words !== undefined) ? page : undefined;
    } catch {
      return undefined;
    }
  }
}

export function unanswered(contract: Address, view: Signature): ReadError {
  const advice = "Check that address, and that the RPC endpoint serves the right chain.";
  return new ReadError(`${contract} does not answer ${view}. ${advice}`);
}

const QUANTITY = /^0x[0-9a-f]+$/i;
const DATA = /^0x[0-9a-f]*$/i;

function quantity(number: number): string {
  return `0x${number.toString(16)}`;
}

function hexIn(result: unknown, subject: string, form: RegExp): string {
  if (typeof result === "string" && form.test(result)) return result;
  const said = `${JSON.stringify(result)}`.slice(0, 200);
  throw new ReadError(`The RPC endpoint did not give ${subject}. It said: ${said}`);
}

async function send(client: Client, method: string, ...params: unknown[]): Promise<unknown> {
  try {
    return await client.request({ method, params });
  } catch (error) {
    throw failure(method, error);
  }
}

type Cause = { name?: string; message?: string; code?: unknown; status?: number; cause?: unknown };

/** viem wraps the node's own error, which comes last, in several of its own. */
function causesOf(error: unknown): Cause[] {
  return error && typeof error === "object" ? [error, ...causesOf((error as Cause).cause)] : [];
}

function isRevert({ code, message }: Cause): boolean {
  return code === EXECUTION_ERROR || /^execution reverted/i.test(`${message}`);
}

/** Without viem's message or the error itself: they hold the URL, which may hold a key. */
function failure(method: string, error: unknown): ReadError {
  const causes = causesOf(error);
  const status = causes.find((cause) => cause.status)?.status;
  const said = causes.find((cause) => !(cause instanceof Error))?.message;
  const why = status ? `HTTP ${status}` : `${said ?? causes[0]?.name}`.slice(0, 200);
  return new ReadError(`The RPC endpoint failed on ${method}: ${why}.`);
}
