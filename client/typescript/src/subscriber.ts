// A member of a subscription, which acknowledges what its loop has finished with.

import { setTimeout as sleep } from "node:timers/promises";
import type * as api from "./api.js";
import type { Connection } from "./connection.js";
import { hasCode } from "./error.js";

export interface SubscribeOptions
  extends
    Pick<api.PullChangesRequest, "lease" | "maxChanges">,
    Pick<api.Subscription, "actions" | "skipVariableOnly"> {
  /** End the loop when nothing is left, instead of waiting for more. */
  stopWhenCaughtUp?: boolean;
}

const WAIT_MILLISECONDS = 1000;
const MILLISECONDS_TO_LEAVE = 3000;

/**
 * Gives changes. A batch is acknowledged when the loop asks for what follows it. Leaving a loop over
 * it closes it.
 */
export class Subscriber implements AsyncIterableIterator<api.Change> {
  readonly #request: api.PullChangesRequest;
  readonly #stopsWhenCaughtUp: boolean;
  #changes: Iterator<api.Change> = [].values();
  #turn?: Promise<void>; // A member has one call at a time.
  #leaving?: Promise<void>;
  #caughtUp = false;

  private constructor(
    private readonly connection: Connection,
    subscription: string,
    { lease, maxChanges = 100, stopWhenCaughtUp = false }: SubscribeOptions,
    private readonly members: Set<Subscriber>,
  ) {
    this.#request = { subscription, lease, maxChanges };
    this.#stopsWhenCaughtUp = stopWhenCaughtUp;
  }

  /** It is in `members` until it is closed. */
  static async join(
    connection: Connection,
    name: string,
    options: SubscribeOptions,
    members: Set<Subscriber>,
  ): Promise<Subscriber> {
    const member = new Subscriber(connection, name, options, members);
    await member.#pull(0);
    members.add(member);
    return member;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<api.Change, undefined>> {
    while (!this.#leaving) {
      const next = this.#changes.next();
      if (!next.done) return next;
      this.#request.giveBack = false;
      if (this.#caughtUp && this.#stopsWhenCaughtUp) break;
      await (this.#turn ??= this.#pull(this.#stopsWhenCaughtUp ? 100 : WAIT_MILLISECONDS));
    }
    return this.return();
  }

  async return(): Promise<IteratorResult<api.Change, undefined>> {
    await this.close();
    return { done: true, value: undefined };
  }

  /** Ends any loop over it, and lets other members take over. An unfinished batch comes again. */
  close(): Promise<void> {
    return (this.#leaving ??= Promise.race([
      this.#leave().catch(() => {}), // If this fails, the lease runs out.
      sleep(MILLISECONDS_TO_LEAVE, undefined, { ref: false }),
    ]).finally(() => this.members.delete(this)));
  }

  async #leave(): Promise<void> {
    await this.#turn;
    if (!this.#request.receipt) return;
    await this.connection.call("PullChanges", { ...this.#request, leave: true }, false);
  }

  // Acknowledges the last batch, and takes the next.
  async #pull(wait: number): Promise<void> {
    try {
      const { changes, receipt, caughtUp } = await this.connection.call<api.PullChangesResponse>(
        "PullChanges",
        { ...this.#request, wait },
        true,
        wait,
      );
      Object.assign(this.#request, { receipt, giveBack: true });
      this.#caughtUp = caughtUp;
      this.#changes = changes.values();
    } catch (failure) {
      // ABORTED says that the lease ran out, so join again.
      if (hasCode(failure, "ABORTED")) this.#request.receipt = undefined;
      else if (!this.#leaving) throw failure;
    } finally {
      this.#turn = undefined;
    }
  }
}
