// Notes the line of the bot's own code that sent each transaction.
//
// Whatever the client and the transport, a request is first made into JSON. By then the bot's frames
// have left the stack, so each promise and timer carries the last line of the bot's that led to it.
"use strict";

const { createHook, executionAsyncResource } = require("node:async_hooks");
const { appendFileSync } = require("node:fs");
const { fileURLToPath } = require("node:url");
const { noteSent } = require("./clock.cjs");

const SITES_FILE = process.env.CRASHLAB_SITES_FILE;
const SITE = Symbol("site");
const MOST_FRAMES = 16;
// ethers 6 names a transaction in the second way while it is still in its caller's context.
const SENT = /(?:"eth_sendRawTransaction\w*","params":\[|"signedTransaction":)"0x([0-9a-f]{100,})"/gi;

function isTheBots(frame) {
  const file = frame.getFileName();
  if (!file || frame.isAsync() || !/^(\/|file:)/.test(file)) return false;
  return !(file.includes("/node_modules/") || file.includes("/.yarn/") || file.startsWith(__dirname));
}

// Importing viem makes 90,000 promises, and a stack for each would take a second. Nothing that Node
// does to link modules runs any of them, so all that follows from there is spared its stack.
const LINKING = Symbol("linking");
const isLinking = (frame) =>
  frame.getFileName() === "node:internal/modules/esm/module_job" && /link$/i.test(frame.getFunctionName());

const asFrames = (_, frames) => frames;

function currentSite() {
  const inherited = executionAsyncResource()[SITE];
  if (inherited === LINKING) return LINKING;
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = asFrames;
    Error.stackTraceLimit = MOST_FRAMES;
    const holder = {};
    Error.captureStackTrace(holder, currentSite);
    return holder.stack.some(isLinking) ? LINKING : (holder.stack.find(isTheBots) ?? inherited);
  } catch {
    return undefined; // The bot has frozen `Error`, or another trace is being made.
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

// As a stack trace would show it, which under tsx or ts-node is a line of the TypeScript.
function locate(frame) {
  const shown = String(Error.prepareStackTrace?.(new Error(), [frame]));
  const found = /((?:file:\/\/)?\/.*):(\d+):\d+\)?$/.exec(shown);
  const [file, line] = found ? found.slice(1) : [frame.getFileName(), frame.getLineNumber()];
  return { file: file.startsWith("file:") ? fileURLToPath(file) : file, line: Number(line) };
}

function note(text) {
  for (const [, raw] of text.matchAll(SENT)) {
    noteSent(raw);
    const site = currentSite();
    if (!site || site === LINKING) return;
    const transaction = require("node:crypto").createHash("sha256").update(raw.toLowerCase()).digest("hex");
    appendFileSync(SITES_FILE, `${stringify({ transaction, ...locate(site) })}\n`);
  }
}

createHook({
  init(_id, _type, _trigger, resource) {
    const site = currentSite();
    if (site) Reflect.set(resource, SITE, site);
  },
}).enable();

const { stringify } = JSON;
JSON.stringify = function (...given) {
  const text = stringify.apply(this, given);
  try {
    if (text?.includes("Transaction")) note(text);
  } catch {
    // That costs the bot its line, and not its run.
  }
  return text;
};
