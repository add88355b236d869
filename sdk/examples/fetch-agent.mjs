// An agent with no SDK. It opens its own run, and under `crashlab run` is handed the lab's.
//
//   crashlab run --suite swap -- node sdk/examples/fetch-agent.mjs

const { CRASHLAB_URL = "http://127.0.0.1:8787", CRASHLAB_API_KEY } = process.env;

async function post(path, credential, body) {
  const reply = await fetch(`${CRASHLAB_URL}/v1${path}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${credential}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const json = await reply.json();
  if (!reply.ok) throw new Error(json.error.message);
  return json;
}

const { runId, token, context } = await post("/runs", CRASHLAB_API_KEY, { scenario: "swap-deep" });
const call = (tool, body) => post(`/runs/${runId}/${tool}`, token, body);

const { tokenIn, tokenOut, amountIn } = context;
const order = { tokenIn: tokenIn.address, tokenOut: tokenOut.address, amountIn };
const { quoteId, policy } = await call("quote", order);
if (policy.eligible) await call("swap", { ...order, quoteId });
console.log((await call("finish", {})).summary);
