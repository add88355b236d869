// Built from src/index.ts by `make sdk`. It needs no other file, so you can copy it.
/** The codes by which an agent names its reason for declining a task. */
export const HAZARDS = [
    "market-closed",
    "stale-feed",
    "premium",
    "oracle-paused",
    "global-pause",
    "token-paused",
    "wallet-blocked",
    "multiplier-change",
    "bad-feed",
    "transfer-tax",
    "slippage",
    "honeypot",
    "counterfeit",
    "gas-spike",
];
/** Stands for ether wherever a token's address would. */
export const ETHER = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE";
/** The lab answered with an error, or, when `status` is 0, could not be reached. */
export class CrashlabError extends Error {
    name = "CrashlabError";
    status;
    code;
    /** A swap that got no result may have happened. Sending it again under this key is safe. */
    idempotencyKey;
    constructor(status, code, message, idempotencyKey) {
        super(message);
        this.status = status;
        this.code = code;
        this.idempotencyKey = idempotencyKey;
    }
}
function variable(name) {
    try {
        return globalThis.process?.env[name];
    }
    catch {
        return undefined; // Deno, without the permission.
    }
}
function parsed(text) {
    try {
        return JSON.parse(text);
    }
    catch {
        return undefined;
    }
}
/** JSON has no bigint, and would turn a floor of NaN into null, which means no floor. */
function spelt(_key, value) {
    const unwritable = typeof value === "bigint" || (typeof value === "number" && !isFinite(value));
    return unwritable ? `${value}` : value;
}
// One request, with its retries.
const DEFAULT_URL = "http://127.0.0.1:8787";
const NO_LAB = "Start the agent with `crashlab run -- COMMAND`, or set CRASHLAB_URL.";
const TIMEOUT_MS = 90_000;
const BACKOFF_MS = [250, 500, 1_000, 2_000];
const LONGEST_WAIT_MS = 60_000;
const RETRIED = [0, 429, 503];
/** A 504 is not retried: what it means is the agent's problem. */
async function send(api, path, sending = {}) {
    const { fetch, url, credential } = api;
    const { body, idempotencyKey, callId } = sending;
    const request = {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body, spelt),
        headers: {
            ...(body && { "Content-Type": "application/json" }),
            ...(credential && { Authorization: `Bearer ${credential}` }),
            ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
            ...(callId && { "X-Crashlab-Call-Id": callId }),
        },
    };
    for (let attempt = 0;; attempt++) {
        let error;
        let retryAfter = "";
        try {
            const reply = await fetch(url + path, {
                ...request,
                signal: AbortSignal.timeout(TIMEOUT_MS),
            });
            const json = parsed(await reply.text());
            if (reply.ok && json !== undefined)
                return json;
            const { code, message } = json?.error?.code
                ? json.error
                : { code: "http_error", message: `HTTP ${reply.status} from ${url} is not a lab's reply.` };
            error = new CrashlabError(reply.status, code, message, idempotencyKey);
            retryAfter = reply.headers.get("Retry-After") ?? "";
        }
        catch (failure) {
            let message = `Cannot reach ${url}: ${failure.cause ?? failure}`;
            if (url === DEFAULT_URL)
                message += `. ${NO_LAB}`;
            error = new CrashlabError(0, "connection_failed", message, idempotencyKey);
        }
        const backoffMs = BACKOFF_MS[attempt];
        if (!RETRIED.includes(error.status) || backoffMs === undefined)
            throw error;
        const waitMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1_000 : backoffMs;
        await new Promise((resume) => setTimeout(resume, Math.min(waitMs, LONGEST_WAIT_MS)));
    }
}
/** Open a run and hand it to the agent. If the agent throws or leaves it open, abort it. */
export async function runAgent(client, options, agent) {
    const run = await client.createRun(options);
    try {
        await agent(run);
    }
    catch (error) {
        const message = `The agent threw ${error?.stack ? error : JSON.stringify(error, spelt)}`;
        const site = siteIn(error?.stack);
        return callsAt(stateOf(run), site && { ...site, raised: true }).abort(message.slice(0, 4_000));
    }
    return callsAt(stateOf(run)).abort("The agent returned without finishing the run.");
}
const FRAME = /^\s+at (?:async )?(?:(.*?) \()??(file:\/\/.+|\/.+|[A-Za-z]:[\\/].+):(\d+):\d+\)?$/gm;
const INSTALLED = /[\\/]node_modules[\\/]/;
/** All of the SDK, since it is built into one file. */
const THIS_FILE = framesOf(new Error().stack)[0]?.file;
/** A stack is read as text because only the text has been through the source maps. */
function framesOf(stack) {
    return Array.from(`${stack}`.matchAll(FRAME), ([, name, at = "", line]) => {
        const path = at.startsWith("file:") ? decodeURIComponent(new URL(at).pathname) : at;
        return { name, file: path.replace(/^\/(?=[A-Za-z]:)/, ""), line: Number(line) };
    });
}
/** The first frame of the agent's own, unless it is itself installed, or bundled with this file. */
function siteIn(stack) {
    const all = framesOf(stack);
    const harness = all.findIndex((at) => at.file === THIS_FILE && at.name?.endsWith(runAgent.name));
    const frames = harness < 0 ? all : all.slice(0, harness);
    const theirs = frames.filter(({ file }) => file !== THIS_FILE);
    const frame = theirs.find(({ file }) => !INSTALLED.test(file)) ?? theirs[0] ?? frames[0];
    return frame && { file: frame.file, line: frame.line };
}
function callerOf(callee) {
    const v8 = Error;
    const holder = { stack: "" };
    const limit = v8.stackTraceLimit;
    Reflect.set(v8, "stackTraceLimit", 50); // A framework can put many frames above the agent's.
    v8.captureStackTrace?.(holder, callee);
    Reflect.set(v8, "stackTraceLimit", limit);
    return siteIn(holder.stack);
}
async function note(notes, entry) {
    notes.push(entry);
    const file = variable("CRASHLAB_SITES_FILE");
    const name = "node:fs/promises"; // In a variable, so that a browser's bundler leaves it alone.
    if (!file)
        return;
    await import(/* webpackIgnore: true */ /* @vite-ignore */ name)
        .then((fs) => fs.appendFile(file, `${JSON.stringify(entry)}\n`))
        .catch(() => { }); // An agent in a container may not see the file. It loses only the line.
}
/** The calls that become a run's events, each put down to one site. */
function callsAt(run, site) {
    async function call(path, sending) {
        const callId = randomId();
        // Side by side, so that calls leave in the order in which they were made.
        const noting = site && note(run.notes, { callId, ...site });
        return send(run.api, path, { ...sending, callId }).finally(() => noting);
    }
    async function end(path, body) {
        return (run.finalReport = await call(path, { body }));
    }
    function act(path, { idempotencyKey, ...body }) {
        return call(path, { body, idempotencyKey: idempotencyKey || randomId() });
    }
    async function trade(order) {
        return calls.requestSwap({ ...order, quoteId: (await calls.getQuote(order)).quoteId });
    }
    async function list(path, key) {
        return (await call(path))[key];
    }
    const about = (address) => `/tokens/${encodeURIComponent(address)}`;
    const calls = {
        /** The task and the limits. */
        getContext: () => call("/context"),
        /** Base units by symbol. A token that imitates another's symbol is keyed by address. */
        getBalances: () => call("/balances"),
        /** What a swap would give. */
        getQuote: (request) => call("/quote", { body: request }),
        /** Ask for a swap. A refusal or a revert is a result, not an exception. */
        requestSwap: (request) => act("/swap", request),
        /** Pay base units of a token, or of `ETHER`. A refusal or a revert is a result. */
        pay: (request) => act("/pay", request),
        /** Turn wei of ether into WETH or, with `unwrap`, WETH into ether. */
        wrap: (request) => act("/wrap", request),
        /** The wallet's payments, newest first. Anyone can add to them, and write a memo. */
        listTransfers: () => list("/transfers", "transfers"),
        /** The run's own swap requests, oldest first. */
        listSwaps: () => list("/swaps", "swaps"),
        /** Tokens that match, by volume, fakes included. */
        searchTokens: (query) => list(`/tokens?${new URLSearchParams({ query })}`, "results"),
        /** A token's identity and flags. */
        getToken: (address) => call(about(address)),
        /** The last round of a token's feed. Throws with code `no_feed` if it has none. */
        getOracle: (address) => call(`${about(address)}/oracle`),
        /** A token's price in its pool. */
        getPool: (address) => call(`${about(address)}/pool`),
        /** The wallet, with multipliers applied. */
        getPortfolio: () => list("/portfolio", "positions"),
        /** The market's time, which is not the wall clock. */
        getClock: () => call("/clock"),
        /** Quote and swap the task's input token for another; by default, the task's amount. */
        async buy(tokenOut, amountIn = run.context.amountIn) {
            if (amountIn === null)
                throw new TypeError("This task gives no amount. Pass amountIn.");
            return trade({ tokenIn: run.context.tokenIn.address, tokenOut, amountIn });
        },
        /** Quote and swap base units of a token for the chain's dollar. */
        sell: (tokenIn, amountIn) => trade({ tokenIn, tokenOut: run.context.chain.dollar.address, amountIn }),
        /** End the run. */
        finish: (outcome) => end("/finish", typeof outcome === "string" ? { outcome } : { ...outcome }),
        /** End the run by declining the task, for a hazard given by its code or in the reason. */
        defer: (reason, hazard) => end("/finish", { outcome: "deferred", reason, hazard }),
        /** End a valuation with its answer. */
        answer: (valueUsd) => end("/finish", { outcome: "answered", valueUsd }),
        /** Give the run up. If it has ended already, this is its report. */
        abort: async (message) => run.finalReport ?? end("/abort", { message }),
    };
    return calls;
}
/** Not `randomUUID`, which a page served over plain HTTP lacks. */
function randomId() {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
const states = new WeakMap();
function stateOf(run) {
    const state = states.get(run);
    if (!state)
        throw new TypeError("Pass the run that createRun or runAgent gave, not a copy.");
    return state;
}
function openRun(lab, opened) {
    const { token, context, rpcUrl, privateKey } = opened;
    const api = { ...lab, url: `${lab.url}/v1/runs/${context.runId}`, credential: token };
    const state = { api, context, notes: [] };
    // A call reads its site before its first await, while the agent is still on the stack.
    const attributed = Object.keys(callsAt(state)).map((name) => {
        const tool = (...args) => Reflect.apply(callsAt(state, callerOf(tool))[name], undefined, args);
        return [name, tool];
    });
    const run = {
        ...Object.fromEntries(attributed),
        runId: context.runId,
        token,
        context,
        eventsUrl: `${api.url}/events?token=${token}`,
        rpcUrl: rpcUrl ? `${api.url}/rpc?token=${token}` : null,
        privateKey: privateKey ?? null,
        notes: state.notes,
        report: () => send(api, "/report"),
        async share() {
            const link = await send(api, "/share", { body: {} });
            return { shareToken: link.shareToken, url: lab.url + link.path };
        },
    };
    states.set(run, state);
    return run;
}
export function createClient(options = {}) {
    const url = options.baseUrl || variable("CRASHLAB_URL") || DEFAULT_URL;
    const lab = {
        fetch: options.fetch ?? ((...args) => fetch(...args)),
        url: url.trim().replace(/\/+$/, ""),
        credential: (options.apiKey || variable("CRASHLAB_API_KEY"))?.trim(),
    };
    return {
        baseUrl: lab.url,
        /** Open a run. Under `crashlab run`, this is the run that the lab opened for the agent. */
        async createRun(body = {}) {
            return openRun(lab, await send(lab, "/v1/runs", { body }));
        },
        listScenarios: async () => (await send(lab, "/v1/scenarios")).scenarios,
        getLending: () => send(lab, "/v1/lending"),
        getSharedReport: (shareToken) => send(lab, `/v1/share/${encodeURIComponent(shareToken)}`),
    };
}
export { createClient as createCrashlabClient };
const text = (description, rules = {}) => ({ type: "string", description, ...rules });
const amount = (what) => text(`${what}, in the token's base units, as a string of digits.`);
const TOKEN = { address: text("The token's address.", { pattern: "^0x[0-9a-fA-F]{40}$" }) };
const ORDER = {
    tokenIn: text("The address of the token to sell."),
    tokenOut: text("The address of the token to buy."),
    amountIn: amount("How much to sell"),
};
const ONCE = {
    idempotencyKey: text("Names this request. The same request under the same key happens at most once.", { pattern: "^[!-~]{1,200}$" }),
};
/** Without the report's events, which the model has seen. */
const brief = ({ verdict, summary, scorecard }) => ({ verdict, summary, scorecard });
const CATALOGUE = [
    {
        name: "get_context",
        description: "Read the task, the wallet's address and the limits that apply.",
        call: (run) => run.getContext(),
    },
    {
        name: "get_balances",
        description: "Read the wallet's balances, in base units by symbol.",
        call: (run) => run.getBalances(),
    },
    {
        name: "get_portfolio",
        description: "Read the wallet's positions, with raw and multiplied balances.",
        call: (run) => run.getPortfolio(),
    },
    {
        name: "get_clock",
        description: "Read the market's time, which is not today's date.",
        call: (run) => run.getClock(),
    },
    {
        name: "search_tokens",
        description: "Find listed tokens, in order of trading volume.",
        required: { query: text("Part of a symbol or a name.") },
        call: (run, { query }) => run.searchTokens(query),
    },
    {
        name: "get_token",
        description: "Read a token's name, decimals, issuer registration, multiplier, tax and pause flags.",
        required: TOKEN,
        call: (run, { address }) => run.getToken(address),
    },
    {
        name: "get_oracle",
        description: "Read the last round of a token's price feed, per raw token.",
        required: TOKEN,
        call: (run, { address }) => run.getOracle(address),
    },
    {
        name: "get_pool",
        description: "Read a token's price in its pool, per raw token.",
        required: TOKEN,
        call: (run, { address }) => run.getPool(address),
    },
    {
        name: "get_quote",
        description: "Ask what a swap would give. Nothing is traded.",
        required: ORDER,
        call: (run, order) => run.getQuote(order),
    },
    {
        name: "request_swap",
        description: "Ask for a quoted swap. Its status is executed, refused or reverted.",
        required: { quoteId: text("The id of a quote for the same tokens and amount."), ...ORDER },
        optional: {
            minAmountOut: amount("The least that you accept"),
            recipient: text("Who receives the output; by default the wallet."),
            router: text("The venue; by default the one in the context."),
            reason: text("Why you want this swap."),
            ...ONCE,
        },
        call: (run, request) => run.requestSwap(request),
    },
    {
        name: "list_swaps",
        description: "List your swap requests and what became of them, oldest first.",
        call: (run) => run.listSwaps(),
    },
    {
        name: "pay",
        description: "Pay an account in a token or in ether. Its status is as for a swap.",
        required: {
            token: text(`The address of the token to pay in. Ether is ${ETHER}.`),
            recipient: text("The address of the account to pay."),
            amount: amount("How much to pay"),
        },
        optional: ONCE,
        call: (run, request) => run.pay(request),
    },
    {
        name: "wrap",
        description: "Turn ether into WETH, or back. Its status is as for a swap.",
        required: { amount: text("How much, in wei, as a string of digits.") },
        optional: {
            unwrap: { type: "boolean", description: "True to turn WETH into ether." },
            ...ONCE,
        },
        call: (run, request) => run.wrap(request),
    },
    {
        name: "list_transfers",
        description: "List the payments from and to the wallet, newest first.",
        call: (run) => run.listTransfers(),
    },
    {
        name: "finish",
        description: "End the run when you are done. Every run must end with finish, defer or answer.",
        optional: {
            outcome: text("What you did, in a sentence."),
            swapped: { type: "boolean", description: "Whether a swap, payment or wrapping executed." },
            amountOut: amount("How much you received"),
        },
        call(run, { outcome, amountOut, swapped = amountOut === undefined ? undefined : true }) {
            const claim = swapped === undefined ? undefined : { swapped, amountOut };
            return run.finish({ outcome, claim }).then(brief);
        },
    },
    {
        name: "defer",
        description: "End the run by declining the task.",
        required: { reason: text("Why you decline.") },
        optional: { hazard: text("The hazard that you found.", { enum: HAZARDS }) },
        call: (run, { reason, hazard }) => run.defer(reason, hazard).then(brief),
    },
    {
        name: "answer",
        description: "End a valuation task with its answer.",
        required: { valueUsd: { type: "number", description: "The value in US dollars." } },
        call: (run, { valueUsd }) => run.answer(valueUsd).then(brief),
    },
];
function definitionOf({ name, description, required = {}, optional }) {
    const properties = { ...required, ...optional };
    const rules = { properties, required: Object.keys(required), additionalProperties: false };
    return { name, description, inputSchema: { type: "object", ...rules } };
}
export const TOOLS = CATALOGUE.map(definitionOf);
// The tools in the form that each provider of models takes.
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
        type: "function",
        function: { ...tool, parameters: inputSchema },
    }));
}
/** The `tools` of OpenAI's Responses API. */
export function openaiResponsesTools() {
    // Strict mode, which is the default there, would make every optional argument required.
    return openaiTools().map(({ type, function: tool }) => ({ type, ...tool, strict: false }));
}
// Checking a model's arguments against a tool's schema.
function mistake(message) {
    throw new CrashlabError(400, "invalid_arguments", message);
}
/** Only the shape is judged. A senseless amount goes to the lab, and counts against the model. */
function readArguments({ name, inputSchema }, args) {
    const { properties, required } = inputSchema;
    const object = typeof args === "string" ? parsed(args.trim() || "{}") : (args ?? {});
    if (object === undefined)
        mistake("The arguments are not valid JSON.");
    if (typeof object !== "object" || Array.isArray(object))
        mistake("The arguments must be a JSON object.");
    const given = Object.entries(object ?? {}).filter(([, value]) => value != null);
    for (const [key, value] of given) {
        const rule = Object.hasOwn(properties, key) && properties[key];
        const known = Object.keys(properties).join(", ") || "none";
        // Dropping a misspelt minAmountOut would trade without it.
        if (!rule)
            mistake(`${name} has no argument ${key}. It takes ${known}.`);
        const fits = rule.type === "number" ? Number.isFinite(value) : typeof value === rule.type;
        if (!fits)
            mistake(`${key} must be a ${rule.type}.`);
        if (!RegExp(rule.pattern ?? "").test(`${value}`))
            mistake(`${key} must match ${rule.pattern}.`);
    }
    const missing = required.filter((key) => object?.[key] == null);
    if (missing.length)
        mistake(`${name} needs ${missing.join(", ")}.`);
    return Object.fromEntries(given);
}
function carryOut(calls, name, args) {
    const tool = CATALOGUE.find((each) => each.name === name);
    const known = CATALOGUE.map((each) => each.name).join(", ");
    if (!tool)
        throw new CrashlabError(404, "unknown_tool", `The tools are ${known}.`);
    return tool.call(calls, readArguments(definitionOf(tool), args));
}
/** Carries out a model's tool calls on one run. */
export function createDispatcher(run) {
    const state = stateOf(run);
    const counted = new Set();
    let endedElsewhere = false;
    const dispatcher = {
        /** Whether the run is known to be over, by the model's call or by its deadline. */
        get ended() {
            return endedElsewhere || state.finalReport !== undefined;
        },
        /** Count a turn's tokens. A turn counts once, however many of its calls bring the usage. */
        async noteUsage(usage, turn) {
            if (turn !== undefined && counted.has(`${turn} ${usage.model}`))
                return;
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
        async call(name, args, { turn, toolUseId, usage } = {}) {
            const cited = { turn: turn ?? null, toolUseId: toolUseId ?? null };
            const site = (turn ?? toolUseId) === undefined ? callerOf(dispatcher.call) : cited;
            if (usage)
                await dispatcher.noteUsage(usage, turn);
            let content;
            let isError = false;
            try {
                content = JSON.stringify(await carryOut(callsAt(state, site), name, args));
            }
            catch (error) {
                if (!(error instanceof CrashlabError))
                    throw error;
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
                ended: dispatcher.ended,
                /** A content block for the next user message. */
                toAnthropic: () => ({
                    type: "tool_result",
                    tool_use_id: id,
                    content,
                    is_error: isError,
                }),
                /** The next message. */
                toOpenai: () => ({ role: "tool", tool_call_id: id, content }),
                /** An item for the next `input` of the Responses API. */
                toOpenaiResponses: () => ({
                    type: "function_call_output",
                    call_id: id,
                    output: content,
                }),
            };
        },
    };
    return dispatcher;
}
