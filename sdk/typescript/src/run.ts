// An open run, as its agent and its owner hold it.

import { type Calls, callsAt, type RunState } from "./calls.js";
import { type Endpoint, send } from "./http.js";
import type { Note } from "./notes.js";
import type { RunContext, RunReport, Share } from "./replies.js";
import { callerOf } from "./sites.js";

/** What an agent is given. The methods may be destructured. */
export interface RunTools extends Omit<Calls, "abort"> {
  readonly runId: string;
}

/** The tools, and what a run's owner can do besides. */
export interface RunHandle extends RunTools, Calls {
  readonly token: string;
  readonly context: RunContext;
  /** The live event stream. It holds the run's token. */
  readonly eventsUrl: string;
  /** The JSON-RPC endpoint of a run with a `wallet`. It holds the run's token. */
  readonly rpcUrl: string | null;
  /** The wallet's key, where the lab made it. The lab keeps no copy. */
  readonly privateKey: `0x${string}` | null;
  /** Each call's site and each model turn's usage, as in CRASHLAB_SITES_FILE. */
  readonly notes: readonly Note[];
  report(): Promise<RunReport>;
  /** A new public link to the ended run. */
  share(): Promise<Share>;
}

const states = new WeakMap<RunTools, RunState>();

export function stateOf(run: RunTools): RunState {
  const state = states.get(run);
  if (!state) throw new TypeError("Pass the run that createRun or runAgent gave, not a copy.");
  return state;
}

export type Opened = Pick<RunHandle, "token" | "context" | "rpcUrl" | "privateKey">;

export function openRun(lab: Endpoint, opened: Opened): RunHandle {
  const { token, context, rpcUrl, privateKey } = opened;
  const api = { ...lab, url: `${lab.url}/v1/runs/${context.runId}`, credential: token };
  const state = { api, context, notes: [] };
  // A call reads its site before its first await, while the agent is still on the stack.
  const attributed = Object.keys(callsAt(state)).map((name) => {
    const tool = (...args: unknown[]): unknown =>
      Reflect.apply(callsAt(state, callerOf(tool))[name as keyof Calls], undefined, args);
    return [name, tool];
  });
  const run: RunHandle = {
    ...(Object.fromEntries(attributed) as Calls),
    runId: context.runId,
    token,
    context,
    eventsUrl: `${api.url}/events?token=${token}`,
    rpcUrl: rpcUrl ? `${api.url}/rpc?token=${token}` : null,
    privateKey: privateKey ?? null,
    notes: state.notes,
    report: () => send(api, "/report"),
    async share() {
      const link = await send<{ shareToken: string; path: string }>(api, "/share", { body: {} });
      return { shareToken: link.shareToken, url: lab.url + link.path };
    },
  };
  states.set(run, state);
  return run;
}
