// Which line of the agent made a call.

import { runAgent } from "./agent.js";

export type Site =
  { file: string; line: number; raised?: true } | { turn: number | null; toolUseId: string | null };

const FRAME = /^\s+at (?:async )?(?:(.*?) \()??(file:\/\/.+|\/.+|[A-Za-z]:[\\/].+):(\d+):\d+\)?$/gm;
const INSTALLED = /[\\/]node_modules[\\/]/;
/** All of the SDK, since it is built into one file. */
const THIS_FILE = framesOf(new Error().stack)[0]?.file;

/** A stack is read as text because only the text has been through the source maps. */
function framesOf(stack: unknown) {
  return Array.from(`${stack}`.matchAll(FRAME), ([, name, at = "", line]) => {
    const path = at.startsWith("file:") ? decodeURIComponent(new URL(at).pathname) : at;
    return { name, file: path.replace(/^\/(?=[A-Za-z]:)/, ""), line: Number(line) };
  });
}

/** The first frame of the agent's own, unless it is itself installed, or bundled with this file. */
export function siteIn(stack: unknown) {
  const all = framesOf(stack);
  const harness = all.findIndex((at) => at.file === THIS_FILE && at.name?.endsWith(runAgent.name));
  const frames = harness < 0 ? all : all.slice(0, harness);
  const theirs = frames.filter(({ file }) => file !== THIS_FILE);
  const frame = theirs.find(({ file }) => !INSTALLED.test(file)) ?? theirs[0] ?? frames[0];
  return frame && { file: frame.file, line: frame.line };
}

export function callerOf(callee: Function): Site | undefined {
  const v8 = Error as { stackTraceLimit?: number; captureStackTrace?: Function };
  const holder = { stack: "" };
  const limit = v8.stackTraceLimit;
  Reflect.set(v8, "stackTraceLimit", 50); // A framework can put many frames above the agent's.
  v8.captureStackTrace?.(holder, callee);
  Reflect.set(v8, "stackTraceLimit", limit);
  return siteIn(holder.stack);
}
