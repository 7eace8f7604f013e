// Calls the `statehive inspect` process, and repeats calls at a pace that the server can bear.

// A poll rests 19 times as long as its last call took, so it is busy at most 5% of the time.
const REST_FACTOR = 19;
const LONGEST_REST_MS = 30_000;
export const RETRY_MS = 1000;

/** Moves the key out of the address, so that a link copied from there does not give it away. */
export function takeKeyFromAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const key = fields.get("key");
  if (key === null) return;
  localStorage.setItem("key", key);
  fields.delete("key");
  history.replaceState(null, "", `#${fields}`);
}

export class ApiError extends Error {
  /**
   * @param {string} code A gRPC status, such as NOT_FOUND.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  /** Whether the connection failed, as opposed to the request being refused. */
  get isOutage() {
    return this.code === "UNAVAILABLE" || this.code === "DEADLINE_EXCEEDED";
  }
}

/**
 * Throws an ApiError on failure. Once `signal` is aborted it throws the signal's reason, so a stale
 * answer is never returned.
 * @param {string} name
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function call(name, request, signal) {
  let response, answer;
  try {
    response = await fetch(`api/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${localStorage.getItem("key")}` },
      body: JSON.stringify(request),
      signal,
    });
    answer = await response.json();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError("UNAVAILABLE", "`statehive inspect` is not running");
  }
  signal?.throwIfAborted();
  if (!response.ok) throw new ApiError(answer.code.toUpperCase(), answer.message);
  return answer;
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((wake) => setTimeout(wake, milliseconds));
}

/** Runs a step again and again while the tab is visible. */
export class Poll {
  #run = new AbortController();

  /**
   * @param {number} periodMs The shortest rest between steps.
   * @param {(signal: AbortSignal) => Promise<unknown>} step Returns true to go on with no rest.
   * @param {(error: ApiError) => void} onError
   */
  constructor(periodMs, step, onError) {
    this.periodMs = periodMs;
    this.step = step;
    this.onError = onError;
  }

  /** Abandons any step that is under way, and starts a new one now. */
  restart() {
    this.stop();
    this.#run = new AbortController();
    this.#loop(this.#run.signal);
  }

  stop() {
    this.#run.abort();
  }

  /** @param {AbortSignal} signal */
  async #loop(signal) {
    // Pace by the faster of the last two steps. One slow step, such as the first after an outage,
    // says little about the server's load.
    let previousMs = 0;
    while (!signal.aborted) {
      const start = performance.now();
      let restMs = RETRY_MS;
      try {
        if (await this.step(signal)) continue;
        const tookMs = performance.now() - start;
        restMs = Math.max(this.periodMs, REST_FACTOR * Math.min(tookMs, previousMs));
        previousMs = tookMs;
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof ApiError)) throw error;
        this.onError(error);
      }
      await sleep(Math.min(restMs, LONGEST_REST_MS));
      // A hidden tab gets no animation frames, so it waits here and costs the server nothing.
      await new Promise(requestAnimationFrame);
    }
  }
}
