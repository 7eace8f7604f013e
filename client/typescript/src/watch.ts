// A watch that resumes by itself.

import type { Change, Instance, WatchInstancesRequest, WatchInstancesResponse } from "./api.js";
import { Backoff, LONGEST_SILENCE, type Connection, type Stream } from "./connection.js";
import { reportFilterErrors, StatehiveError } from "./error.js";

export type WatchOptions = Omit<WatchInstancesRequest, "filter">;

/** Gives changes, with no gap and no repeat across outages. Leaving a loop over it closes it. */
export class Watch implements AsyncIterableIterator<Change> {
  /** With `withCurrent`, the instances that matched at the start. */
  readonly current: Instance[] = [];
  /** A watch that starts here misses no change that this one has yet to give. */
  resumeToken: string;
  #stream?: Stream<WatchInstancesResponse>;
  #changes: Iterator<Change> = [].values();
  #ended = false;

  private constructor(
    private readonly connection: Connection,
    private request: WatchInstancesRequest,
    private readonly timeout: number,
  ) {
    this.resumeToken = request.resumeToken ?? "";
  }

  static async open(connection: Connection, request: WatchInstancesRequest, timeout: number) {
    // The three ways to start share a field, and a token wins.
    const { resumeToken, withCurrent, fromOldest, ...rest } = request;
    const start = resumeToken
      ? { resumeToken }
      : { withCurrent: withCurrent || undefined, fromOldest: fromOldest || undefined };
    const watch = new Watch(connection, { ...rest, ...start }, timeout);
    await watch.#receive();
    return watch;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<Change, undefined>> {
    while (true) {
      const next = this.#changes.next();
      if (!next.done) return next;
      this.resumeToken = this.request.resumeToken ?? "";
      if (this.#isOver()) return { done: true, value: undefined };
      await this.#receive();
    }
  }

  async return(): Promise<IteratorResult<Change, undefined>> {
    this.close();
    return { done: true, value: undefined };
  }

  /** Ends the watch, and any loop over it. */
  close(): void {
    this.#ended = true;
    this.#stream?.cancel();
  }

  async #receive(): Promise<void> {
    let backoff: Backoff | undefined;
    while (!this.#isOver()) {
      await this.connection.reach(backoff ?? new Backoff(this.timeout));
      try {
        return await this.#readToToken();
      } catch (failure) {
        this.#stream = undefined;
        if (!this.#isOver()) await (backoff ??= new Backoff(this.timeout)).pause(failure);
      }
    }
  }

  #isOver(): boolean {
    return this.#ended || this.connection.closing.signal.aborted;
  }

  async #readToToken(): Promise<void> {
    const stream = (this.#stream ??= this.connection.open("WatchInstances", this.request));
    // What came with no token would come again after a reconnect, so it is held back.
    const held: WatchInstancesResponse[] = [];
    while (!held.at(-1)?.resumeToken && !this.#ended) {
      // Gathering the current instances may take any time.
      const response = await stream.read(this.request.resumeToken ? LONGEST_SILENCE : Infinity);
      if (response) held.push(response);
      else if (this.request.stopWhenCaughtUp) this.#ended = true;
      else throw new StatehiveError("UNAVAILABLE", "the server ended the watch");
    }
    for (const { current, filterErrors, resumeToken } of held) {
      for (const instance of current) this.current.push(instance);
      reportFilterErrors(filterErrors);
      if (!resumeToken) continue;
      this.request = {
        ...this.request,
        withCurrent: undefined,
        fromOldest: undefined,
        resumeToken,
      };
    }
    this.#changes = held.flatMap((response) => response.changes).values();
  }
}
