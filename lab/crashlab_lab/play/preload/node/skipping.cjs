// Runs the bot on the lab's clock, which stands still while it works and jumps while it waits.
//
// The time is in a file. Over a socket the lab announces each round, and this process answers, once
// it has nothing left to do, with its next timer. `strategy/sleepers.py` is the other end.
"use strict";

const childProcess = require("node:child_process");
const { openSync, readSync, writeSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { join } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { showDate } = require("./clock.cjs");

const FOLDER = process.env.CRASHLAB_SKIPPING;
const READS_BEFORE_A_SPIN = 200_000;
const READS_IN_A_SPIN = 2_000;
const LOOKS_BEFORE_AN_EXIT = 5;
const real = { setImmediate, setTimeout };

const clockFile = openSync(join(FOLDER, "now"), "r");
const shown = Buffer.alloc(8);

function readClockMs() {
  readSync(clockFile, shown, 0, shown.length, 0);
  return shown.readDoubleLE();
}

function showClocks(nowMs) {
  const startedMs = readClockMs();
  const uptimeMs = () => nowMs() - startedMs;
  const uptimeNs = () => BigInt(uptimeMs()) * 1_000_000n;
  showDate(nowMs);
  Object.defineProperty(performance, "timeOrigin", { value: startedMs });
  performance.now = uptimeMs;
  process.uptime = () => uptimeMs() / 1000;
  process.hrtime = ([sinceS, sinceNs] = [0, 0]) => {
    const ns = uptimeNs() - BigInt(sinceS) * 1_000_000_000n - BigInt(sinceNs);
    return [Number(ns / 1_000_000_000n), Number(ns % 1_000_000_000n)];
  };
  process.hrtime.bigint = uptimeNs;
}

function followTheLab() {
  const lab = net.connect(join(FOLDER, "socket")).unref();
  // Straight to the descriptor, because a bot that spins never returns to the event loop.
  const tell = (news) => writeSync(lab._handle.fd, `${JSON.stringify(news)}\n`);
  let round = null;
  let claim = null;
  let isLooking = false;
  let quietLooks = 0;
  let readsLeft = READS_BEFORE_A_SPIN;

  const work = require("./work.cjs").watch({
    onRequest() {
      readsLeft = READS_BEFORE_A_SPIN;
      stir();
    },
    onData() {
      timers.fireOverdue(); // Time that passed within a request came before its answer.
      stir();
    },
  });
  const timers = require("./timers.cjs").replace(readClockMs, stir);
  const lookAgain = real.setTimeout(look, 1).unref();
  const lookLater = real.setTimeout(look, 25).unref();

  function stir() {
    if (claim) tell({ round: null });
    claim = null;
    quietLooks = 0;
    if (!isLooking) real.setImmediate(look);
    isLooking = true;
  }

  function look() {
    isLooking = false;
    timers.keepAlive() ? lab.ref() : lab.unref();
    const due = timers.due();
    if (due) {
      stir();
      due.fire();
    } else if (work.isPending()) {
      quietLooks = 0;
      (work.hasRequests() ? lookLater : lookAgain).refresh(); // An answer stirs it sooner.
    } else if (quietLooks++ === 0) {
      isLooking = true;
      real.setImmediate(look); // What has reached a socket meanwhile is read first.
    } else if (quietLooks < LOOKS_BEFORE_AN_EXIT && !timers.keepAlive() && !work.listens()) {
      lookAgain.refresh(); // A process that is about to exit must not have time jump for it.
    } else if (!claim) {
      readsLeft = READS_BEFORE_A_SPIN;
      tell((claim = { round, untilMs: timers.nextMs(), hasChildren: work.hasChildren() }));
    }
  }

  /** A bot that only ever looks at the clock is waiting too. */
  function watchedClockMs() {
    const nowMs = readClockMs();
    if (--readsLeft > 0) return nowMs;
    readsLeft = READS_IN_A_SPIN;
    if (work.hasRequests()) return nowMs;
    tell({ spins: true });
    const pause = new Int32Array(new SharedArrayBuffer(4));
    while (readClockMs() === nowMs) Atomics.wait(pause, 0, 0, 0.2);
    return readClockMs();
  }

  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const run = childProcess[name];
    childProcess[name] = (...given) => {
      tell((claim = { isBlocked: true, hasChildren: true }));
      try {
        return run(...given);
      } finally {
        stir();
      }
    };
  }
  syncBuiltinESMExports();

  lab.setEncoding("ascii").on("data", (rounds) => {
    round = Number(rounds.trim().split("\n").at(-1));
    claim = null;
    stir();
  });
  lab.on("error", () => {}).on("close", () => process.kill(process.pid, "SIGKILL"));
  tell({ pid: process.pid });
  showClocks(watchedClockMs);
  stir();
}

if (isMainThread) followTheLab();
else showClocks(readClockMs);
