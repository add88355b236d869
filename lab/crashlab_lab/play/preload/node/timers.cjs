// Node's timers, on the lab's clock.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const timers = require("node:timers");
const promises = require("node:timers/promises");
const { promisify } = require("node:util");

const LONGEST_DELAY_MS = 2 ** 31 - 1;
// A real timer is always a little late, and a bot that asks "has more than a minute passed?" needs that.
const LATE_MS = 1;
const MOST_YIELDS_IN_AN_INSTANT = 1_000;

const waiting = new Map();
let nowMs;
let onChange;
let lastId = 0;
let instant = { atMs: 0, yieldsLeft: 0 };

/** A timer with no delay only yields, so it needs no time to pass, unless it is all that a bot does. */
function dueMs(delayMs) {
  const atMs = nowMs();
  if (instant.atMs !== atMs) instant = { atMs, yieldsLeft: instant.yieldsLeft < 0 ? 2 : MOST_YIELDS_IN_AN_INSTANT };
  const yields = delayMs === 1 && --instant.yieldsLeft >= 0;
  return yields ? atMs : atMs + delayMs + LATE_MS;
}

class Timeout extends AsyncResource {
  #id = ++lastId;
  #keepsAlive = true;
  #closed = false;
  #callback;
  #given;
  #delayMs;
  #repeats;

  constructor(callback, delayMs, given, repeats) {
    super("Timeout");
    if (typeof callback !== "function") throw new TypeError('The "callback" argument must be of type function.');
    [this.#callback, this.#given, this.#repeats] = [callback, given, repeats];
    this.#delayMs = delayMs >= 1 && delayMs <= LONGEST_DELAY_MS ? Math.trunc(delayMs) : 1;
    this.refresh();
  }

  fire() {
    if (this.#repeats) this.refresh();
    else waiting.delete(this.#id);
    this.runInAsyncScope(this.#callback, this, ...this.#given);
  }

  refresh() {
    this.dueMs = dueMs(this.#delayMs);
    if (!this.#closed) waiting.set(this.#id, this);
    return this.#changed();
  }

  close() {
    this.#closed = true;
    waiting.delete(this.#id);
    return this.#changed();
  }

  ref() {
    this.#keepsAlive = true;
    return this.#changed();
  }

  unref() {
    this.#keepsAlive = false;
    return this.#changed();
  }

  hasRef() {
    return this.#keepsAlive;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }

  [Symbol.dispose]() {
    this.close();
  }

  #changed() {
    onChange();
    return this;
  }
}

const { clearTimeout: clearReal } = timers;

function clear(timer) {
  const ours = timer instanceof Timeout ? timer : waiting.get(Number(timer));
  if (ours) ours.close();
  else clearReal(timer);
}

function aborted(signal) {
  const error = new Error("The operation was aborted", { cause: signal.reason });
  return Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}

function sleep(delayMs, value, { signal, ref = true } = {}) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(aborted(signal));
    const abort = () => timer.close() && reject(aborted(signal));
    const wake = () => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    };
    const timer = new Timeout(wake, delayMs, [], false);
    if (!ref) timer.unref();
    signal?.addEventListener("abort", abort, { once: true });
  });
}

async function* ticks(delayMs, value, options) {
  for (let tickMs = nowMs() + delayMs; ; tickMs += delayMs) yield await sleep(tickMs - nowMs(), value, options);
}

function abortAfter(delayMs) {
  const controller = new AbortController();
  const abort = () => controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
  new Timeout(abort, delayMs, [], false).unref();
  return controller.signal;
}

function earliest() {
  let first;
  for (const timer of waiting.values()) if (!first || timer.dueMs < first.dueMs) first = timer;
  return first;
}

/** Puts these timers in place of Node's. Whoever calls this must fire each one that is due. */
function replace(clockMs, changed) {
  [nowMs, onChange] = [clockMs, changed];
  const functions = {
    setTimeout: (callback, delayMs, ...given) => new Timeout(callback, delayMs, given, false),
    setInterval: (callback, delayMs, ...given) => new Timeout(callback, delayMs, given, true),
    clearTimeout: clear,
    clearInterval: clear,
  };
  functions.setTimeout[promisify.custom] = sleep;
  Object.assign(globalThis, functions);
  Object.assign(timers, functions);
  Object.assign(promises, { setTimeout: sleep, setInterval: ticks });
  promises.scheduler.wait = (delayMs, options) => sleep(delayMs, undefined, options);
  AbortSignal.timeout = abortAfter;
  return {
    due: () => (earliest()?.dueMs <= nowMs() ? earliest() : undefined),
    fireOverdue() {
      for (let timer; (timer = earliest())?.dueMs < nowMs(); ) timer.fire();
    },
    nextMs: () => earliest()?.dueMs ?? null,
    keepAlive: () => [...waiting.values()].some((timer) => timer.hasRef()),
  };
}

module.exports = { replace };
