// One request, with its retries.

import { CrashlabError } from "./errors.js";
import { parsed, spelt } from "./json.js";

export const DEFAULT_URL = "http://127.0.0.1:8787";
const NO_LAB = "Start the agent with `crashlab run -- COMMAND`, or set CRASHLAB_URL.";
const TIMEOUT_MS = 90_000;
const BACKOFF_MS = [250, 500, 1_000, 2_000];
const LONGEST_WAIT_MS = 60_000;
const RETRIED = [0, 429, 503];

export type Endpoint = { fetch: typeof fetch; url: string; credential: string | undefined };
/** A request with a body is a POST. */
export type Sending = { body?: object; idempotencyKey?: string; callId?: string };

/** A 504 is not retried: what it means is the agent's problem. */
export async function send<T>(api: Endpoint, path: string, sending: Sending = {}): Promise<T> {
  const { fetch, url, credential } = api;
  const { body, idempotencyKey, callId } = sending;
  const request = {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body, spelt),
    headers: {
      ...(body && { "Content-Type": "application/json" }),
      ...(credential && { Authorization: `Bearer ${credential}` }),
      ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
      ...(callId && { "X-Crashlab-Call-Id": callId }),
    },
  };
  for (let attempt = 0; ; attempt++) {
    let error: CrashlabError;
    let retryAfter = "";
    try {
      const reply = await fetch(url + path, {
        ...request,
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const json = parsed(await reply.text());
      if (reply.ok && json !== undefined) return json;
      const { code, message } = json?.error?.code
        ? json.error
        : { code: "http_error", message: `HTTP ${reply.status} from ${url} is not a lab's reply.` };
      error = new CrashlabError(reply.status, code, message, idempotencyKey);
      retryAfter = reply.headers.get("Retry-After") ?? "";
    } catch (failure) {
      let message = `Cannot reach ${url}: ${(failure as Error).cause ?? failure}`;
      if (url === DEFAULT_URL) message += `. ${NO_LAB}`;
      error = new CrashlabError(0, "connection_failed", message, idempotencyKey);
    }
    const backoffMs = BACKOFF_MS[attempt];
    if (!RETRIED.includes(error.status) || backoffMs === undefined) throw error;
    const waitMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1_000 : backoffMs;
    await new Promise((resume) => setTimeout(resume, Math.min(waitMs, LONGEST_WAIT_MS)));
  }
}
