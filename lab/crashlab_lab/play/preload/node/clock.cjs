// Shows the bot the market's date and time. TLS asks the system, so certificates stay valid.
"use strict";

const RealDate = Date;
const realNow = Date.now;
const sent = new Set();

/** Makes `nowMs` the source of every date that the bot does not spell out. */
function showDate(nowMs) {
  globalThis.Date = new Proxy(RealDate, {
    construct: (_, given, kind) =>
      Reflect.construct(RealDate, given.length ? given : [nowMs()], kind === Date ? RealDate : kind),
    apply: () => new RealDate(nowMs()).toString(),
  });
  RealDate.now = nowMs;
  RealDate.prototype.constructor = Date;

  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const formatOf = Object.getOwnPropertyDescriptor(formats, "format").get;
  formats.formatToParts = function (date = nowMs()) {
    return formatToParts.call(this, date);
  };
  Object.defineProperty(formats, "format", {
    get() {
      return (date = nowMs()) => formatOf.call(this)(date);
    },
  });
}

/** The node mines each transaction at once, a block later, so the clock gains that block too. */
function shift(setting) {
  const [aheadMs, blockMs] = setting.split(",").map(Number);
  showDate(() => realNow() + aheadMs + sent.size * blockMs);
  Object.defineProperty(performance, "timeOrigin", { value: performance.timeOrigin + aheadMs });
}

module.exports = { showDate, shift, noteSent: (raw) => sent.add(raw) };
