/**
 * Crashlab's SDK: give an agent a simulated wallet in a staged market, and get a verdict.
 * It runs on global `fetch`, and has no dependencies.
 */

export * from "./replies.js";
export * from "./hazards.js";
export * from "./requests.js";
export * from "./errors.js";
export * from "./client.js";
export type { RunHandle, RunTools } from "./run.js";
export type { Note, Usage } from "./notes.js";
export * from "./agent.js";
export { TOOLS } from "./tools.js";
export type { ToolDefinition } from "./tools.js";
export * from "./providers.js";
export * from "./dispatcher.js";
