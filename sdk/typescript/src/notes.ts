// What stays on the agent's machine: where each call came from, and what a model consumed.

import { variable } from "./environment.js";
import type { Site } from "./sites.js";

/** What one turn of a model consumed. `inputTokens` leaves out the cached ones. */
export interface Usage {
  model: string;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
}

export type Note = ({ callId: string } & Site) | { usage: Usage & { turn: number | null } };

export async function note(notes: Note[], entry: Note): Promise<void> {
  notes.push(entry);
  const file = variable("CRASHLAB_SITES_FILE");
  const name = "node:fs/promises"; // In a variable, so that a browser's bundler leaves it alone.
  if (!file) return;
  await import(/* webpackIgnore: true */ /* @vite-ignore */ name)
    .then((fs) => fs.appendFile(file, `${JSON.stringify(entry)}\n`))
    .catch(() => {}); // An agent in a container may not see the file. It loses only the line.
}
