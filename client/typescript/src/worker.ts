// Does remote tasks: claims each, renews its lease while the handler runs, and completes it.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Task } from "./api.js";
import type { Connection } from "./connection.js";
import { hasCode, StatehiveError } from "./error.js";
import type { Pipeline } from "./pipeline.js";
import type { JsonObject } from "./schema.js";
import { Watch } from "./watch.js";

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

export interface WorkerOptions {
  /** Only for instances of this definition. */
  definition?: string;
  /** How many handlers run at once. Default: 1. */
  concurrency?: number;
  /** For how many milliseconds a dead worker's task stays stuck. Default: 30,000. */
  lease?: number;
}

function messageOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).toWellFormed();
}

export class Worker {
  readonly #name = `node-${randomUUID()}`;
  readonly #jobs = new Map<string, Map<number, AbortController>>();
  readonly #queue = new Set<Job>();
  readonly #lease: number;
  #freeSlots: number;

  constructor(
    private readonly connection: Connection,
    private readonly pipeline: Pipeline,
    private readonly task: string,
    private readonly handler: Handler,
    private readonly options: WorkerOptions,
  ) {
    this.#lease = options.lease ?? 30_000;
    this.#freeSlots = options.concurrency ?? 1;
    if (!(this.#lease > 0 && this.#freeSlots > 0)) {
      throw new RangeError("a worker's concurrency and lease must be more than zero");
    }
  }

  async run(): Promise<void> {
    const { signal: closing } = this.connection.closing;
    try {
      while (!closing.aborted) {
        await this.#watch().catch((error) => {
          // After an outage longer than the history, start from what is pending now.
          if (!hasCode(error, "OUT_OF_RANGE") && !closing.aborted) throw error;
        });
      }
    } finally {
      for (const instanceId of this.#jobs.keys()) this.#drop(instanceId);
    }
  }

  async #watch(): Promise<void> {
    const filter = { task: this.task, definition: this.options.definition };
    const request = { filter, withCurrent: true, skipVariableOnly: true };
    const watch = await Watch.open(this.connection, request, Infinity);
    for (const { id, tasks } of watch.current.splice(0)) this.#offer(id, tasks);
    for await (const change of watch) {
      this.#offer(change.instanceId, change.startedTasks);
      if (change.deleted || change.leftFilter) this.#drop(change.instanceId);
      for (const id of change.cancelledTaskIds) this.#drop(change.instanceId, id);
    }
  }

  #offer(instanceId: string, tasks: Task[]): void {
    for (const task of tasks) {
      const jobs = this.#jobs.get(instanceId) ?? new Map<number, AbortController>();
      // A task that another worker holds comes back with a new id if that worker fails.
      if (task.name !== this.task || task.claimedBy || jobs.has(task.id)) continue;
      const controller = new AbortController();
      const job = { instanceId, task, input: task.input, signal: controller.signal };
      job.signal.addEventListener("abort", () => this.#queue.delete(job));
      this.#jobs.set(instanceId, jobs.set(task.id, controller));
      this.#queue.add(job);
    }
    this.#startJobs();
  }

  #drop(instanceId: string, taskId?: number): void {
    const jobs = this.#jobs.get(instanceId);
    for (const [id, controller] of jobs ?? []) {
      if (id !== (taskId ?? id)) continue;
      jobs!.delete(id);
      controller.abort();
    }
    if (jobs?.size === 0) this.#jobs.delete(instanceId);
  }

  #startJobs(): void {
    for (const job of this.#queue) {
      if (this.#freeSlots === 0) return;
      this.#freeSlots--;
      this.#queue.delete(job);
      void this.#do(job)
        .catch((error) => job.signal.aborted || process.emitWarning(error))
        .finally(() => {
          if (!job.signal.aborted) this.#drop(job.instanceId, job.task.id);
          this.#freeSlots++;
          this.#startJobs();
        });
    }
  }

  async #do(job: Job): Promise<void> {
    if (!(await this.#claim(job))) return;
    const renew = (): unknown => job.signal.aborted || this.#claim(job).catch(() => {});
    const renewing = setInterval(renew, this.#lease / 3);
    try {
      let [failed, output]: [boolean, JsonObject] = [false, {}];
      try {
        output = (await this.handler(job)) ?? {};
      } catch (error) {
        [failed, output] = [true, { error: messageOf(error) }];
      }
      if (!job.signal.aborted) await this.#complete(job, failed, output);
    } finally {
      clearInterval(renewing);
    }
  }

  async #claim({ instanceId, task, signal }: Job): Promise<boolean> {
    const claimTask = { taskId: task.id, worker: this.#name, lease: this.#lease };
    while (true) {
      try {
        await this.pipeline.submit({ instanceId, claimTask });
        return true;
      } catch (error) {
        // A paused instance publishes its unclaimed tasks again when it is resumed.
        if (hasCode(error, "NOT_FOUND", "ALREADY_EXISTS", "FAILED_PRECONDITION")) return false;
        if (!signal.aborted) process.emitWarning(error as Error);
        await sleep(1000, undefined, { signal });
      }
    }
  }

  async #complete(job: Job, failed: boolean, output: JsonObject): Promise<void> {
    while (true) {
      const completeTask = { taskId: job.task.id, worker: this.#name, failed, output };
      try {
        await this.pipeline.submit({ instanceId: job.instanceId, completeTask });
        return;
      } catch (error) {
        if (hasCode(error, "NOT_FOUND", "ALREADY_EXISTS")) return;
        if (failed || (await this.#mayPass(job, error))) {
          await sleep(Math.min(this.#lease / 3, 1000), undefined, { signal: job.signal });
          continue;
        }
        // The output can never be taken. Fail the task, so that the machine does not wait.
        [failed, output] = [true, { error: `the task's output was refused: ${messageOf(error)}` }];
      }
    }
  }

  // Whether the same completion may be taken later, as when the instance is resumed.
  async #mayPass(job: Job, error: unknown): Promise<boolean> {
    if (!(error instanceof StatehiveError)) return false;
    if (error.mayHaveApplied || error.overloaded) return true;
    // A claim fails for the same passing reasons, and for none that lie in the output.
    return error.code === "FAILED_PRECONDITION" && !(await this.#claim(job));
  }
}
