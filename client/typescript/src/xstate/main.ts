#!/usr/bin/env node
// The command statehive-xstate. docs/porting-xstate.md describes it.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { convertFile } from "./program.js";
import { lineOf } from "./source.js";

const USAGE = `Usage: statehive-xstate FILE [--out FOLDER] [--xstate 4|5] [--force]

Writes a definition for each XState machine in a TypeScript or JavaScript file, without running it.

  --out FOLDER   Where to write. Default: here
  --xstate 4|5   The version that the file is for. Default: that of the nearest package.json
  --force        Replace files that exist`;

function main(): number {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      out: { type: "string", default: "." },
      xstate: { type: "string" },
      force: { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) {
    console.log(USAGE);
    return 0;
  }
  if (positionals.length !== 1 || !/^[45]$/.test(values.xstate ?? "5")) throw new Error(USAGE);
  const [file] = positionals;
  const machines = convertFile(file, values.xstate ? (Number(values.xstate) as 4 | 5) : undefined);
  if (machines.length === 0) throw new Error(`${file}: there is no call of XState's createMachine`);
  for (const { fileName } of values.force ? [] : machines) {
    const target = path.join(values.out, fileName);
    if (existsSync(target)) throw new Error(`${target} exists; give --force to replace it`);
  }
  mkdirSync(values.out, { recursive: true });
  for (const { fileName, text, remarks } of machines) {
    const target = path.join(values.out, fileName);
    writeFileSync(target, text);
    for (const { node, message, blocks } of remarks.toSorted((a, b) => a.node.pos - b.node.pos)) {
      const place = `${path.relative(".", node.getSourceFile().fileName)}:${lineOf(node)}`;
      console.error(`${place}: ${blocks ? "untranslated" : "note"}: ${message}`);
    }
    console.log(target);
  }
  return machines.some(({ remarks }) => remarks.some(({ blocks }) => blocks)) ? 1 : 0;
}

try {
  process.exitCode = main();
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 2;
}
