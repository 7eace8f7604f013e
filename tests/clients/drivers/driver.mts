// What test_client_faults.py asks of a client, with the TypeScript package. It gives the rules.

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StatehiveError, type Job, type JsonObject } from "statehive";

const [mode, name] = process.argv.slice(2);
const isStopped = (): boolean => existsSync(process.env.STOP_FILE!);

async function send(hive: Client): Promise<void> {
  for (let sent = 10; ; sent += 10) {
    const sends = [];
    for (let n = sent - 9; n <= sent; n++) {
      for (let counter = 0; counter < 10; counter++) {
        sends.push(hive.send(`${name}-${counter}`, "next", { n }, { createIfMissing: "ordered" }));
      }
    }
    await Promise.all(sends);
    await hive.get(`${name}-0`);
    console.log(`sent ${sent}`);
    if (isStopped()) return;
    await sleep(20);
  }
}

async function watch(hive: Client): Promise<void> {
  const changes = await hive.watch({ idPrefix: name });
  console.log("watching");
  for await (const change of changes) console.log(`${change.instanceId} ${change.revision}`);
}

async function subscribe(hive: Client): Promise<void> {
  const changes = await hive.subscribe(name, { idPrefix: name }, { lease: 1000 });
  console.log("subscribed");
  for await (const { instanceId, revision, deliveryId, cause } of changes) {
    console.log(`${instanceId} ${revision} ${deliveryId}`);
    while (cause.name === process.env.HANG_AT) await sleep(1000);
  }
}

async function chore({ instanceId, input: { how, n }, signal }: Job): Promise<JsonObject> {
  console.log("started", instanceId);
  while (how === "wait" && !isStopped()) {
    if (signal.aborted) {
      console.log("cancelled", instanceId);
      return {};
    }
    await sleep(10);
  }
  if (how === "fail") throw new Error("it broke");
  return { square: how === "flood" ? "x".repeat(2_000_000) : Number(n) ** 2 };
}

try {
  const hive = new Client(undefined, { timeout: Number(process.env.TIMEOUT_SECONDS ?? 30) * 1000 });
  if (mode === "work") await hive.work("Chore", chore, { concurrency: 4, lease: 600 });
  else await { send, watch, subscribe }[mode]!(hive);
} catch (error) {
  if (!(error instanceof StatehiveError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exit(1);
}
