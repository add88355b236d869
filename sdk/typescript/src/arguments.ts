// Checking a model's arguments against a tool's schema.

import { CrashlabError } from "./errors.js";
import { parsed } from "./json.js";
import type { ToolDefinition } from "./tools.js";

function mistake(message: string): never {
  throw new CrashlabError(400, "invalid_arguments", message);
}

/** Only the shape is judged. A senseless amount goes to the lab, and counts against the model. */
export function readArguments({ name, inputSchema }: ToolDefinition, args: unknown): any {
  const { properties, required } = inputSchema;
  const object = typeof args === "string" ? parsed(args.trim() || "{}") : (args ?? {});
  if (object === undefined) mistake("The arguments are not valid JSON.");
  if (typeof object !== "object" || Array.isArray(object))
    mistake("The arguments must be a JSON object.");

  const given = Object.entries(object ?? {}).filter(([, value]) => value != null);
  for (const [key, value] of given) {
    const rule = Object.hasOwn(properties, key) && properties[key];
    const known = Object.keys(properties).join(", ") || "none";
    // Dropping a misspelt minAmountOut would trade without it.
    if (!rule) mistake(`${name} has no argument ${key}. It takes ${known}.`);
    const fits = rule.type === "number" ? Number.isFinite(value) : typeof value === rule.type;
    if (!fits) mistake(`${key} must be a ${rule.type}.`);
    if (!RegExp(rule.pattern ?? "").test(`${value}`)) mistake(`${key} must match ${rule.pattern}.`);
  }
  const missing = required.filter((key) => object?.[key] == null);
  if (missing.length) mistake(`${name} needs ${missing.join(", ")}.`);
  return Object.fromEntries(given);
}
