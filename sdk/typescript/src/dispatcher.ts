// Carrying out a model's calls.

import { readArguments } from "./arguments.js";
import { type Calls, callsAt } from "./calls.js";
import { CrashlabError } from "./errors.js";
import { note, type Usage } from "./notes.js";
import { type RunTools, stateOf } from "./run.js";
import { callerOf } from "./sites.js";
import { CATALOGUE, definitionOf } from "./tools.js";

/** Where in a transcript a call was made, and what that turn consumed. */
export type Citation = { turn?: number; toolUseId?: string; usage?: Usage };
export type Dispatcher = ReturnType<typeof createDispatcher>;
export type ToolResult = Awaited<ReturnType<Dispatcher["call"]>>;

function carryOut(calls: Calls, name: string, args: unknown): Promise<unknown> {
  const tool = CATALOGUE.find((each) => each.name === name);
  const known = CATALOGUE.map((each) => each.name).join(", ");
  if (!tool) throw new CrashlabError(404, "unknown_tool", `The tools are ${known}.`);
  return tool.call(calls, readArguments(definitionOf(tool), args));
}

/** Carries out a model's tool calls on one run. */
export function createDispatcher(run: RunTools) {
  const state = stateOf(run);
  const counted = new Set<string>();
  let endedElsewhere = false;

  const dispatcher = {
    /** Whether the run is known to be over, by the model's call or by its deadline. */
    get ended() {
      return endedElsewhere || state.finalReport !== undefined;
    },

    /** Count a turn's tokens. A turn counts once, however many of its calls bring the usage. */
    async noteUsage(usage: Usage, turn?: number): Promise<void> {
      if (turn !== undefined && counted.has(`${turn} ${usage.model}`)) return;
      counted.add(`${turn} ${usage.model}`);
      const cached = {
        cacheReadTokens: usage.cacheReadTokens ?? 0,
        cacheWriteTokens: usage.cacheWriteTokens ?? 0,
      };
      await note(state.notes, { usage: { ...usage, ...cached, turn: turn ?? null } });
    },

    /**
     * Carry out one call, whose arguments are an object or JSON text. The model's mistakes and the
     * lab's errors come back as results. A failed check cites the transcript, else the caller's line.
     */
    async call(name: string, args?: unknown, { turn, toolUseId, usage }: Citation = {}) {
      const cited = { turn: turn ?? null, toolUseId: toolUseId ?? null };
      const site = (turn ?? toolUseId) === undefined ? callerOf(dispatcher.call) : cited;
      if (usage) await dispatcher.noteUsage(usage, turn);
      let content: string;
      let isError = false;
      try {
        content = JSON.stringify(await carryOut(callsAt(state, site), name, args));
      } catch (error) {
        if (!(error instanceof CrashlabError)) throw error;
        const { status, code, message, idempotencyKey } = error;
        const unsettled = status === 0 || status >= 500;
        content = JSON.stringify({
          error: { code, message, ...(unsettled && { idempotencyKey }) },
        });
        isError = true;
        endedElsewhere ||= code === "run_ended";
      }
      const id = toolUseId ?? "";
      return {
        /** JSON for the model: the reply, or `{error: {code, message, idempotencyKey?}}`. */
        content,
        isError,
        ended: dispatcher.ended as boolean,
        /** A content block for the next user message. */
        toAnthropic: () => ({
          type: "tool_result" as const,
          tool_use_id: id,
          content,
          is_error: isError,
        }),
        /** The next message. */
        toOpenai: () => ({ role: "tool" as const, tool_call_id: id, content }),
        /** An item for the next `input` of the Responses API. */
        toOpenaiResponses: () => ({
          type: "function_call_output" as const,
          call_id: id,
          output: content,
        }),
      };
    },
  };
  return dispatcher;
}
