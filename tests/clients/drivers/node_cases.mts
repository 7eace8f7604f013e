// The TypeScript package's own behaviour. test_packages.py runs this where the tarball is installed.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { afterEach, beforeEach, test } from "node:test";
import { Client, NoRetry, type JsonObject } from "statehive";
import { manualServer } from "statehive/testing";

const MACHINES = process.env.MACHINES!;
const VALUE = JSON.parse('{"a": [1, 2.5, null, true, "é😀", [], {}], "__proto__": {"": -1e300}}');

let hive: Client;
beforeEach(async () => {
  hive = await manualServer(readdirSync(MACHINES).map((file) => `${MACHINES}/${file}`));
});
afterEach(() => hive.close());

async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

test("values, times and enums are plain", async () => {
  assert.deepEqual(await hive.advance(1500), new Date(1500));
  const created = await hive.create("job", "j", { n: VALUE, result: undefined });
  assert.deepEqual(created, await hive.get("j"));
  assert.deepEqual(created.variables, { n: VALUE, result: null });
  assert.deepEqual([created.status, created.tags, created.tagDetails], ["running", [], {}]);
  const paused = await hive.apply({ instanceId: "j", control: { operation: "pause" } });
  assert.equal(paused.instance.status, "paused");
  const stats = await hive.call("GetStats", { definition: "job" });
  assert.equal(stats.definitions[0].byStatus.paused, 1);
  assert.equal(stats.commitDuration.counts.length, stats.commitDuration.boundsSeconds.length + 1);
});

test("a declined event is an outcome, and a failure is an error", async () => {
  const declined = await hive.send("c", "nonsense", {}, { createIfMissing: "counter" });
  assert.equal(declined.outcome, "unhandled");
  assert.equal((await hive.send("c", "add", {}, { requestId: "once" })).duplicate, false);
  assert.equal((await hive.send("c", "add", {}, { requestId: "once" })).duplicate, true);
  const late = hive.send("c", "add", {}, { expectedRevision: 99 });
  await assert.rejects(late, { code: "ABORTED", mayHaveApplied: false });
  await assert.rejects(hive.get("nobody"), { name: "StatehiveError", code: "NOT_FOUND" });
});

test("a subscription keeps what a loop has not finished", async () => {
  await assert.rejects(hive.subscribe("counts"), { code: "NOT_FOUND" });
  await (await hive.subscribe("counts", { definition: "counter" })).close();
  for (let n = 0; n < 4; n++) await hive.send("c", "add", {}, { createIfMissing: "counter" });
  for await (const { revision } of await hive.subscribe("counts", undefined, { maxChanges: 2 })) {
    if (revision === 4) break;
  }
  for (const left of ["3,4,5", ""]) {
    const rest = await collect(
      await hive.subscribe("counts", undefined, { stopWhenCaughtUp: true }),
    );
    assert.equal(rest.map(({ revision }) => revision).join(), left);
  }
  const history = await hive.call("ReadHistory", { instanceId: "c" });
  assert.equal(history.changes.at(-1)?.revision, 5);
});

test("closing a client ends its subscribers, and frees their share", async () => {
  const other = new Client(hive.address);
  const rest = collect(await other.subscribe("all", {}));
  await other.close();
  assert.deepEqual(await rest, []);
  assert.equal((await hive.call("ListSubscriptions", {})).subscriptions[0].members, 0);
});

test("a bad command fails alone", async () => {
  const endless: JsonObject = {};
  endless.self = endless;
  let deep: JsonObject = {};
  for (let level = 0; level < 27; level++) deep = { deep };
  const bad = [{ x: new Map() }, { x: 1n }, endless, deep, { x: "x".repeat(2e7) }, { x: "\ud83d" }];
  await hive.create("counter", "c");
  const sends = bad
    .flatMap((data) => [data, {}])
    .map((d) => hive.send("c", "add", d as JsonObject));
  const counts = (await Promise.allSettled(sends)).map((sent) =>
    sent.status === "fulfilled" ? sent.value.instance.variables.count : "-",
  );
  assert.equal(counts.join(""), "-1-2-3-4-5-6");
  // @ts-expect-error: The types find this too.
  await assert.rejects(hive.count({ definiton: "counter" }), /Filter has no "definiton"/);
});

test("lists read every page", async () => {
  await Promise.all(Array.from({ length: 1200 }, (_, n) => hive.create("counter", `c-${n}`)));
  assert.equal(new Set((await collect(hive.instances())).map(({ id }) => id)).size, 1200);
  const sent = await hive.broadcast({ idPrefix: "c-119" }, { event: { name: "add" } });
  assert.deepEqual(sent, { applied: 11, total: 11, notApplied: {} });
  assert.equal(await hive.count({ where: "count == 1" }), 11);
});

test("a watch starts with what is there, and can be taken up again", async () => {
  await hive.create("counter", "c");
  const changes = await hive.watch({ ids: ["c"] }, { withCurrent: true });
  await hive.send("c", "add");
  assert.equal(changes.current[0].revision, 1);
  assert.deepEqual((await changes.next()).value?.variables, { count: 1 });
  changes.close();
  assert.deepEqual(await collect(changes), []);
  await hive.send("c", "add");
  const later = await hive.watch({}, { resumeToken: changes.resumeToken, stopWhenCaughtUp: true });
  assert.equal((await collect(later)).map((change) => change.revision).join(), "3");
  const history = await collect(await hive.watch({}, { fromOldest: true, stopWhenCaughtUp: true }));
  assert.equal(history.map((change) => change.cause.kind).join(), "create,event,event");
});

test("waiting, and failing for good", async () => {
  await hive.put(process.env.PAYMENT!);
  void hive.work("Charge", ({ task }) => {
    throw new (task.attempt < 2 ? Error : NoRetry)(String(task.attempt));
  });
  const options = { state: "declined", timeout: 200, createIfMissing: "pay" };
  const sent = await hive.sendAndWait("p", "pay", {}, options);
  assert.deepEqual([sent.outcome, sent.reached], ["applied", false]);
  let waited;
  while (!(waited = await hive.wait("p", { timeout: 50 })).reached) await hive.advance(1000);
  assert.deepEqual(waited.instance.variables, { why: "2" });
});

test("sequence numbers and sorted lists", async () => {
  const send = (id: string, sequence: number) =>
    hive.send(id, "add", {}, { createIfMissing: "counter", source: "s", sequence });
  const sent = await Promise.all([send("a", 1), send("b", 1), send("b", 3), send("b", 2)]);
  assert.equal(sent[3].outcome, "stale");
  const sorted = await collect(hive.instances({}, { orderBy: "count", descending: true }));
  assert.equal(sorted.map(({ id }) => id).join(), "b,a");
});

test("a rollout goes by plain calls", async () => {
  const files = [{ path: "counter.yaml", text: "{id: counter, context: {count: 1}}" }];
  const put = await hive.call("PutDefinition", { files, canaryPercent: 0 });
  assert.deepEqual(put.definition.rollout, { stableVersion: 1, canaryVersion: 2, percent: 0 });
  const ended = await hive.call("FinishRollout", { name: "counter", verdict: "roll_back" });
  assert.equal(ended.definition.version, 1);
});

test("closing ends watches and workers", async () => {
  const working = hive.work("Square", ({ input }) => ({ square: Number(input.n) ** 2 }));
  const changes = await hive.watch({ state: "done" });
  await hive.create("job", "j");
  assert.deepEqual((await changes.next()).value?.variables, { result: { square: 9 } });
  const rest = collect(changes);
  await hive.close();
  assert.deepEqual(await Promise.all([working, rest]), [undefined, []]);
  await assert.rejects(hive.send("j", "abandon"), /the client is closed/);
});
