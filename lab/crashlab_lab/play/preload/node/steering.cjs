// Sends connections to outside hosts through the proxy. Every client, TLS too, ends up in
// net.Socket's connect, and most of them ignore proxy variables.
"use strict";

const { writeSync } = require("node:fs");
const net = require("node:net");

const proxy = { host: "127.0.0.1", port: Number(process.env.CRASHLAB_PROXY_PORT), family: 4 };
const LOCAL = /^(localhost|0\.0\.0\.0|::1?|127(\.\d+){3})$/i;
const { connect } = net.Socket.prototype;

function readArguments(given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const options = typeof first === "object" ? first : { port: Number(first), host: second };
  return [options, given.flat().find((each) => typeof each === "function")];
}

net.Socket.prototype.connect = function (...given) {
  const [options, onConnect] = readArguments(given);
  const { host, port, path } = options ?? {};
  if (path || typeof host !== "string" || !host || LOCAL.test(host)) {
    return connect.apply(this, given);
  }
  const target = net.isIPv6(host) ? `[${host}]` : host;
  // Straight to the descriptor, so that it goes ahead of a TLS handshake and of queued writes.
  this.prependOnceListener("connect", () => {
    try {
      writeSync(this._handle.fd, `STEER ${target}:${port}\r\n\r\n`);
    } catch (error) {
      this.destroy(error);
    }
  });
  this._host = host;
  return connect.call(this, { ...options, ...proxy }, onConnect);
};
