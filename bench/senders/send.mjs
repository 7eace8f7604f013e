// Sends events from many tasks: send.mjs stubs|package ADDRESS IN_FLIGHT INSTANCES SECONDS.

import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Client } from "../../client/typescript/dist/index.js";

const [way, address] = process.argv.slice(2);
const [inFlight, instances, seconds] = process.argv.slice(4).map(Number);

const load = createRequire(new URL("../../client/typescript/", import.meta.url));
const grpc = load("@grpc/grpc-js");
const proto = fileURLToPath(new URL("../../proto/statehive/v1/statehive.proto", import.meta.url));
const api = grpc.loadPackageDefinition(load("@grpc/proto-loader").loadSync(proto));
const stub = new api.statehive.v1.StateHiveService(address, grpc.credentials.createInsecure());
const sendEvent = promisify(stub.SendEvent.bind(stub));
const hive = new Client(address);

let sent = 0;
const start = performance.now();
async function keepSending() {
  while (performance.now() < start + seconds * 1000) {
    const instanceId = `flat-${(++sent % instances) + 1}`;
    await (way === "package" ? hive.send(instanceId, "next") : sendEvent({ instanceId, event: "next" }));
  }
}
await Promise.all(Array.from({ length: inFlight }, keepSending));
console.log(JSON.stringify({ eventsPerSecond: (sent * 1000) / (performance.now() - start) }));
await hive.close();
