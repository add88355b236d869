// Plays a model's calls, read from standard input, and prints all that the SDK made of them.

import { readFileSync } from "node:fs";
import * as sdk from "@crashlab/sdk";

const { HAZARDS, anthropicTools, openaiResponsesTools, openaiTools } = sdk;
const played = [];
for (const { scenario, calls } of JSON.parse(readFileSync(0, "utf8"))) {
  const run = await sdk.createClient().createRun({ scenario });
  const dispatcher = sdk.createDispatcher(run);
  const results = [];
  let quoteId;
  for (const [index, [name, args]] of calls.entries()) {
    const usage = { model: "a-model", inputTokens: 10, outputTokens: 2, cacheReadTokens: 7 };
    const citation = { turn: index >> 1, toolUseId: `use-${index}`, usage };
    const given = args?.quoteId === "last" ? { ...args, quoteId } : args;
    const result = await dispatcher.call(name, given, citation);
    quoteId = JSON.parse(result.content).quoteId ?? quoteId;
    const forms = [result.toAnthropic(), result.toOpenai(), result.toOpenaiResponses()];
    results.push([...forms, result.ended]);
  }
  const requests = (await run.report()).events.map((event) => event.request);
  played.push({ results, requests, notes: run.notes });
}
console.log(
  JSON.stringify({
    played,
    HAZARDS,
    anthropic: anthropicTools(),
    openai: openaiTools(),
    responses: openaiResponsesTools(),
  }),
);
