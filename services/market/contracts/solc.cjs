#!/usr/bin/env node
// npm's build of the compiler, behind the two options that forge passes to solc.
const { readFileSync } = require("node:fs");

if (process.argv.includes("--version")) {
  console.log(`Version: ${require("solc/package.json").version}`);
} else {
  const read = (path) => ({ contents: readFileSync(path, "utf8") });
  process.stdout.write(require("solc").compile(readFileSync(0, "utf8"), { import: read }));
}
