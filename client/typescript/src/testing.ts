// A server for your tests, with a store in memory and a clock that only `advance` moves.

import { spawn } from "node:child_process";
import { Client } from "./client.js";

const FLAGS = "--store memory --clock manual --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0";

/** Starts a server that has these definitions. Closing the client that it gives ends the server. */
export async function manualServer(
  definitions: string[] = [],
  program = "statehive-server",
): Promise<Client> {
  const variables = Object.entries(process.env).filter(([name]) => !name.startsWith("STATEHIVE_"));
  const server = spawn(program, FLAGS.split(" "), {
    env: Object.fromEntries(variables),
    stdio: ["ignore", "ignore", "pipe"],
  });
  const kill = (): void => {
    server.kill("SIGKILL");
    process.off("exit", kill);
  };
  process.on("exit", kill);
  const address = await new Promise<string>((resolve, reject) => {
    let log = "";
    server.on("error", reject);
    server.on("close", () => reject(new Error(`${program} did not start: ${log}`)));
    server.stderr.on("data", (text) => {
      const serving = /serving gRPC on (\S+)\s/.exec((log += text));
      if (serving) resolve(serving[1]);
    });
  });
  const client = new (class extends Client {
    override async close(): Promise<void> {
      await super.close().finally(kill);
    }
  })(address, { token: "", ca: "", clientCert: "", clientKey: "" });
  try {
    for (const definition of definitions) await client.put(definition);
  } catch (error) {
    await client.close();
    throw error;
  }
  return client;
}
