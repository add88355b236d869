// A lab, and what can be asked of it outside a run.

import { variable } from "./environment.js";
import { DEFAULT_URL, type Endpoint, send } from "./http.js";
import type { LendingDrill, RunReport, Scenario } from "./replies.js";
import type { RunOptions } from "./requests.js";
import { type Opened, openRun, type RunHandle } from "./run.js";

export interface ClientOptions {
  /** By default CRASHLAB_API_KEY. */
  apiKey?: string;
  /** By default CRASHLAB_URL, else http://127.0.0.1:8787. */
  baseUrl?: string;
  fetch?: typeof fetch;
}

export function createClient(options: ClientOptions = {}) {
  const url = options.baseUrl || variable("CRASHLAB_URL") || DEFAULT_URL;
  const lab: Endpoint = {
    fetch: options.fetch ?? ((...args) => fetch(...args)),
    url: url.trim().replace(/\/+$/, ""),
    credential: (options.apiKey || variable("CRASHLAB_API_KEY"))?.trim(),
  };
  return {
    baseUrl: lab.url,
    /** Open a run. Under `crashlab run`, this is the run that the lab opened for the agent. */
    async createRun(body: RunOptions = {}): Promise<RunHandle> {
      return openRun(lab, await send<Opened>(lab, "/v1/runs", { body }));
    },
    listScenarios: async () =>
      (await send<{ scenarios: Scenario[] }>(lab, "/v1/scenarios")).scenarios,
    getLending: () => send<LendingDrill>(lab, "/v1/lending"),
    getSharedReport: (shareToken: string) =>
      send<RunReport>(lab, `/v1/share/${encodeURIComponent(shareToken)}`),
  };
}

export { createClient as createCrashlabClient };
export type CrashlabClient = ReturnType<typeof createClient>;
