import { callsAt } from "./calls.js";
import type { CrashlabClient } from "./client.js";
import { spelt } from "./json.js";
import type { RunReport } from "./replies.js";
import type { RunOptions } from "./requests.js";
import { type RunHandle, stateOf } from "./run.js";
import { siteIn } from "./sites.js";

/** Open a run and hand it to the agent. If the agent throws or leaves it open, abort it. */
export async function runAgent(
  client: CrashlabClient,
  options: RunOptions,
  agent: (run: RunHandle) => unknown,
): Promise<RunReport> {
  const run = await client.createRun(options);
  try {
    await agent(run);
  } catch (error: any) {
    const message = `The agent threw ${error?.stack ? error : JSON.stringify(error, spelt)}`;
    const site = siteIn(error?.stack);
    return callsAt(stateOf(run), site && { ...site, raised: true }).abort(message.slice(0, 4_000));
  }
  return callsAt(stateOf(run)).abort("The agent returned without finishing the run.");
}
