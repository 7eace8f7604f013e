// Sends the commands of concurrent calls in shared batches, on one stream, once each and in order.

import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import type { Command, Result, StreamCommandsResponse } from "./api.js";
import { encode } from "./codec.js";
import { Backoff, type Connection, type Stream } from "./connection.js";
import { errorOfResult, StatehiveError } from "./error.js";

const WINDOW_BATCHES = 4;
const BATCH_COMMANDS = 500;
const BATCH_BYTES = 1 << 20;
const LARGEST_COMMAND = 14 << 20; // With a full batch before it, it still fits in a request.
const OPEN_MILLISECONDS = 100; // A batch's commands share a deadline, so they must be about as old.
const IDLE_MILLISECONDS = 100; // An open stream would keep the process from ending.

interface Batch {
  sequence: number;
  started: number;
  // Protobuf parses concatenated messages as one, so each command is a request of its own.
  parts: Buffer[];
  bytes: number;
  answers: { resolve(result: Result): void; reject(error: unknown): void }[];
  sends: number;
}

export class Pipeline {
  readonly #clientId = randomUUID();
  readonly #unanswered: Batch[] = [];
  #sequence = 0;
  #sent = 0; // How many of the unanswered batches are on the stream.
  #stream?: Stream<StreamCommandsResponse>;
  #running?: Promise<void>;
  #idle?: NodeJS.Timeout;

  constructor(private readonly connection: Connection) {}

  submit(command: Command): Promise<Result> {
    return new Promise((resolve, reject) => {
      const data = encode("StreamCommandsRequest", { commands: [command] });
      if (data.length > LARGEST_COMMAND) {
        const message = `a command of ${data.length} bytes is too large`;
        throw new StatehiveError("RESOURCE_EXHAUSTED", message);
      }
      const batch = this.#openBatch();
      batch.parts.push(data);
      batch.bytes += data.length;
      batch.answers.push({ resolve, reject });
      this.#running ??= this.#run();
    });
  }

  /** Waits for the commands that are under way. */
  async close(): Promise<void> {
    await this.#running;
    clearTimeout(this.#idle);
    this.#disconnect();
  }

  #openBatch(): Batch {
    const started = performance.now();
    const last = this.#unanswered.at(-1);
    const hasRoom = last && last.parts.length < BATCH_COMMANDS && last.bytes < BATCH_BYTES;
    if (hasRoom && last.sends === 0 && started - last.started < OPEN_MILLISECONDS) return last;
    const batch = {
      sequence: ++this.#sequence,
      started,
      parts: [],
      bytes: 0,
      answers: [],
      sends: 0,
    };
    this.#unanswered.push(batch);
    setImmediate(() => this.#write());
    return batch;
  }

  // Runs while any batch is unanswered.
  async #run(): Promise<void> {
    clearTimeout(this.#idle);
    await nextTurn();
    let backoff = new Backoff(Infinity);
    for (let batch; (batch = this.#unanswered[0]);) {
      backoff.deadline = batch.started + this.connection.timeout;
      try {
        await this.connection.reach(backoff);
        try {
          await this.#settle(batch, backoff.timeLeft);
          backoff = new Backoff(Infinity);
        } catch (failure) {
          this.#disconnect();
          await backoff.pause(failure);
        }
      } catch (failure) {
        this.#unanswered.shift();
        // A refusal of the last try says nothing of those before it.
        const isOpen = batch.sends > 1 && failure instanceof StatehiveError && failure.overloaded;
        const error = isOpen ? new StatehiveError("UNAVAILABLE", failure.message) : failure;
        for (const answer of batch.answers) answer.reject(error);
      }
    }
    this.#running = undefined;
    this.#idle = setTimeout(() => this.#disconnect(), IDLE_MILLISECONDS);
  }

  async #settle(batch: Batch, timeout: number): Promise<void> {
    this.#stream ??= this.connection.open("StreamCommands");
    if (this.#sent === 0) this.#write();
    const response = await this.#stream.read(timeout);
    if (!response) throw new StatehiveError("UNAVAILABLE", "the server ended the stream");
    // An overloaded server does not look whether an earlier try took effect.
    const unsettled = response.results.find(
      (result) => result.code === status.UNAVAILABLE || (result.overloaded && batch.sends > 1),
    );
    if (unsettled) throw new StatehiveError("UNAVAILABLE", unsettled.message);
    this.#unanswered.shift();
    this.#sent--;
    this.#write();
    response.results.forEach((result, index) => {
      if (result.outcome === "error") batch.answers[index].reject(errorOfResult(result));
      else batch.answers[index].resolve(result);
    });
  }

  #write(): void {
    while (this.#stream && this.#sent < Math.min(this.#unanswered.length, WINDOW_BATCHES)) {
      const batch = this.#unanswered[this.#sent++];
      batch.sends++;
      const batchId = {
        clientId: this.#clientId,
        sequence: batch.sequence,
        answeredThrough: this.#unanswered[0].sequence - 1,
      };
      const head = encode("StreamCommandsRequest", { batchId, returnInstances: true });
      this.#stream.write(Buffer.concat([head, ...batch.parts]));
    }
  }

  #disconnect(): void {
    this.#stream?.cancel();
    this.#stream = undefined;
    this.#sent = 0;
  }
}
