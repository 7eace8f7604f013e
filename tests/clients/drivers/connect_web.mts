// Calls the HTTP side with Connect's own web client, in JSON and in binary.
//
//   connect_web.mjs MODULES DESCRIPTOR_SET URL

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [modules, descriptors, baseUrl] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const { createFileRegistry, fromBinary } = load("@bufbuild/protobuf");
const { FileDescriptorSetSchema } = load("@bufbuild/protobuf/wkt");
const { Code, createClient } = load("@connectrpc/connect");
const { createConnectTransport } = load("@connectrpc/connect-web");

const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, readFileSync(descriptors)));
const service = registry.getService("statehive.v1.StateHiveService");

for (const useBinaryFormat of [false, true]) {
  const hive = createClient(service, createConnectTransport({ baseUrl, useBinaryFormat }));
  const instanceId = `binary-${useBinaryFormat}`;
  const stop = new AbortController();
  const watch = hive.watchInstances({}, { signal: stop.signal })[Symbol.asyncIterator]();
  await watch.next();
  const createIfMissing = { definition: "counter" };
  const { instance } = await hive.sendEvent({ instanceId, event: "add", createIfMissing });
  assert.deepEqual([instance.revision, instance.variables], [2n, { count: 1, note: "" }]);
  assert.equal((await watch.next()).value.changes[0].instanceId, instanceId);
  stop.abort();
  await assert.rejects(hive.getInstance({ instanceId: "nobody" }), { code: Code.NotFound });
  const wrong = hive.watchInstances({ filter: { where: "(" } })[Symbol.asyncIterator]();
  await assert.rejects(wrong.next(), { code: Code.InvalidArgument });
  let responses = 0;
  for await (const _ of hive.watchInstances({ stopWhenCaughtUp: true })) responses++;
  assert(responses > 0);
}
