// Takes random walks through a machine in XState and through its converted definition, side by side.
//
//   xstate_walk.mjs MODULES VERSION SOURCE_FILE DEFINITION_FILE…
//
// It runs the source, so it has no types for what that makes. The definitions are in the order of
// the calls of createMachine. It prints how many steps agreed, and fails at the first that does not.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { setImmediate as settle } from "node:timers/promises";
import vm from "node:vm";
import { StatehiveError, type Client, type Instance } from "statehive";
import { manualServer } from "statehive/testing";

const [modules, version, sourceFile, ...definitions] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const [ts, xstate, yaml] = ["typescript", `xstate${version}`, "yaml"].map((name) => load(name));
const [WALKS, STEPS] = [Number(process.env.WALKS ?? 20), 40];

let seed = 1;
function pick<T>(items: T[]): T {
  seed = (seed * 48271) % 2147483647;
  return items[seed % items.length];
}

class Clock {
  now = 0;
  #timers = new Map<number, { due: number; run: () => void }>();
  #count = 0;
  setTimeout = (run: () => void, delay: number): number => {
    this.#timers.set(++this.#count, { due: this.now + Number(delay), run });
    return this.#count;
  };
  clearTimeout = (id: number): void => void this.#timers.delete(id);
  timeToNext(): number {
    return Math.min(...[...this.#timers.values()].map(({ due }) => due - this.now));
  }
  advance(duration: number): void {
    const end = this.now + duration;
    for (let fired = 0; this.now + this.timeToNext() <= end; fired++) {
      assert(fired < 10_000, "the timers never end");
      this.now += this.timeToNext();
      const [id, { run }] = [...this.#timers].find(([, { due }]) => due <= this.now)!;
      this.#timers.delete(id);
      run();
    }
    this.now = end;
  }
}

let clock = new Clock();
let isWalking = false;
let hasFailed = false; // Version 4 only logs an error that follows a promise, or lets it escape.
// The invoked actors that are running, oldest first. The walk ends them.
let pending: { owner?: object; resolve(value: unknown): void; reject(error: unknown): void }[] = [];
const machines: { machine: any; isMain: boolean }[] = [];

const isMachine = (actor: any): boolean =>
  actor !== outside &&
  Boolean(
    /^\(\) => [\w.]+$/.test(typeof actor === "function" ? String(actor) : "")
      ? isMachine(actor())
      : actor?.states,
  );
const list = (items: any): any[] => [items ?? []].flat();
const mapValues = (object: any, change: (value: any) => any): any =>
  Object.fromEntries(Object.entries(object ?? {}).map(([key, value]) => [key, change(value)]));

// An action that reaches outside the machine may fail here, since there is nothing outside.
function harmless(action: any): any {
  if (Array.isArray(action)) return action.map(harmless);
  if (typeof action !== "function" || action.resolve) return action;
  return (...args: unknown[]) => void (async () => action(...args))().catch(() => {});
}

function actorOf(owner: object): unknown {
  // A machine that is made during a walk is spawned, and so is another instance.
  const isOfTheWalk = !isWalking;
  const start = ({ signal }: { signal?: AbortSignal }): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const entry = { owner, resolve, reject };
      if (isOfTheWalk) pending.push(entry);
      signal?.addEventListener("abort", () => (pending = pending.filter((one) => one !== entry)));
    });
  return version === "4" ? () => start({}) : xstate.fromPromise(start);
}

// A copy of a state's configuration, in which the walk controls every actor that is no machine.
function tamed(state: any, actors: any): any {
  const withActions = (one: any): any =>
    Array.isArray(one)
      ? one.map(withActions)
      : one?.actions
        ? { ...one, actions: harmless(one.actions) }
        : one;
  const copy = {
    ...state,
    entry: harmless(state.entry ?? state.onEntry),
    exit: harmless(state.exit),
  };
  for (const key of ["on", "after"]) if (state[key]) copy[key] = mapValues(state[key], withActions);
  for (const key of ["always", "onDone"]) if (state[key]) copy[key] = withActions(state[key]);
  if (state.states) copy.states = mapValues(state.states, (child) => tamed(child, actors));
  copy.invoke = list(state.invoke).map((invoke) => ({
    ...invoke,
    src: isMachine(actors?.[invoke.src] ?? invoke.src) ? invoke.src : actorOf(copy),
    onDone: withActions(invoke.onDone),
    onError: withActions(invoke.onError),
  }));
  if (version === "4" && state.invoke) {
    copy.exit = [
      ...list(copy.exit),
      () => (pending = pending.filter(({ owner }) => owner !== copy)),
    ];
  }
  return copy;
}

function libraryFor(isMain: boolean): any {
  const createMachine = (config: any, options: any = {}): any => {
    const given = { ...options, actions: mapValues(options.actions, harmless) };
    // A service would win over the walk's own for an invoke whose id is its name.
    const services = Object.entries(options.services ?? {}).filter(([, one]) => isMachine(one));
    if (version === "4") given.services = Object.fromEntries(services);
    const machine = xstate.createMachine(tamed(config, options.actors ?? options.services), given);
    const entry = { machine, isMain };
    machines.push(entry);
    const provide = version === "4" ? "withConfig" : "provide";
    const original = machine[provide].bind(machine);
    machine[provide] = (more: any) =>
      (entry.machine = original({ ...more, actions: mapValues(more.actions, harmless) }));
    return machine;
  };
  // The file's own actors are never started.
  const idle = (): unknown => outside;
  const setup = (options: any): any => ({
    ...xstate.setup(options),
    createMachine: (config: any) => createMachine(config, options),
  });
  const createModel = (...args: unknown[]): any => ({
    ...load("xstate4/lib/model").createModel(...args),
    createMachine: (config: any, options: any) =>
      createMachine({ context: args[0], ...config }, options),
  });
  const { actions } = xstate;
  const ours = { createMachine, Machine: createMachine, setup, createModel };
  return {
    ...actions,
    ...xstate,
    ...ours,
    createActor: idle,
    interpret: idle,
    toPromise: idle,
    waitFor: idle,
  };
}

// Stands for every package and global that the file expects.
const outside: any = new Proxy(function () {}, {
  get: (_, key) => (key === "then" ? undefined : key === Symbol.toPrimitive ? () => "" : outside),
  apply: () => outside,
  construct: () => outside,
});

class VirtualDate extends Date {
  constructor(...args: [number]) {
    super(...((args.length > 0 ? args : [clock.now]) as [number]));
  }
  static override now(): number {
    return clock.now;
  }
}

const loaded = new Map<string, object>();
function run(file: string): object {
  if (loaded.has(file)) return loaded.get(file)!;
  const exports = {};
  loaded.set(file, exports);
  const require = (name: string): unknown => {
    if (/^xstate(\/|$)/.test(name)) return libraryFor(file === sourceFile);
    const found = ts.resolveModuleName(
      name,
      file,
      { allowJs: true, jsx: 2 },
      ts.sys,
    ).resolvedModule;
    return found && name.startsWith(".") ? run(found.resolvedFileName) : outside;
  };
  const compilerOptions = { module: "commonjs", target: "es2022", jsx: "react" };
  const { outputText } = ts.transpileModule(
    readFileSync(file, "utf8").replaceAll("import.meta", "process"),
    {
      compilerOptions,
      fileName: file,
    },
  );
  const names =
    "console process window document localStorage navigator setTimeout setInterval React";
  const globals = Object.fromEntries(names.split(" ").map((name) => [name, outside]));
  const context = { ...globals, exports, require, Date: VirtualDate, structuredClone };
  vm.runInNewContext(`(async () => {${outputText}\n})().catch(() => {})`, context);
  return exports;
}

// Runs the file afresh, since a walk may have changed its objects. This also calls the exported
// functions that make machines, with the members of `input` as their parameters.
async function machinesOfSource(input: any = {}): Promise<any[]> {
  isWalking = false;
  loaded.clear();
  machines.length = 0;
  const exports = run(sourceFile);
  await settle();
  for (const make of Object.values(exports)) {
    if (typeof make !== "function" || !/Machine\)?\(/.test(String(make))) continue;
    const [first] = ts.createSourceFile("", `(${make})`, ts.ScriptTarget.Latest).statements;
    const names = first.expression.expression.parameters.map(({ name }: any) => name.escapedText);
    make(...names.map((name?: string) => structuredClone(name ? input[name] : input)));
  }
  return machines.filter(({ isMain }) => isMain).map(({ machine }) => machine);
}

// Random data with the members that the definition reads below `prefix`.
function dataFor(text: string, prefix: string): any {
  const literals = [...text.matchAll(/[=!]==? \\?["']([\w -]+)/g)].map((match) => match[1]);
  const below = text.split(prefix).slice(1);
  const names = new Set(
    below.map((rest) => /^\)?\??\.(\w+)/.exec(rest)?.[1]).filter(Boolean) as string[],
  );
  const isList = ["map", "filter", "length", "concat", "slice"].some((name) => names.has(name));
  if (isList) return pick([[], [{ id: 1 }], [{ id: 2 }, { id: 3 }]]);
  if (["trim", "toLowerCase", "split"].some((name) => names.has(name))) return pick(["", " A b "]);
  if (below.some((rest) => rest.startsWith("]"))) return pick([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  if (names.size === 0) return pick([0, 1, 2, 3, 8, 50, true, false, "a", "7", [1], ...literals]);
  return Object.fromEntries([...names].map((name) => [name, dataFor(text, `${prefix}.${name}`)]));
}

function leaves(value: any): string[] {
  if (typeof value === "string") return [value];
  return Object.entries(value).flatMap(([key, inner]) => {
    const below = leaves(inner);
    return below.length > 0 ? below.map((leaf) => `${key}.${leaf}`) : [key];
  });
}

// As a definition stores it. A reference to an actor is an id below the instance's, and may be random.
function stored(value: unknown, instance: string): unknown {
  const text = JSON.stringify(value ?? null, function (this: any, key, item) {
    const original = this[key];
    if (original instanceof Date) return original.getTime();
    if (original?.getSnapshot) return "an actor";
    return typeof item === "string" && item.startsWith(`${instance}/`) ? "an actor" : item;
  });
  return JSON.parse(text ?? "null");
}

function compare(snapshot: any, instance: Instance, story: string[]): void {
  const isDone = snapshot.done || snapshot.status === "done";
  const context = Object.entries(snapshot.context ?? {});
  const theirs = {
    states: leaves(snapshot.value).sort(),
    status: isDone ? "succeeded" : "running",
    variables: context.map(([key, value]) => [key, stored(value, instance.id)]),
    tasks: isDone ? 0 : pending.length,
  };
  const ours = {
    states: instance.states.map((state) => state.replaceAll("\\.", ".")).sort(),
    status: instance.status,
    variables: context.map(([key]) => [
      key,
      stored(instance.variables[key] ?? instance.variables[`${key}_`], instance.id),
    ]),
    tasks: instance.tasks.length,
  };
  try {
    assert.deepEqual(ours, theirs);
  } catch (error) {
    console.error(story.join("\n"));
    throw error;
  }
}

// Returns the number of steps. A walk ends where XState fails, or where a value is no JSON.
async function walk(hive: Client, index: number, file: string, id: string): Promise<number> {
  const text = readFileSync(file, "utf8");
  const definition = await hive.put([file, ...definitions.filter((other) => other !== file)]);
  const input =
    "input" in (yaml.parse(text).context ?? {})
      ? dataFor(text.replace(/\W(?=input\b)/g, " "), " input")
      : undefined;
  const story = [`${file}: create with ${JSON.stringify(input)}`];
  [clock, pending] = [Object.assign(new Clock(), { now: Number(await hive.advance(0)) }), []];
  const machine = (await machinesOfSource(input))[index];
  [isWalking, hasFailed] = [true, false];
  const options = { id, clock, input, logger: () => {} };
  const actor =
    version === "4" ? xstate.interpret(machine, options) : xstate.createActor(machine, options);
  actor.subscribe({ next() {}, error() {} });
  const act = async (theirs: () => void, ours: () => Promise<unknown>): Promise<boolean> => {
    try {
      theirs();
      await settle();
      clock.advance(0);
    } catch {
      return false;
    }
    const { status, context } = actor.getSnapshot();
    if (status === "error" || hasFailed) return false;
    try {
      await ours();
      await hive.advance(0);
    } catch (error) {
      if (error instanceof StatehiveError && /NaN/.test(error.message)) return false;
      console.error(story.join("\n"), context);
      throw error;
    }
    const instance = await hive.get(id);
    if (/NaN/.test(instance.statusReason)) return false;
    compare(actor.getSnapshot(), instance, story);
    return instance.status === "running";
  };
  let goesOn = await act(
    () => actor.start(),
    () => hive.create(definition.name, id, input === undefined ? {} : { input }),
  );
  const events = definition.events.filter(
    (name) => machine.events.includes(name) && !/^xstate\./.test(name),
  );
  while (goesOn && story.length <= STEPS) {
    const { allowedEvents, tasks } = await hive.get(id);
    const allowed = allowedEvents.filter((name) => events.includes(name));
    const waits = clock.timeToNext() < Infinity;
    const kind = pick([
      ...(waits ? ["wait"] : []),
      ...(tasks.length ? ["end", "end"] : []),
      "send",
      "send",
    ]);
    const data = dataFor(text, "event.data");
    if (kind === "wait") {
      const duration = Math.ceil(pick([0.5, 1, 1, 2]) * clock.timeToNext());
      story.push(`advance ${duration}`);
      goesOn = await act(
        () => clock.advance(duration),
        () => hive.advance(duration),
      );
    } else if (kind === "end") {
      const index = pick([...tasks.keys()]);
      const task = tasks.toSorted((a, b) => a.id - b.id)[index];
      const failed = pick([false, false, false, true]);
      story.push(`complete ${task.name} ${failed ? "failure" : "success"} ${JSON.stringify(data)}`);
      const [{ resolve, reject }] = pending.splice(index, 1);
      const completeTask = { taskId: task.id, failed, output: { "": data } };
      goesOn = await act(
        () => (failed ? reject : resolve)(structuredClone(data)),
        () => hive.apply({ instanceId: id, completeTask }),
      );
    } else {
      const type = pick([...allowed, ...allowed, pick([...events, "other"])]).replace("*", "any");
      const { type: _, ...fields } =
        typeof data === "object" && !Array.isArray(data) ? data : { type };
      story.push(`send ${type} ${JSON.stringify(fields)}`);
      goesOn = await act(
        () => actor.send({ ...structuredClone(fields), type }),
        () => hive.send(id, type, fields),
      );
    }
  }
  await hive.apply({ instanceId: id, control: { operation: "delete" } }).catch(() => {});
  return story.length;
}

console.warn = () => {};
const report = console.error;
console.error = (...words) =>
  /^Missing onError/.test(words[0]) ? void (hasFailed = true) : report(...words);
process.on("unhandledRejection", () => (hasFailed = true));
const hive = await manualServer();
let steps = 0;
try {
  for (const file of definitions)
    await hive.put([file, ...definitions.filter((other) => other !== file)]);
  const own = await machinesOfSource();
  assert(own.length > 0, "running the file made no machine");
  for (const [index, machine] of own.entries()) {
    const file =
      definitions.find((one) => path.parse(one).name === machine.id) ?? definitions[index];
    for (let n = 0; n < WALKS; n++) steps += await walk(hive, index, file, `walk-${index}-${n}`);
  }
  console.log(steps);
} catch (error) {
  console.error(error);
  process.exitCode = 1;
}
await hive.close();
