// What a bot has under way. While there is any, its time is not skipped.
"use strict";

const { createHook } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const net = require("node:net");
const zlib = require("node:zlib");

// Where no protocol says that an answer will come, it is waited for this long, in real time.
const PATIENCE_MS = 5_000;
const PATIENCE_AT_START_MS = 25_000;
const WORK_OF_THE_LOOP = /Req|ConnectWrap|WriteWrap|Immediate/;
const realMs = performance.now.bind(performance);

/** From each piece of work to the question whether it goes on. */
const requests = new Map();
const chores = new Map();

function anyOf(work) {
  for (const [each, goesOn] of work) if (!goesOn()) work.delete(each);
  return work.size > 0;
}

function patiently(goesOn) {
  const untilMs = realMs() + PATIENCE_MS;
  return () => goesOn() && realMs() < untilMs;
}

function watchHttp(began) {
  subscribe("undici:request:create", ({ request }) => {
    const goesOn = () => !request.completed && !request.aborted;
    if (!request.upgrade) began(request, goesOn);
  });
  subscribe("http.client.request.start", ({ request }) =>
    began(request, () => !request.destroyed && !request.res?.complete && !request.res?.upgrade),
  );
}

/** A client that has spoken last, to a database or on a WebSocket, expects an answer. */
function watchSockets(began, onData) {
  const { connect, push, _write, _writev } = net.Socket.prototype;
  const clients = new WeakSet();

  function expectAnswer(socket) {
    if (!clients.has(socket)) return;
    const { bytesRead } = socket;
    const untilMs = realMs() + PATIENCE_MS;
    began(socket, () => {
      const unanswered = !socket.destroyed && socket.bytesRead === bytesRead;
      if (unanswered && realMs() > untilMs) clients.delete(socket); // Its peer only listens.
      return unanswered && clients.has(socket);
    });
  }

  net.Socket.prototype.connect = function (...given) {
    clients.add(this);
    if (this.encrypted) began(Symbol("handshake"), () => !this.destroyed && !this._secureEstablished);
    return connect.apply(this, given);
  };
  net.Socket.prototype.push = function (...given) {
    if (clients.has(this)) onData();
    return push.apply(this, given);
  };
  net.Socket.prototype._write = function (...given) {
    expectAnswer(this);
    return _write.apply(this, given);
  };
  net.Socket.prototype._writev = function (...given) {
    expectAnswer(this);
    return _writev.apply(this, given);
  };
}

/** Hashes, keys and decompression are worked out on other threads, which the loop does not list. */
function watchThreadPool() {
  const jobs = new Set();
  createHook({
    init(id, type, _trigger, job) {
      if (!type.endsWith("REQUEST")) return;
      jobs.add(id);
      chores.set(job, () => {
        if (!job.ondone) jobs.delete(id); // With no callback, it was done on the spot.
        return jobs.has(id);
      });
    },
    before: (id) => jobs.delete(id),
  }).enable();

  const streams = Object.getPrototypeOf(Object.getPrototypeOf(zlib.Gunzip.prototype));
  const { _transform } = streams;
  streams._transform = function (chunk, encoding, done) {
    chores.set(this, patiently(() => !this.destroyed));
    _transform.call(this, chunk, encoding, (...given) => {
      chores.delete(this);
      done(...given);
    });
  };
}

/** `onRequest` is called whenever the bot asks something of another process. */
function watch({ onRequest, onData }) {
  let isStarting = true;
  function began(request, goesOn) {
    requests.set(request, goesOn);
    isStarting &&= !request.method;
    onRequest();
  }
  watchHttp(began);
  watchSockets(began, onData);
  watchThreadPool();

  // A worker is at work at first, as one that compiles TypeScript is. One that stays is a fixture.
  let workerSinceMs;
  function hasWorker(resources) {
    workerSinceMs = resources.includes("MessagePort") ? (workerSinceMs ?? realMs()) : undefined;
    return realMs() - workerSinceMs < (isStarting ? PATIENCE_AT_START_MS : PATIENCE_MS);
  }

  return {
    hasRequests: () => anyOf(requests),
    hasChildren: () => process.getActiveResourcesInfo().includes("ProcessWrap"),
    listens: () => process.getActiveResourcesInfo().some((each) => /^(TCP|Process)/.test(each)),
    isPending() {
      if (anyOf(requests) || anyOf(chores)) return true;
      const resources = process.getActiveResourcesInfo();
      return hasWorker(resources) || resources.some((each) => WORK_OF_THE_LOOP.test(each));
    },
  };
}

module.exports = { watch };
