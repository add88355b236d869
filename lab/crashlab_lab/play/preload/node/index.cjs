// Node requires this at its start, and it installs the parts of the preload that are switched on.
"use strict";

if (process.env.CRASHLAB_PROXY_PORT) require("./steering.cjs");
if (process.env.CRASHLAB_CLOCK) require("./clock.cjs").shift(process.env.CRASHLAB_CLOCK);
if (process.env.CRASHLAB_SKIPPING) require("./skipping.cjs");
if (process.env.CRASHLAB_NOTE_SENDS) require("./sends.cjs");
