// XState in process: node xstate.mjs FILE EVENT INSTANCES ROUNDS
// Like `statehive-bench events`, it finds each machine by its id and visits them in shuffled order.

// @ts-check
import { readFileSync } from "node:fs";
import { assign, createActor, createMachine } from "xstate";

const [path, type, instances, rounds] = process.argv.slice(2);
/**
 * Turns a transition's `if` and `do`, which read and count up `count`, into XState's functions.
 * @param {string} _key
 * @param {any} value
 */
function revive(_key, value) {
  if (value?.do !== "count += 1") return value;
  const test = new Function("count", `return ${value.if}`);
  return {
    target: value.target,
    guard: (/** @type {any} */ { context }) => test(context.count),
    actions: assign({ count: ({ context }) => context.count + 1 }),
  };
}
const machine = createMachine(JSON.parse(readFileSync(path, "utf8"), revive));
const ids = Array.from({ length: Number(instances) }, (_, number) => `machine-${number}`);
const actors = new Map(ids.map((id) => [id, createActor(machine).start()]));
for (let last = ids.length - 1; last > 0; last--) {
  const other = Math.floor(Math.random() * (last + 1));
  [ids[last], ids[other]] = [ids[other], ids[last]];
}

/** @param {number} count */
function sendRounds(count) {
  for (let round = 0; round < count; round++) {
    for (const id of ids) actors.get(id)?.send({ type });
  }
}

sendRounds(1); // Untimed, so that the JIT has done its work.
const started = performance.now();
sendRounds(Number(rounds) - 1);
const seconds = (performance.now() - started) / 1000;

/** @type {Record<string, number>} */
const states = {};
for (const actor of actors.values()) {
  const { value } = actor.getSnapshot();
  const leaves = typeof value === "string" ? [value] : Object.entries(value).map((path) => path.join("."));
  for (const state of leaves) states[state] = (states[state] ?? 0) + 1;
}
const eventsPerSecond = (ids.length * (Number(rounds) - 1)) / seconds;
console.log(JSON.stringify({ eventsPerSecond, states }));
