// The tools in the form that each provider of models takes.

import { TOOLS } from "./tools.js";

/** The `tools` of Anthropic's Messages API. */
export function anthropicTools() {
  return structuredClone(TOOLS).map(({ inputSchema, ...tool }) => ({
    ...tool,
    input_schema: inputSchema,
  }));
}

/** The `tools` of OpenAI's Chat Completions API. */
export function openaiTools() {
  return structuredClone(TOOLS).map(({ inputSchema, ...tool }) => ({
    type: "function" as const,
    function: { ...tool, parameters: inputSchema },
  }));
}

/** The `tools` of OpenAI's Responses API. */
export function openaiResponsesTools() {
  // Strict mode, which is the default there, would make every optional argument required.
  return openaiTools().map(({ type, function: tool }) => ({ type, ...tool, strict: false }));
}
