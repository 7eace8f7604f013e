// Creates an order, pays for it, and follows it to its end, printing its label on the way.
// README.md says how to run it.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const { STATEHIVE_SERVER, STATEHIVE_TOKEN, STATEHIVE_CA, STATEHIVE_PLAINTEXT } = process.env;
const server = STATEHIVE_SERVER ?? "127.0.0.1:50051";
const loopback = String.raw`(localhost|127(\.\d+){3}|\[::1\]):\d+`;
const isLocal = new RegExp(`^(unix:.*|(ipv[46]:)?${loopback}(,${loopback})*)$`).test(server);
if (STATEHIVE_TOKEN && !STATEHIVE_CA && !isLocal && STATEHIVE_PLAINTEXT !== "true") {
  console.error("the token would travel unencrypted; set STATEHIVE_CA or STATEHIVE_PLAINTEXT=true");
  process.exit(1);
}

const api = protoLoader.loadSync("statehive/v1/statehive.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  defaults: true,
  enums: String,
  longs: String, // Revisions and task ids can be too large for a number.
});
const hive = new (grpc.loadPackageDefinition(api).statehive.v1.StateHiveService)(
  server,
  STATEHIVE_CA
    ? grpc.credentials.createSsl(readFileSync(STATEHIVE_CA))
    : grpc.credentials.createInsecure(),
  {
    // grpc-js checks no health, but with this each retry goes to the next node.
    "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
    "grpc.keepalive_time_ms": 2000,
    "grpc.keepalive_timeout_ms": 4000,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.enable_http_proxy": Number(!isLocal && !server.includes(",")),
  },
);
const headers = new grpc.Metadata();
if (STATEHIVE_TOKEN) headers.set("authorization", `Bearer ${STATEHIVE_TOKEN}`);

function call(method, request) {
  return promisify(hive[method]).call(hive, request, headers, { deadline: Date.now() + 10_000 });
}

async function place(order) {
  // A google.protobuf.Struct names the type of each value.
  const variables = { fields: { address: { stringValue: "12 Bee Lane" } } };
  await call("CreateInstance", { instanceId: order, create: { definition: "order", variables } });
  // An event that the machine declines is not an error, so look at the outcome.
  const sent = await call("SendEvent", { instanceId: order, event: "pay" });
  if (sent.outcome !== "OUTCOME_APPLIED") throw new Error(sent.message);
}

async function printLabel(order, task) {
  const text = { stringValue: `To: ${task.input.fields.address.stringValue}` };
  const completeTask = { taskId: task.id, output: { fields: { text } } };
  const commands = [{ instanceId: order, completeTask }];
  const [result] = (await call("ApplyCommands", { commands })).results;
  if (result.outcome !== "OUTCOME_APPLIED") {
    console.error(`the label was not taken: ${result.message}`);
  }
}

async function follow(order) {
  let start = { withCurrent: true };
  for (;;) {
    const watch = hive.WatchInstances({ filter: { ids: [order] }, ...start }, headers);
    try {
      for await (const response of watch) {
        for (const step of [...response.current, ...response.changes]) {
          console.log(`${order} is ${step.states.join(", ")}`);
          for (const task of step.tasks ?? step.startedTasks) await printLabel(order, task);
          if (step.status === "RUN_STATUS_SUCCEEDED") return;
        }
        // Only once the response is handled.
        if (response.resumeToken) start = { resumeToken: response.resumeToken };
      }
    } catch (error) {
      if (error.code === grpc.status.OUT_OF_RANGE) {
        start = { withCurrent: true }; // That part of the history is gone, so start over.
      } else if (error.code !== grpc.status.UNAVAILABLE) {
        throw error;
      }
      console.error(`reconnecting: ${error.details}`);
      await sleep(500);
    } finally {
      watch.on("error", () => {}).cancel(); // Leaving the loop does not end the call.
    }
  }
}

try {
  if (process.argv.length !== 3) throw new Error("usage: client.mjs ORDER_ID");
  await place(process.argv[2]);
  await follow(process.argv[2]);
} catch (error) {
  console.error(error.details ? `${grpc.status[error.code]}: ${error.details}` : error.message);
  process.exitCode = 1;
}
