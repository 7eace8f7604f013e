// The methods that users call.

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import type * as api from "./api.js";
import { Backoff, Connection, type Options } from "./connection.js";
import { reportFilterErrors } from "./error.js";
import { Pipeline } from "./pipeline.js";
import type { JsonObject } from "./schema.js";
import { Subscriber, type SubscribeOptions } from "./subscriber.js";
import { Watch, type WatchOptions } from "./watch.js";
import { Worker, type Handler, type WorkerOptions } from "./worker.js";

export interface SendOptions
  extends
    Pick<api.Command, "requestId" | "expectedRevision">,
    Pick<api.Event, "source" | "sequence"> {
  /** If there is no such instance, first create it: from the definition of this name, or so. */
  createIfMissing?: string | api.Create;
}

/** With neither `state` nor `where`, it waits for the instance's end. The default timeout is 30 s. */
export type WaitOptions = api.Until;

// An event's name and data, for each of the events that `statehive types` lists.
type EventArguments<Events, Options> = {
  [Name in keyof Events & string]: {} extends Events[Name]
    ? [name: Name, data?: Events[Name], options?: Options]
    : [name: Name, data: Events[Name], options?: Options];
}[keyof Events & string];
type AnyEvents = Record<string, JsonObject>;

const WAIT_MILLISECONDS = 30_000;

function asCreate(create: SendOptions["createIfMissing"]): api.Create | undefined {
  return typeof create === "string" ? { definition: create } : create;
}

function readFiles(paths: string[]): Promise<api.SourceFile[]> {
  return Promise.all(paths.map(async (path) => ({ path, data: await readFile(path) })));
}

/** Retries through outages, and applies each command once. */
export class Client {
  readonly #connection: Connection;
  readonly #pipeline: Pipeline;
  readonly #subscribers = new Set<Subscriber>();

  constructor(
    readonly address = process.env.STATEHIVE_SERVER || "127.0.0.1:50051",
    options: Options = {},
  ) {
    this.#connection = new Connection(address, options);
    this.#pipeline = new Pipeline(this.#connection);
  }

  /** Waits for the commands that are under way, and ends all loops and workers. */
  async close(): Promise<void> {
    await Promise.all([...this.#subscribers].map((subscriber) => subscriber.close()));
    await this.#pipeline.close();
    this.#connection.close();
  }

  /** Stores a definition: its main file, and then any that it includes. */
  async put(files: string | string[], withFiles: string[] = []): Promise<api.Definition> {
    const request = {
      files: await readFiles([files].flat()),
      withFiles: await readFiles(withFiles),
    };
    return (await this.call("PutDefinition", request)).definition;
  }

  async create(definition: string, instanceId: string, variables?: JsonObject) {
    return (await this.apply({ instanceId, create: { definition, variables } })).instance;
  }

  /** Sends an event. A machine that declines it is no error, so look at the outcome. */
  send<Events extends AnyEvents = AnyEvents>(
    instanceId: string,
    ...[name, data, options]: EventArguments<Events, SendOptions>
  ): Promise<api.Result> {
    const { createIfMissing, source, sequence, ...rest }: SendOptions = options ?? {};
    const event = { name, data, source, sequence };
    return this.apply({ instanceId, event, createIfMissing: asCreate(createIfMissing), ...rest });
  }

  /** Sends an event, and if it is applied, waits as `wait` does. */
  sendAndWait<Events extends AnyEvents = AnyEvents>(
    instanceId: string,
    ...[event, data, options]: EventArguments<Events, SendOptions & WaitOptions>
  ): Promise<api.SendEventResponse> {
    const {
      state,
      where,
      timeout = WAIT_MILLISECONDS,
      ...rest
    }: SendOptions & WaitOptions = options ?? {};
    const request = {
      ...{ instanceId, event, data, until: { state, where, timeout }, ...rest },
      createIfMissing: asCreate(rest.createIfMissing),
      requestId: rest.requestId ?? randomUUID(),
    };
    return this.#connection.call("SendEvent", request, true, timeout);
  }

  /** Waits for a state or a condition. Look at `reached`. */
  wait(instanceId: string, options: WaitOptions = {}): Promise<api.WaitInstanceResponse> {
    const until = { ...options, timeout: options.timeout ?? WAIT_MILLISECONDS };
    return this.#connection.call("WaitInstance", { instanceId, until }, true, until.timeout);
  }

  /** Runs a command of any kind. */
  apply(command: api.Command): Promise<api.Result> {
    return this.#pipeline.submit(command);
  }

  /** Runs a command on each instance that matches. It is not retried. */
  async broadcast(filter: api.Filter, command: api.Command) {
    await this.#connection.reach(new Backoff(this.#connection.timeout));
    const stream = this.#connection.open<api.BroadcastCommandResponse>("BroadcastCommand", {
      filter,
      command,
    });
    const parts: api.BroadcastCommandResponse[] = [];
    for (let progress; (progress = await stream.read());) parts.push(progress);
    const notApplied = Object.fromEntries(parts.flatMap((part) => Object.entries(part.notApplied)));
    return { applied: 0, total: 0, ...parts.at(-1), notApplied };
  }

  async get(instanceId: string): Promise<api.Instance> {
    return (await this.call("GetInstance", { instanceId })).instance;
  }

  /** Each instance that matches, from every page. */
  async *instances(
    filter?: api.Filter,
    order: Pick<api.ListInstancesRequest, "orderBy" | "descending"> = {},
  ): AsyncGenerator<api.Instance> {
    for (let pageToken: string | undefined; pageToken !== "";) {
      const page = await this.call("ListInstances", {
        ...order,
        filter,
        pageToken,
        pageSize: 1000,
      });
      reportFilterErrors(page.filterErrors);
      pageToken = page.nextPageToken;
      yield* page.instances;
    }
  }

  async count(filter?: api.Filter): Promise<number> {
    const { total, filterErrors } = await this.call("CountInstances", { filter });
    reportFilterErrors(filterErrors);
    return total;
  }

  /** Resolves once the watch has begun, so it sees the effect of any later call. */
  watch(filter?: api.Filter, options: WatchOptions = {}): Promise<Watch> {
    return Watch.open(this.#connection, { ...options, filter }, this.#connection.timeout);
  }

  /** Joins a subscription. With a filter or another setting, first makes it if it is new. */
  async subscribe(
    name: string,
    filter?: api.Filter,
    options: SubscribeOptions = {},
  ): Promise<Subscriber> {
    const { actions, skipVariableOnly } = options;
    if (filter || actions?.length || skipVariableOnly) {
      const narrows = Object.keys(filter ?? {}).length > 0;
      const subscription = {
        name,
        filter: narrows ? filter : undefined,
        actions,
        skipVariableOnly,
      };
      await this.call("PutSubscription", { subscription });
    }
    return Subscriber.join(this.#connection, name, options, this.#subscribers);
  }

  /** Does the remote tasks of this name, until the client is closed. */
  async work(task: string, handler: Handler, options: WorkerOptions = {}): Promise<void> {
    await new Worker(this.#connection, this.#pipeline, task, handler, options).run();
  }

  /** Moves a manual clock, and returns its time. */
  async advance(milliseconds: number): Promise<Date> {
    return (await this.call("AdvanceClock", { duration: milliseconds })).clockTime!;
  }

  /** Makes any call of the API that has one answer. Reads and puts are retried. */
  call<Method extends keyof api.Calls>(
    method: Method,
    request: api.Calls[Method]["request"],
  ): Promise<api.Calls[Method]["response"]> {
    return this.#connection.call(
      method,
      request,
      /^(Get|List|Count|Read|Explain|Put)/.test(method),
    );
  }
}
