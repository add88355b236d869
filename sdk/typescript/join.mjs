// Joins each entry's modules into one TypeScript file, which users can copy and tsc then compiles.
// A bundler would drop the types. With --check, this only says whether those files are current.
//
// The modules share one scope once joined, so they import by name, and tsc reports a name used twice.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";

const ENTRIES = { "index.ts": "src/index.ts", "guard.ts": "src/guard/index.ts" };
const OUT = new URL("dist/single/", import.meta.url);
const LINK = /^(import|export) (?:type )?(\*|{[^}]*}) from "(\..*)\.js";\n/gm;
const DECLARED = /^export (?=(?:async )?\w+\*? (\w+))/gm;

function read(url) {
  const text = readFileSync(url, "utf8");
  const links = Array.from(text.matchAll(LINK), ([, verb, names, path]) => ({
    isExport: verb === "export",
    names: names.match(/[\w*]+/g),
    href: new URL(`${path}.ts`, url).href,
  }));
  return {
    href: url.href,
    links,
    body: text
      .replace(LINK, "")
      .replace(/\n{3,}/g, "\n\n")
      .trim(),
  };
}

/** The modules that this one needs, each after those that it needs in turn. */
function* needs(module, seen = new Set()) {
  for (const { href } of module.links) {
    if (seen.has(href)) continue;
    const next = read(new URL(href));
    yield* needs(next, seen.add(href));
    yield next;
  }
}

function join(path) {
  const entry = read(new URL(path, import.meta.url));
  const bodies = Array.from(needs(entry), ({ href, body }) => {
    const links = entry.links.filter((link) => link.isExport && link.href === href);
    const offered = links.flatMap((link) => link.names);
    const isPublic = (name) => offered.includes(name) || offered.includes("*");
    return body.replace(DECLARED, (keyword, name) => (isPublic(name) ? keyword : ""));
  });
  const notice = `// Built from ${path} by \`make sdk\`. It needs no other file, so you can copy it.`;
  const [, heading, rest] = entry.body.match(/^(.*?\*\/)\s*(.*)$/s);
  return `${[notice, heading, ...bodies, rest].filter(Boolean).join("\n\n")}\n`;
}

mkdirSync(OUT, { recursive: true });
for (const [name, path] of Object.entries(ENTRIES)) {
  const file = new URL(name, OUT);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, join(path));
  } else if (readFileSync(file, "utf8") !== join(path)) {
    console.error(`dist/single/${name} is out of date. Run \`make sdk\`.`);
    process.exitCode = 1;
  }
}
