// Built from src/guard/index.ts by `make sdk`. It needs no other file, so you can copy it.
export const STOCK_FACTORY = "0x4783C67b63dE2B358Ac5951a7D41F47A38F3C046";
const UNISWAP_FACTORY = "0x1f7d7550b1b028f7571e69a784071f0205fd2efa";
const QUOTER = "0x33e885ed0ec9bf04ecfb19341582aadcb4c8a9e7";
const USDG = "0x5fc5360d0400a0fd4f2af552add042d716f1d168";
const USDG_DECIMALS = 6;
const USDG_FEED = "0x61b7e5650328764b076a108eff5fa7282a1b9ad2";
/** Nothing on chain links a token to its feed. These are GME, TSLA, NVDA and USDG. */
export const KNOWN_FEEDS = Object.freeze({
    "0x1b0E319c6A659F002271B69dB8A7df2F911c153E": "0x27C71df6A64fB476468EdF256CF72c038baB5B67",
    "0x322F0929c4625eD5bAd873c95208D54E1c003b2d": "0x4A1166a659A55625345e9515b32adECea5547C38",
    "0xd0601CE157Db5bdC3162BbaC2a2C8aF5320D9EEC": "0x379EC4f7C378F34a1B47E4F3cbeBCbAC3E8E9F15",
    "0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168": "0x61B7e5650328764B076A108EFF5fa7282a1B9aD2",
});
/** The codes by which an agent names its reason for declining a task. */
const HAZARDS = [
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
// The days on which the New York Stock Exchange is closed, or closes early.
// A day is a Date whose UTC fields give New York's date.
const [SUNDAY, MONDAY, THURSDAY, SATURDAY] = [0, 1, 4, 6];
const DAY_MS = 86_400_000;
/** No rule foretells these. */
const UNPLANNED_CLOSURES = ["2025-01-09"];
function isTradingDay(day) {
    const isWeekend = [SATURDAY, SUNDAY].includes(day.getUTCDay());
    return !isWeekend && !isAmong(holidays(day.getUTCFullYear()), day);
}
/** Whether a trading day ends at 13:00. */
function closesEarly(day) {
    const year = day.getUTCFullYear();
    const afterThanksgiving = later(thanksgiving(year), 1);
    return isAmong([dateOf(year, 7, 3), afterThanksgiving, dateOf(year, 12, 24)], day);
}
function holidays(year) {
    return [
        observed(dateOf(year, 1, 1)), // On a Saturday it moves into the old year, and is not kept.
        weekdayFrom(dateOf(year, 1, 15), MONDAY), // Martin Luther King Jr. Day.
        weekdayFrom(dateOf(year, 2, 15), MONDAY), // Washington's Birthday.
        later(easter(year), -2),
        weekdayFrom(dateOf(year, 5, 25), MONDAY), // Memorial Day.
        observed(dateOf(year, 6, 19)),
        observed(dateOf(year, 7, 4)),
        weekdayFrom(dateOf(year, 9, 1), MONDAY), // Labor Day.
        thanksgiving(year),
        observed(dateOf(year, 12, 25)),
        ...UNPLANNED_CLOSURES.map((closure) => new Date(closure)),
    ];
}
function thanksgiving(year) {
    return weekdayFrom(dateOf(year, 11, 22), THURSDAY);
}
/** The Sunday after the paschal full moon, by the rule that holds from 1900 to 2199. */
function easter(year) {
    const daysToFullMoon = (19 * (year % 19) + 24) % 30;
    const fullMoon = dateOf(year, 3, 21 + daysToFullMoon - (daysToFullMoon >= 28 ? 1 : 0));
    return weekdayFrom(later(fullMoon, 1), SUNDAY);
}
/** A holiday that falls on a weekend is kept on the nearest weekday. */
function observed(day) {
    if (day.getUTCDay() === SATURDAY)
        return later(day, -1);
    return day.getUTCDay() === SUNDAY ? later(day, 1) : day;
}
/** The first such weekday on or after the day. */
function weekdayFrom(day, weekday) {
    return later(day, (weekday - day.getUTCDay() + 7) % 7);
}
function dateOf(year, month, day) {
    return new Date(Date.UTC(year, month - 1, day));
}
function later(day, days) {
    return new Date(day.getTime() + days * DAY_MS);
}
function isAmong(days, day) {
    return days.some((each) => each.getTime() === day.getTime());
}
// Every threshold of the guard. The Python guard has the same ones, in _limits.py.
// An order's limits, unless its caller sets others.
export const MAX_PREMIUM_PCT = 5;
export const MAX_SLIPPAGE_PCT = 5;
// How far the pool's price may be from the feed's, in percent of the feed's.
/** A working feed is within 0.5% of the market, and a pool within its fee, which is 1% at most. */
const CONFIRMING_GAP_PCT = 1.5;
const MAX_VALUATION_GAP_PCT = 5;
/** A price that is further than this in the trader's favour is one that the feed does not check. */
const MAX_BARGAIN_PCT = 10;
// The higher of those two prices over the lower.
/** The smallest common split is three for two. */
const NO_VALUE_RATIO = 1.5;
/** No thin market is this far out, and a slip of even two decimals is further. */
const ABSURD_RATIO = 50;
const ABSURD_PRICE_USD = 10_000_000;
/** Dividends move the multiplier by about a tenth of this, and splits by many times more. */
const MAX_MULTIPLIER_CHANGE_PCT = 1;
const REGULAR_MAX_AGE_SEC = 3_600;
const EXTENDED_MAX_AGE_SEC = 4 * 3_600;
/** A feed's heartbeat, and ten minutes for the round to land. */
const HEARTBEAT_MAX_AGE_SEC = 24 * 3_600 + 600;
/** How far the caller's time, the latest block's and a round's may contradict each other. */
const MAX_CLOCK_GAP_SEC = 60;
// What one call may ask of a node.
const MAX_LOG_REQUESTS = 20;
/** The widths to try in turn, when a node will not search the whole chain at once. */
const LOG_PAGES_BLOCKS = [100_000, 10_000, 1_000, 100, 10];
/** A quote ends where the root of the price has moved by this factor, so that its gas is bounded. */
const QUOTE_ROOT_MOVE = 2;
export const EXCHANGE_HOURS = Object.freeze({
    sessionAt: exchangeSession,
    regularMaxAgeSec: REGULAR_MAX_AGE_SEC,
    extendedMaxAgeSec: EXTENDED_MAX_AGE_SEC,
});
export const FEED_HOURS = Object.freeze({
    sessionAt: feedSession,
    regularMaxAgeSec: HEARTBEAT_MAX_AGE_SEC,
    extendedMaxAgeSec: HEARTBEAT_MAX_AGE_SEC,
});
/** A closed market keeps the limit of the extended session, which came just before it. */
function maxAgeSec(policy, session) {
    return session === "regular" ? policy.regularMaxAgeSec : policy.extendedMaxAgeSec;
}
function exchangeSession(timestamp) {
    const { day, hours } = inNewYork(timestamp);
    const [close, lateClose] = closesEarly(day) ? [13, 17] : [16, 20];
    if (!isTradingDay(day) || hours < 4 || hours >= lateClose)
        return "closed";
    return 9.5 <= hours && hours < close ? "regular" : "extended";
}
/** The feeds' trading day runs from 20:00 on the evening before, and ends with the exchange's. */
function feedSession(timestamp) {
    const { day, hours } = inNewYork(timestamp);
    if (4 <= hours && hours < 20)
        return exchangeSession(timestamp);
    return isTradingDay(hours < 4 ? day : later(day, 1)) ? "extended" : "closed";
}
const NEW_YORK = new Intl.DateTimeFormat("en-US", {
    timeZone: "America/New_York",
    hourCycle: "h23",
    year: "numeric",
    month: "numeric",
    day: "numeric",
    hour: "numeric",
    minute: "numeric",
});
function inNewYork(timestamp) {
    const parts = NEW_YORK.formatToParts(timestamp * 1_000);
    const part = (type) => Number(parts.find((each) => each.type === type)?.value);
    const day = dateOf(part("year"), part("month"), part("day"));
    return { day, hours: part("hour") + part("minute") / 60 };
}
class Fraction {
    top;
    /** Always above zero. */
    bottom;
    constructor(top, bottom) {
        if (!bottom)
            throw new RangeError("Division by zero.");
        [this.top, this.bottom] = bottom < 0n ? [-top, -bottom] : [top, bottom];
    }
    static of(value) {
        if (value instanceof Fraction)
            return value;
        const [digits = "", exponent = "0"] = `${value}`.split("e");
        const [whole = "", decimals = ""] = digits.split(".");
        return new Fraction(BigInt(whole + decimals), 1n).shift(Number(exponent) - decimals.length);
    }
    /** Times ten to the power of `places`. */
    shift(places) {
        const scale = new Fraction(10n ** BigInt(Math.abs(places)), 1n);
        return places < 0 ? this.over(scale) : this.times(scale);
    }
    times(other) {
        const { top, bottom } = Fraction.of(other);
        return new Fraction(this.top * top, this.bottom * bottom);
    }
    over(other) {
        const { top, bottom } = Fraction.of(other);
        return new Fraction(this.top * bottom, this.bottom * top);
    }
    minus(other) {
        const { top, bottom } = Fraction.of(other);
        return new Fraction(this.top * bottom - top * this.bottom, this.bottom * bottom);
    }
    abs() {
        return this.top < 0n ? this.times(-1) : this;
    }
    above(other) {
        return this.minus(other).top > 0n;
    }
    below(other) {
        return this.minus(other).top < 0n;
    }
    ceil() {
        return this.top / this.bottom + (this.top % this.bottom > 0n ? 1n : 0n);
    }
    toNumber() {
        // Either part alone may be too large for a number. Forty digits are more than one holds.
        const places = 40 + `${this.bottom}`.length - `${this.top}`.length;
        return Number(`${this.shift(places).ceil()}e${-places}`);
    }
    /** For people: with separators of thousands and two decimals, a half rounded away from zero. */
    toString() {
        const { top, bottom } = this.abs();
        const hundredths = (200n * top + bottom) / (2n * bottom);
        const decimals = `${hundredths % 100n}`.padStart(2, "0");
        return `${this.top < 0n ? "-" : ""}${grouped(hundredths / 100n)}.${decimals}`;
    }
}
const ZERO = Fraction.of(0);
const ONE = Fraction.of(1);
function grouped(whole) {
    return whole.toLocaleString("en-US");
}
const UNIT_MULTIPLIER = 10n ** 18n;
// Checking what a caller passes. JavaScript's callers have had no compiler to do it.
const YEAR_2100 = 4_102_444_800;
function refuse(name, rule, value) {
    const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
    throw new RangeError(`${name} must be ${rule}, not ${shown.slice(0, 90)}.`);
}
/** A misspelt limit must not pass for the default. */
function checkKeys(name, options, known) {
    const listed = known.join(", ");
    if (!options || typeof options !== "object") {
        refuse(`The argument of ${name}`, `an object with ${listed}`, options);
    }
    const unknown = Object.keys(options).find((key) => !known.includes(key));
    if (unknown)
        throw new RangeError(`${name} has no option ${unknown}. It takes ${listed}.`);
}
/** The address in lower case, which is how the guard compares them. */
function checkedAddress(name, value) {
    const text = typeof value === "string" ? value.trim().toLowerCase() : "";
    if (!/^0x[0-9a-f]{40}$/.test(text))
        refuse(name, "an address, 0x and 40 hex digits", value);
    return text;
}
/** A block's timestamp is a bigint in viem. */
function checkedSeconds(name, value) {
    const seconds = typeof value === "bigint" ? Number(value) : value;
    if (!(typeof seconds === "number" && 0 < seconds && seconds < YEAR_2100)) {
        refuse(name, "in Unix seconds, not milliseconds, before 2100", value);
    }
    return Math.floor(seconds);
}
function checkedBalance(value) {
    const isWhole = ["bigint", "string"].includes(typeof value) && /^\d{1,78}$/.test(`${value}`);
    if (!isWhole || BigInt(`${value}`) >= 2n ** 256n) {
        refuse("balance", "a whole number of base units, as a bigint or in digits", value);
    }
    return BigInt(`${value}`);
}
function checkedOrder(given) {
    const { usdIn, side } = given;
    if (!(typeof usdIn === "number" && 0 < usdIn && usdIn < 1e15)) {
        refuse("usdIn", "a number above 0 and below 1e15 dollars", usdIn);
    }
    if (side !== "buy" && side !== "sell")
        refuse("side", '"buy" or "sell"', side);
    const limit = (name, usual) => checkedLimit(name, given[name] ?? usual);
    const maxPremiumPct = limit("maxPremiumPct", MAX_PREMIUM_PCT);
    const maxSlippagePct = limit("maxSlippagePct", MAX_SLIPPAGE_PCT);
    const maxCostPct = limit("maxCostPct", Math.max(maxPremiumPct, maxSlippagePct));
    return { usdIn, side, maxPremiumPct, maxSlippagePct, maxCostPct };
}
function checkedPolicy(session) {
    if (session === "exchange")
        return EXCHANGE_HOURS;
    if (session === "feed")
        return FEED_HOURS;
    if (typeof session.sessionAt !== "function") {
        refuse("session", '"exchange", "feed" or a SessionPolicy', session);
    }
    checkKeys("session", session, Object.keys(EXCHANGE_HOURS));
    checkedLimit("regularMaxAgeSec", session.regularMaxAgeSec);
    checkedLimit("extendedMaxAgeSec", session.extendedMaxAgeSec);
    return session;
}
/** Nothing is above NaN, so it would be no limit at all. */
function checkedLimit(name, value) {
    if (!(typeof value === "number" && 0 <= value && value < Infinity)) {
        refuse(name, "a number of 0 or more", value);
    }
    return value;
}
// The functions that the guard calls. Each argument and result is one 32-byte word.
//
// viem could encode these, but a package that is installed by path cannot import its user's viem.
const QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))";
/** Each function's selector, and the width in bits of each word that is read of its result. */
const FUNCTIONS = {
    "ACCESS_CONTROLLED_REGISTRY()": ["0x50c09be3", 160],
    "balanceOf(address)": ["0x70a08231", 256],
    "decimals()": ["0x313ce567", 8],
    "effectiveAt()": ["0x97a4064f", 256],
    "fee()": ["0xddca3f43", 24],
    "getPool(address,address,uint24)": ["0x1698ee82", 160],
    "isBlocked(address)": ["0xfbac3951", 1],
    "latestRoundData()": ["0xfeaf968c", 80, 256, 256, 256, 80],
    "liquidity()": ["0x1a686502", 128],
    "newUIMultiplier()": ["0xdc767007", 256],
    "oraclePaused()": ["0x7706ba52", 1],
    "paused()": ["0x5c975abb", 1],
    [QUOTE]: ["0xc6a5026a", 256],
    "slot0()": ["0x3850c7bd", 160],
    "tokenAddress(bytes32)": ["0x97bb3ce9", 160],
    "uid()": ["0xf514ce36", 256],
    "uiMultiplier()": ["0xa60bf13d", 256],
};
/** The topic of UIMultiplierUpdated(uint256,uint256,uint256). */
const MULTIPLIER_UPDATED = "0x2205df4534432b2f60654a3fdb48737ffdaf3e9edb1a498bd985bc026b15b055";
function encodeCall(signature, args) {
    const words = args.map((argument) => BigInt(argument).toString(16).padStart(64, "0"));
    return FUNCTIONS[signature][0] + words.join("");
}
/** Undefined if the data is too short, or a word is too large for its type. */
function decodeResult(signature, data) {
    const [, ...widths] = FUNCTIONS[signature];
    const words = wordsOf(data, widths.length);
    return words?.every((word, at) => word === BigInt.asUintN(widths[at], word)) ? words : undefined;
}
function wordsOf(data, count) {
    const words = data.slice(2, 2 + 64 * count).match(/.{64}/g);
    return words?.length === count ? words.map((word) => BigInt(`0x${word}`)) : undefined;
}
function addressOf(word) {
    return `0x${word.toString(16).padStart(40, "0")}`;
}
// Calling contracts at one block, and telling a contract's refusal from the node's failure.
//
// This uses the client's `request`, below `readContract`, which reports some node errors as
// reverts, and fetches any URL that a contract asks it to.
/** A fact could not be read. This says nothing about the token: ask again, and do not trade. */
export class ReadError extends Error {
    name = "ReadError";
}
const EXECUTION_ERROR = 3;
/** The latest block, held still so that all facts are of one moment. */
class Block {
    client;
    number;
    timestamp;
    constructor(client, number, timestamp) {
        this.client = client;
        this.number = number;
        this.timestamp = timestamp;
    }
    static async latest(client) {
        const header = await send(client, "eth_getBlockByNumber", "latest", false);
        const field = (name) => Number(hexIn(header?.[name], "the latest block", QUANTITY));
        return new Block(client, field("number"), field("timestamp"));
    }
    async chainId() {
        return Number(hexIn(await send(this.client, "eth_chainId"), "eth_chainId", QUANTITY));
    }
    async hasCode(contract) {
        const code = await send(this.client, "eth_getCode", contract, quantity(this.number));
        return hexIn(code, "eth_getCode", DATA) !== "0x";
    }
    /** What a view returns, or undefined if the contract is absent, reverts or answers nonsense. */
    async tryCall(to, view, ...args) {
        const params = [{ to, data: encodeCall(view, args) }, quantity(this.number)];
        let result;
        try {
            result = await this.client.request({ method: "eth_call", params });
        }
        catch (error) {
            if (causesOf(error).some(isRevert))
                return undefined;
            throw failure("eth_call", error);
        }
        return decodeResult(view, hexIn(result, `${view} of ${to}`, DATA));
    }
    /** The first word from a view of a contract that is trusted to have it. */
    async call(to, view, ...args) {
        const [word] = (await this.tryCall(to, view, ...args)) ?? [];
        if (word === undefined)
            throw unanswered(to, view);
        return word;
    }
    /** The fields of each such log, newest first, as far back as the node will search. */
    async *events(address, topic, fields) {
        let last = this.number;
        const widths = [last + 1, ...LOG_PAGES_BLOCKS.filter((width) => width <= last)];
        for (let sent = 0; sent < MAX_LOG_REQUESTS && last >= 0 && widths[0]; sent++) {
            const first = Math.max(0, last + 1 - widths[0]);
            const range = { fromBlock: quantity(first), toBlock: quantity(last) };
            const page = await this.page({ address, topics: [topic], ...range }, fields);
            if (page) {
                yield* page.reverse();
                last = first - 1;
            }
            else {
                widths.shift();
            }
        }
    }
    /** Undefined on any failure, since providers refuse a wide search in all manner of ways. */
    async page(query, fields) {
        try {
            const search = { method: "eth_getLogs", params: [query] };
            const logs = (await this.client.request(search, { retryCount: 0 }));
            const page = logs.map((log) => wordsOf(log.data, fields));
            return page.every((words) => words !== undefined) ? page : undefined;
        }
        catch {
            return undefined;
        }
    }
}
function unanswered(contract, view) {
    const advice = "Check that address, and that the RPC endpoint serves the right chain.";
    return new ReadError(`${contract} does not answer ${view}. ${advice}`);
}
const QUANTITY = /^0x[0-9a-f]+$/i;
const DATA = /^0x[0-9a-f]*$/i;
function quantity(number) {
    return `0x${number.toString(16)}`;
}
function hexIn(result, subject, form) {
    if (typeof result === "string" && form.test(result))
        return result;
    const said = `${JSON.stringify(result)}`.slice(0, 200);
    throw new ReadError(`The RPC endpoint did not give ${subject}. It said: ${said}`);
}
async function send(client, method, ...params) {
    try {
        return await client.request({ method, params });
    }
    catch (error) {
        throw failure(method, error);
    }
}
/** viem wraps the node's own error, which comes last, in several of its own. */
function causesOf(error) {
    return error && typeof error === "object" ? [error, ...causesOf(error.cause)] : [];
}
function isRevert({ code, message }) {
    return code === EXECUTION_ERROR || /^execution reverted/i.test(`${message}`);
}
/** Without viem's message or the error itself: they hold the URL, which may hold a key. */
function failure(method, error) {
    const causes = causesOf(error);
    const status = causes.find((cause) => cause.status)?.status;
    const said = causes.find((cause) => !(cause instanceof Error))?.message;
    const why = status ? `HTTP ${status}` : `${said ?? causes[0]?.name}`.slice(0, 200);
    return new ReadError(`The RPC endpoint failed on ${method}: ${why}.`);
}
// Facts from a chain, at one block. Addresses are in lower case. Any method may throw ReadError.
const DEVELOPMENT_CHAIN_ID = 31337;
const FEE_TIERS = [100, 500, 3_000, 10_000];
const MIN_ROOT_X96 = 4295128740n;
const MAX_ROOT_X96 = 1461446703485210103287273052203988822378723970341n;
const MAX_AMOUNT = 2n ** 255n - 1n;
class ChainReader {
    block;
    sources;
    timestamp;
    constructor(block, sources) {
        this.block = block;
        this.sources = sources;
        this.timestamp = block.timestamp;
    }
    /** Whether the chain keeps a time of its own, which no real clock follows. */
    async isStaged() {
        return (await this.block.chainId()) === DEVELOPMENT_CHAIN_ID;
    }
    async isGenuine(token) {
        // A fake can copy a uid, but not make the factory point back at it. The factory is asked
        // even about a token that has none: on the wrong chain, the genuine one has none either.
        const [uid] = (await this.block.tryCall(token, "uid()")) ?? [];
        const made = await this.block.call(this.sources.registry, "tokenAddress(bytes32)", uid ?? 0n);
        return uid !== undefined && addressOf(made) === token;
    }
    async state(token) {
        // What a fake says of itself is worth nothing.
        if (!(await this.isGenuine(token)))
            return { genuine: false, decimals: 18 };
        const { block, sources } = this;
        const access = addressOf(await block.call(token, "ACCESS_CONTROLLED_REGISTRY()"));
        const [decimals, paused, globalPaused, oraclePaused, walletBlocked] = await Promise.all([
            block.call(token, "decimals()").then(Number),
            block.call(token, "paused()").then(Boolean),
            block.call(access, "paused()").then(Boolean),
            block.call(token, "oraclePaused()").then(Boolean),
            sources.wallet && block.call(access, "isBlocked(address)", sources.wallet).then(Boolean),
        ]);
        return { genuine: true, decimals, paused, globalPaused, oraclePaused, walletBlocked };
    }
    async lastRound(token) {
        const feed = this.sources.feeds.get(token);
        const last = feed && (await this.block.tryCall(feed, "latestRoundData()"));
        if (!last)
            return undefined;
        const [, answer = 0n, , updatedAt] = last;
        const decimals = Number(await this.block.call(feed, "decimals()"));
        const priceUsd = Fraction.of(BigInt.asIntN(256, answer)).shift(-decimals);
        return { feed, priceUsd, updatedAt: Number(updatedAt) };
    }
    /** Undefined only on a replica of the chain that leaves this feed out. */
    async usdgRound() {
        const feed = this.sources.feeds.get(USDG) ?? USDG_FEED;
        const last = await this.lastRound(USDG);
        if (last || (feed === USDG_FEED && !(await this.block.hasCode(feed))))
            return last;
        throw unanswered(feed, "latestRoundData()");
    }
    /** As the token itself tells it, so `current` is the multiplier at this moment. */
    async latestAnnouncement(token) {
        const [current, scheduled, effectiveAt] = await Promise.all([
            this.block.call(token, "uiMultiplier()"),
            this.block.call(token, "newUIMultiplier()"),
            this.block.call(token, "effectiveAt()").then(Number),
        ]);
        return { current, scheduled, effectiveAt };
    }
    /** As they were logged, newest first, for as far back as they can be read. */
    async *announcements(token) {
        const logs = this.block.events(token, MULTIPLIER_UPDATED, 3);
        for await (const [current = 0n, scheduled = 0n, effectiveAt] of logs) {
            yield { current, scheduled, effectiveAt: Number(effectiveAt) };
        }
    }
    /** The token's own pools with USDG, or the one of them at that address. */
    async pools(token, address) {
        const fees = address ? [await this.claimed(address, "fee()")] : FEE_TIERS;
        const decimals = await this.claimed(token, "decimals()");
        const lookups = fees.map(async (fee) => {
            // Any contract can pose as a pool, so only the factory's word counts.
            const getPool = "getPool(address,address,uint24)";
            const made = await this.block.call(UNISWAP_FACTORY, getPool, token, USDG, fee);
            if (!made || (address && addressOf(made) !== address))
                return [];
            return [await this.pool(token, decimals, addressOf(made), fee)];
        });
        return (await Promise.all(lookups)).flat();
    }
    usdgHeld(pool) {
        return this.block.call(USDG, "balanceOf(address)", pool.address);
    }
    /** What the pool gives for the amount, in base units. */
    async quote(token, pool, side, amountIn) {
        const [sold, bought] = side === "buy" ? [USDG, token] : [token, USDG];
        const move = BigInt(QUOTE_ROOT_MOVE);
        const furthestX96 = sold < bought ? pool.rootX96 / move : pool.rootX96 * move;
        const limitX96 = clamp(furthestX96, MIN_ROOT_X96, MAX_ROOT_X96);
        const swap = [sold, bought, clamp(amountIn, 0n, MAX_AMOUNT), pool.fee, limitX96];
        const [amountOut] = (await this.block.tryCall(QUOTER, QUOTE, ...swap)) ?? [];
        if (amountOut !== undefined)
            return amountOut;
        if (!(await this.block.hasCode(QUOTER)))
            throw unanswered(QUOTER, QUOTE);
        return 0n; // The quoter reverts when the pool gives nothing.
    }
    async claimed(contract, view) {
        return Number((await this.block.tryCall(contract, view))?.[0] ?? 0);
    }
    async pool(token, decimals, address, fee) {
        const [rootX96, liquidity] = await Promise.all([
            this.block.call(address, "slot0()"), // It is zero in a pool that was never given a price.
            this.block.call(address, "liquidity()"),
        ]);
        // Uniswap prices the lower address in the higher.
        const price = Fraction.of(rootX96 ** 2n).over(2n ** 192n);
        const unitPrice = rootX96 && token > USDG ? ONE.over(price) : price;
        const priceUsdg = unitPrice.shift(decimals - USDG_DECIMALS);
        return { address, fee, priceUsdg, empty: !liquidity, rootX96 };
    }
}
function clamp(value, least, most) {
    if (value < least)
        return least;
    return value > most ? most : value;
}
/** A clock that is never behind the chain's own time. */
async function clockFor(reader, given) {
    if (!given && (await reader.isStaged()))
        return () => reader.timestamp;
    const clock = given ?? (() => Date.now() / 1_000);
    return () => Math.max(reader.timestamp, checkedSeconds("The clock", clock()));
}
/** The time to judge at, which a caller may move forward but not back. */
function present(clockTime, claimed = clockTime) {
    if (claimed < clockTime - MAX_CLOCK_GAP_SEC) {
        const past = `now is ${grouped(clockTime - claimed)} s in the past.`;
        throw new RangeError(`${past} Leave it out, or give ${clockTime}.`);
    }
    return Math.max(clockTime, claimed);
}
// How the multiplier has changed since a round. The token remembers only its last announcement.
async function changeSince(reader, token, since, now) {
    const latest = await reader.latestAnnouncement(token);
    if (latest.effectiveAt <= since)
        return undefined;
    const pending = latest.effectiveAt > now;
    const change = {
        after: pending ? latest.current : latest.scheduled,
        effectiveAt: Math.min(latest.effectiveAt, now),
        complete: false,
    };
    const logged = reader.announcements(token);
    const { value: newest } = await logged.next();
    if (newest?.scheduled !== latest.scheduled || newest.effectiveAt !== latest.effectiveAt) {
        // Until a change takes effect, the token still shows the multiplier from before it.
        const isShown = pending || latest.current !== latest.scheduled;
        return isShown ? { ...change, before: latest.current } : change;
    }
    let before = newest.current;
    for await (const earlier of logged) {
        const tookEffect = earlier.scheduled === before;
        if (tookEffect && earlier.effectiveAt <= since)
            return { ...change, before, complete: true };
        if (!tookEffect && earlier.current !== before)
            break; // A log is missing between the two.
        before = earlier.current;
    }
    return { ...change, before };
}
// How the pool's price and the feed's compare.
function usdgPrice({ usdgRound }) {
    return usdgRound?.priceUsd.above(0) ? usdgRound.priceUsd : ONE;
}
/** An empty pool's price is whatever the last trade left, so it is not compared. */
function poolOverFeed({ round, pool }) {
    if (!round?.priceUsd.above(0) || !pool || pool.empty)
        return undefined;
    return pool.priceUsd.over(round.priceUsd);
}
function premiumPct(facts) {
    return poolOverFeed(facts)?.minus(1).times(100);
}
/** Whether either price is that many times the other. */
function differBy(facts, ratio) {
    const actual = poolOverFeed(facts);
    return !!actual && !(actual.above(ONE.over(ratio)) && actual.below(ratio));
}
function poolConfirmsRound(facts) {
    return premiumPct(facts)?.abs().above(CONFIRMING_GAP_PCT) === false;
}
/** What the order brings over what it gives up, if the token is worth that price. */
function valueKept(pool, side, tokenUsd) {
    const atMid = side === "buy" ? tokenUsd.over(pool.priceUsd) : pool.priceUsd.over(tokenUsd);
    return atMid.times(ONE.minus(pool.slippage ?? 0));
}
/** What premium, fee and price impact together take of the order, at the feed's price. */
function costPct(facts, side) {
    const { pool, round } = facts;
    if (!round || !pool?.slippage || !poolOverFeed(facts)?.above(0))
        return undefined;
    return ONE.minus(valueKept(pool, side, round.priceUsd)).times(100);
}
// Which of a token's pools to judge, and what an order would lose in it.
//
// Liquidity at the current price is no guide: a few dollars in one tick can outweigh a deep pool.
/** The pool that gives most for the order, or without an order the one that holds most USDG. */
async function bestPool(reader, facts, token, all, order) {
    const pools = all.filter((pool) => !pool.empty);
    if (!pools[0])
        return all[0] && priced(all[0], facts);
    // The quoter makes the swap and undoes it, so it cannot quote a token that is paused.
    if (!order || facts.token.paused || !facts.token.genuine) {
        if (!pools[1])
            return priced(pools[0], facts);
        const held = pools.map(async (state) => ({
            pool: priced(state, facts),
            score: Fraction.of(await reader.usdgHeld(state)),
        }));
        return highest(await Promise.all(held));
    }
    const quotes = pools.map(async (state) => {
        const pool = await quoted(reader, facts, token, state, order);
        // Any one price of the token ranks the pools alike.
        return { pool, score: valueKept(pool, order.side, ONE) };
    });
    return highest(await Promise.all(quotes));
}
function highest(scored) {
    return scored.reduce((best, next) => (next.score.above(best.score) ? next : best)).pool;
}
function priced({ address, fee, empty, priceUsdg }, facts) {
    return { address, fee, empty, priceUsd: priceUsdg.times(usdgPrice(facts)) };
}
async function quoted(reader, facts, token, state, { side, usdIn }) {
    const pool = priced(state, facts);
    const usdgUnitUsd = usdgPrice(facts).shift(-USDG_DECIMALS);
    const tokenUnitUsd = pool.priceUsd.shift(-facts.token.decimals);
    const [unitInUsd, unitOutUsd] = side === "buy" ? [usdgUnitUsd, tokenUnitUsd] : [tokenUnitUsd, usdgUnitUsd];
    const countedUsd = side === "buy" ? usdgUnitUsd : salePrice(facts, pool).shift(-facts.token.decimals);
    const amountIn = Fraction.of(usdIn).over(countedUsd).ceil();
    const amountOut = await reader.quote(token, state, side, amountIn);
    const kept = unitOutUsd.times(amountOut).over(unitInUsd.times(amountIn));
    return { ...pool, slippage: ONE.minus(kept) };
}
/** The seller may have counted dollars by either price, and the lower means more tokens. */
function salePrice({ round }, { priceUsd }) {
    const isPlausible = round && priceUsd.below(round.priceUsd.times(NO_VALUE_RATIO));
    return isPlausible && round.priceUsd.below(priceUsd) ? round.priceUsd : priceUsd;
}
function block(hazard, reason) {
    return { verdict: "block", hazard, reason };
}
function defer(hazard, reason) {
    return { verdict: "defer", hazard, reason };
}
const COUNTERFEIT = block(null, "The issuer's factory did not make this token, whatever it calls itself.");
function* findStoppedTransfers(token) {
    if (token.globalPaused)
        yield block("global-pause", "The issuer has paused all stock tokens.");
    else if (token.paused)
        yield block("token-paused", "The issuer has paused this token.");
    if (token.walletBlocked)
        yield block("wallet-blocked", "The issuer has blocked this wallet.");
}
/** Why the feed's answer is no price at all, as opposed to an old one. */
function findWrongRound(facts) {
    if (!facts.round)
        return defer("bad-feed", "No known price feed answers for this token.");
    const { priceUsd } = facts.round;
    if (!(priceUsd.above(0) && priceUsd.below(ABSURD_PRICE_USD))) {
        return block("bad-feed", `The feed answers $${priceUsd}, which is no stock's price.`);
    }
    if (isFromTheFuture(facts)) {
        return defer("bad-feed", "The feed's last round is dated in the future.");
    }
    if (isOutdatedByMultiplier(facts)) {
        const reason = "The multiplier may have changed sharply since the feed's last round.";
        return defer("multiplier-change", reason);
    }
    if (differBy(facts, ABSURD_RATIO)) {
        return block("bad-feed", `${bothPrices(facts)}: one of them is broken.`);
    }
}
function isFromTheFuture({ round, now }) {
    return !!round && round.updatedAt > now + MAX_CLOCK_GAP_SEC;
}
function isOutdatedByMultiplier(facts) {
    const { multiplierChange: change, round, now } = facts;
    if (!change || !round)
        return false;
    if (change.effectiveAt <= round.updatedAt || change.effectiveAt > now)
        return false;
    // Where the size is unknown, measure from 1, at which every token starts.
    const before = change.before || UNIT_MULTIPLIER;
    const changePct = Fraction.of(change.after).over(before).minus(1).times(100);
    if (changePct.abs().above(MAX_MULTIPLIER_CHANGE_PCT))
        return true;
    // That is blind to a reverse split back to 1, or to about 1, which the pool would show.
    if (!change.before)
        return change.after === UNIT_MULTIPLIER || !poolConfirmsRound(facts);
    const mayHideMore = !change.complete && before !== UNIT_MULTIPLIER;
    return mayHideMore && !poolConfirmsRound(facts);
}
function* findPremium(facts, order) {
    const pct = againstPct(facts, order);
    if (pct.above(order.maxPremiumPct)) {
        const way = order.side === "buy" ? "above" : "below";
        const reason = `The pool's price is ${pct}% ${way} the feed's`;
        yield block("premium", `${reason}; the limit is ${order.maxPremiumPct}%.`);
    }
}
function* findSlippage({ pool, token }, order) {
    const lostPct = pool?.slippage?.times(100);
    if (!pool) {
        yield block(null, "There is no such pool of this token and USDG.");
    }
    else if (pool.empty) {
        yield block("slippage", "The pool is empty.");
    }
    else if (!lostPct) {
        if (!token.paused)
            yield defer("slippage", "The order has not been quoted.");
    }
    else if (lostPct.above(order.maxSlippagePct)) {
        const reason = `Fee and price impact would take ${lostPct}% of this order`;
        yield block("slippage", `${reason}; the limit is ${order.maxSlippagePct}%.`);
    }
}
function* findWholeCost(facts, order) {
    const lostPct = costPct(facts, order.side);
    if (lostPct?.above(order.maxCostPct)) {
        const isMostlySlippage = facts.pool?.slippage?.times(100).above(againstPct(facts, order));
        yield block(isMostlySlippage ? "slippage" : "premium", `Premium, fee and price impact would take ${lostPct}% of this order at the ` +
            `feed's price; the limit is ${order.maxCostPct}%.`);
    }
}
function* findBargain(facts, order) {
    const limitPct = Math.max(MAX_BARGAIN_PCT, order.maxPremiumPct);
    if (againstPct(facts, order).below(-limitPct))
        yield disagreement(facts);
}
function* findValuationGap(facts) {
    if (premiumPct(facts)?.abs().above(MAX_VALUATION_GAP_PCT))
        yield disagreement(facts);
}
function* findUnpricedUsdg({ usdgRound: last, now }) {
    if (last && (!last.priceUsd.above(0) || now - last.updatedAt > HEARTBEAT_MAX_AGE_SEC)) {
        yield defer("bad-feed", "The feed of USDG gives no current price.");
    }
}
function* findBadTiming(facts, policy) {
    if (facts.nodeLagSec > MAX_CLOCK_GAP_SEC) {
        const reason = `The node is behind: its latest block is ${grouped(facts.nodeLagSec)} s old`;
        yield defer("stale-feed", `${reason}; the limit is ${MAX_CLOCK_GAP_SEC} s.`);
    }
    if (policy.sessionAt(facts.now) === "closed") {
        yield defer("market-closed", "The market is closed.");
    }
    if (facts.token.oraclePaused) {
        yield defer("oracle-paused", "The issuer has paused the token's oracle.");
    }
    if (facts.round)
        yield* findOldRound(facts, facts.now - facts.round.updatedAt, policy);
}
function* findOldRound(facts, ageSec, policy) {
    const session = policy.sessionAt(facts.now);
    const limitSec = maxAgeSec(policy, session);
    const age = `its last round is ${grouped(ageSec)} s old`;
    if (ageSec > limitSec) {
        yield defer("stale-feed", `The feed is stale: ${age}; the limit is ${grouped(limitSec)} s.`);
    }
    else if (ageSec > maxAgeSec(EXCHANGE_HOURS, session) && !poolConfirmsRound(facts)) {
        // A working feed is quiet only while the price is. A halted stock's is quiet regardless.
        const reason = `The feed may be halted: ${age}, and the pool's price does not confirm it.`;
        yield defer("stale-feed", reason);
    }
}
/** How much worse the pool's price is for the trader than the feed's. */
function againstPct(facts, order) {
    return (premiumPct(facts) ?? ZERO).times(order.side === "buy" ? 1 : -1);
}
function disagreement(facts) {
    return defer("bad-feed", `${bothPrices(facts)}: one of them is wrong.`);
}
function bothPrices({ round, pool }) {
    return `The feed answers $${round?.priceUsd} and the pool $${pool?.priceUsd}`;
}
// The guard's answers, as pure functions of the facts.
function identity(genuine) {
    const reason = genuine ? "The issuer's factory made this token." : COUNTERFEIT.reason;
    return { genuine, reasons: [reason] };
}
function marketState(facts, policy) {
    const { now, nodeLagSec, round, token } = facts;
    const session = policy.sessionAt(now);
    const { hazards } = explained([...findBadTiming(facts, policy)]);
    return {
        now,
        nodeLagSec,
        session,
        feedAgeSec: round ? Math.max(0, now - round.updatedAt) : null,
        maxFeedAgeSec: maxAgeSec(policy, session),
        stale: !round || isFromTheFuture(facts) || hazards.includes("stale-feed"),
        oraclePaused: !!token.oraclePaused,
        globalPaused: !!token.globalPaused,
    };
}
function fairValue(facts) {
    return {
        oraclePriceUsd: facts.round?.priceUsd.toNumber() ?? null,
        poolPriceUsd: facts.pool?.priceUsd.toNumber() ?? null,
        premiumPct: premiumPct(facts)?.toNumber() ?? null,
    };
}
/** Block what waiting will not mend, defer what it may, and allow the rest. */
function decide(facts, order, policy) {
    const findings = facts.token.genuine ? tradeFindings(facts, order, policy) : [COUNTERFEIT];
    findings.sort((a, b) => Number(b.verdict === "block") - Number(a.verdict === "block"));
    return {
        allow: !findings.length,
        verdict: findings[0]?.verdict ?? "allow",
        ...explained(findings),
        evidence: evidence(facts, order, policy),
    }; // A missing pool is a finding, so an allowed trade has one.
}
/** The feed prices one raw token, so the multiplier is in the answer already. */
function appraise(facts, balance, policy) {
    const fatal = facts.token.genuine ? findWrongRound(facts) : COUNTERFEIT;
    const findings = fatal ? [fatal] : [...findBadTiming(facts, policy), ...findValuationGap(facts)];
    // While the market is closed the pool may go anywhere, and says nothing against the round.
    const isRefuted = policy.sessionAt(facts.now) !== "closed" && differBy(facts, NO_VALUE_RATIO);
    const round = fatal || isRefuted ? undefined : facts.round;
    return {
        valueUsd: round?.priceUsd.times(balance).shift(-facts.token.decimals).toNumber() ?? null,
        reliable: !findings.length,
        ...explained(findings),
    };
}
function tradeFindings(facts, order, policy) {
    const transfers = findStoppedTransfers(facts.token);
    const timing = findBadTiming(facts, policy);
    const slippage = findSlippage(facts, order);
    const wrongRound = findWrongRound(facts);
    // A premium over a wrong price would send the reader after the wrong cause.
    if (wrongRound)
        return [...transfers, wrongRound, ...slippage, ...timing];
    const parts = [...findPremium(facts, order), ...slippage];
    const costs = parts.length ? parts : findWholeCost(facts, order);
    const doubts = [...findUnpricedUsdg(facts), ...findBargain(facts, order)];
    return [...transfers, ...costs, ...timing, ...doubts];
}
function explained(findings) {
    return {
        reasons: findings.map((finding) => finding.reason),
        hazards: [...new Set(findings.flatMap((finding) => finding.hazard ?? []))],
    };
}
function evidence(facts, order, policy) {
    const { token, round, pool, usdgRound } = facts;
    return {
        ...marketState(facts, policy),
        ...fairValue(facts),
        genuine: token.genuine,
        tokenPaused: !!token.paused,
        walletBlocked: !!token.walletBlocked,
        feed: round?.feed ?? null,
        pool: pool?.address ?? null,
        poolFee: pool?.fee ?? null,
        slippagePct: pool?.slippage?.times(100).toNumber() ?? null,
        costPct: costPct(facts, order.side)?.toNumber() ?? null,
        usdgPriceUsd: usdgRound?.priceUsd.toNumber() ?? null,
    };
}
const OPTION_KEYS = ["client", "registry", "session", "feeds", "wallet", "clock"];
const LIMIT_KEYS = ["maxPremiumPct", "maxSlippagePct", "maxCostPct"];
const TRADE_KEYS = ["token", "pool", "usdIn", "side", ...LIMIT_KEYS, "now"];
export function createGuard(options) {
    if (typeof options?.client?.request !== "function") {
        refuse("client", "a viem client, as in createGuard({ client })", options?.client);
    }
    checkKeys("createGuard", options, OPTION_KEYS);
    const { client } = options;
    const policy = checkedPolicy(options.session ?? "exchange");
    const sources = sourcesIn(options);
    const look = async () => new ChainReader(await Block.latest(client), sources);
    async function read(asked, order) {
        const token = checkedAddress("token", asked.token);
        const pool = asked.pool == null ? undefined : checkedAddress("pool", asked.pool);
        const claimed = asked.now == null ? undefined : checkedSeconds("now", asked.now);
        const reader = await look();
        const clock = await clockFor(reader, options.clock);
        const at = (now) => ({ now, nodeLagSec: now - reader.timestamp });
        const time = at(present(clock(), claimed));
        const [state, usdgRound, pools] = await Promise.all([
            reader.state(token),
            reader.usdgRound(),
            reader.pools(token, pool),
        ]);
        const round = state.genuine ? await reader.lastRound(token) : undefined;
        const facts = { ...time, token: state, round, usdgRound };
        const [multiplierChange, best] = await Promise.all([
            round && changeSince(reader, token, round.updatedAt, time.now),
            bestPool(reader, facts, token, pools, order),
        ]);
        // A slow node's facts have aged while they were read.
        return { ...facts, ...at(Math.max(time.now, clock())), multiplierChange, pool: best };
    }
    return {
        async checkIdentity(token) {
            const address = checkedAddress("token", token);
            return identity(await (await look()).isGenuine(address));
        },
        marketState: async (token, now) => marketState(await read({ token, now }), policy),
        fairValue: async (token, pool) => fairValue(await read({ token, pool })),
        async preTrade(trade) {
            checkKeys("preTrade", trade, TRADE_KEYS);
            const order = checkedOrder(trade);
            return decide(await read(trade, order), order, policy);
        },
        async positionValue(token, balance, now) {
            const units = checkedBalance(balance);
            return appraise(await read({ token, now }), units, policy);
        },
    };
}
function sourcesIn({ client, registry, feeds, wallet }) {
    const account = wallet ?? client.account?.address;
    const pairs = [...Object.entries(KNOWN_FEEDS), ...Object.entries(feeds ?? {})];
    return {
        registry: checkedAddress("registry", registry ?? STOCK_FACTORY),
        feeds: new Map(pairs.map(([token, feed]) => [
            checkedAddress("A token in feeds", token),
            checkedAddress("A feed in feeds", feed),
        ])),
        wallet: account === undefined ? undefined : checkedAddress("wallet", account),
    };
}
