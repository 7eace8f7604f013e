// Does remote tasks: takes what the server hands over, renews each lease, and completes it.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { CompleteTask, HeldTask, StreamTasksResponse, Task } from "./api.js";
import { Backoff, LONGEST_SILENCE, type Connection } from "./connection.js";
import { hasCode, StatehiveError } from "./error.js";
import type { Pipeline } from "./pipeline.js";
import type { JsonObject } from "./schema.js";

/** A claimed task. */
export interface Job {
  instanceId: string;
  task: Task;
  input: JsonObject;
  /** Aborted when the result is no longer wanted. */
  signal: AbortSignal;
}

/** Returns the task's output. An error fails the task, with the output `{error: MESSAGE}`. */
export type Handler = (job: Job) => JsonObject | void | Promise<JsonObject | void>;

/** A handler throws this to fail its task for good, whatever the task's `retry` says. */
export class NoRetry extends Error {}

export interface WorkerOptions {
  /** Only for instances of this definition. */
  definition?: string;
  /** How many tasks it holds at once. Default: 1. */
  concurrency?: number;
  /** For how many milliseconds a dead worker's task stays stuck. Default: 30,000. */
  lease?: number;
}

const LONGEST_ERROR = 10_000;

const keyOf = ({ instanceId, task }: HeldTask): string => `${task.id} ${instanceId}`;
const isGoneOrTaken = (error: unknown): boolean => hasCode(error, "NOT_FOUND", "ALREADY_EXISTS");

function failureOf(error: unknown, preface = ""): CompleteTask {
  const message = preface + (error instanceof Error ? error.message : String(error));
  const output = { error: message.slice(0, LONGEST_ERROR).toWellFormed() };
  return { failed: true, noRetry: error instanceof NoRetry, output };
}

export class Worker {
  readonly #name = `node-${randomUUID()}`;
  readonly #jobs = new Map<string, AbortController>();
  readonly #completed = new Set<string>();
  readonly #lease: number;

  constructor(
    private readonly connection: Connection,
    private readonly pipeline: Pipeline,
    private readonly task: string,
    private readonly handler: Handler,
    private readonly options: WorkerOptions,
  ) {
    this.#lease = options.lease ?? 30_000;
  }

  /** Runs until the client is closed, through outages of any length. */
  async run(): Promise<void> {
    const request = { ...this.options, task: this.task, worker: this.#name, lease: this.#lease };
    let backoff = new Backoff(Infinity);
    try {
      while (true) {
        await this.connection.reach(backoff);
        const stream = this.connection.open<StreamTasksResponse>("StreamTasks", request);
        try {
          for (let news; (news = await stream.read(LONGEST_SILENCE));) {
            backoff = new Backoff(Infinity);
            for (const held of news.tasks) void this.#do(held);
            for (const held of news.cancelled) this.#jobs.get(keyOf(held))?.abort();
          }
          throw new StatehiveError("UNAVAILABLE", "the server ended the stream of tasks");
        } catch (failure) {
          await backoff.pause(failure);
        }
      }
    } catch (failure) {
      if (!this.connection.closing.signal.aborted) throw failure;
    } finally {
      for (const job of this.#jobs.values()) job.abort();
    }
  }

  async #do(held: HeldTask): Promise<void> {
    // A new stream begins with the tasks that this worker is doing, or has just completed.
    if (this.#completed.delete(keyOf(held)) || this.#jobs.has(keyOf(held))) return;
    const controller = new AbortController();
    this.#jobs.set(keyOf(held), controller);
    const job = { ...held, input: held.task.input, signal: controller.signal };
    const renew = (): unknown =>
      this.#claim(job).catch((error) => isGoneOrTaken(error) && controller.abort());
    const renewing = setInterval(renew, this.#lease / 3);
    job.signal.addEventListener("abort", () => clearInterval(renewing));
    let completion: CompleteTask;
    try {
      completion = { output: (await this.handler(job)) ?? {} };
    } catch (error) {
      completion = failureOf(error);
    }
    await this.#complete(job, completion);
    clearInterval(renewing);
    this.#jobs.delete(keyOf(held));
  }

  #claim({ instanceId, task }: Job): Promise<unknown> {
    const claimTask = { taskId: task.id, worker: this.#name, lease: this.#lease };
    return this.pipeline.submit({ instanceId, claimTask });
  }

  async #complete(job: Job, completion: CompleteTask): Promise<void> {
    while (!job.signal.aborted) {
      const completeTask = { ...completion, taskId: job.task.id, worker: this.#name };
      try {
        await this.pipeline.submit({ instanceId: job.instanceId, completeTask });
        return this.#noteCompleted(job);
      } catch (error) {
        if (hasCode(error, "NOT_FOUND")) return this.#noteCompleted(job);
        if (hasCode(error, "ALREADY_EXISTS")) return;
        if (completion.failed || (await this.#mayPass(job, error))) {
          await sleep(Math.min(this.#lease / 3, 1000));
        } else {
          // The output can never be taken. Fail the task, so that the machine does not wait.
          completion = failureOf(error, "the task's output was refused: ");
        }
      }
    }
  }

  #noteCompleted(job: Job): void {
    this.#completed.add(keyOf(job));
    for (const oldest of this.#completed) {
      if (this.#completed.size <= (this.options.concurrency ?? 1)) break;
      this.#completed.delete(oldest);
    }
  }

  // Whether the same completion may be taken later, as when the instance is resumed.
  async #mayPass(job: Job, error: unknown): Promise<boolean> {
    if (!(error instanceof StatehiveError)) return false;
    if (error.mayHaveApplied || error.overloaded) return true;
    // A claim fails for the same passing reasons, and for none that lie in the output.
    if (error.code !== "FAILED_PRECONDITION") return false;
    return this.#claim(job).then(
      () => false,
      () => true,
    );
  }
}
