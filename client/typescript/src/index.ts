// The client of statehive.
//
//   const hive = new Client();
//   await hive.create("traffic-light", "corner");
//   const { instance } = await hive.send("corner", "slowdown");
//   await hive.close();

export type * from "./api.js";
export { Client, type SendOptions, type WaitOptions } from "./client.js";
export type { Options } from "./connection.js";
export { StatehiveError, type Code } from "./error.js";
export type { Json, JsonObject } from "./schema.js";
export type { SubscribeOptions, Subscriber } from "./subscriber.js";
export type { Watch, WatchOptions } from "./watch.js";
export { NoRetry, type Handler, type Job, type WorkerOptions } from "./worker.js";
