// Polls the server's statistics, for each definition's figures and for the server's clock.

import { ApiError, Poll, call } from "./api.js";
import { byId, setText } from "./dom.js";
import { sortedEntries } from "./format.js";

/** @typedef {import("./types.js").DefinitionStats} DefinitionStats */
/** @typedef {import("./types.js").Fleet} Fleet */

const RATE_WINDOW_MS = 10_000;
// Counting reads every instance, so the definitions that are not chosen are counted less often.
const OTHERS_PERIOD_MS = 3000;

export class Fleets {
  /** @type {Map<string, Fleet> | undefined} Only the chosen one has versions and rates. */
  byName;
  /** Whether the chosen definition's figures have been read, or found to be missing. */
  isLoaded = false;
  #chosen = "";
  #othersReadAt = -Infinity;
  /** @type {{at: number, stats: DefinitionStats}[]} Of the chosen one, oldest first. */
  #readings = [];
  /** The nodes that the readings leave out. */
  #missingNodes = "";
  #clock = { time: Date.now(), manual: true, readAt: 0 };
  #poll = new Poll(1000, (signal) => this.#load(signal), showOutage);

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.#poll.restart();
  }

  /** @param {string} definition Empty for none. */
  follow(definition) {
    if (definition === this.#chosen) return;
    this.#chosen = definition;
    this.#readings = [];
    this.isLoaded = false;
    this.#poll.restart();
  }

  /** The current time by the server's clock, in milliseconds. */
  now() {
    const { time, manual, readAt } = this.#clock;
    return time + (manual ? 0 : performance.now() - readAt);
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    if (!this.#chosen || performance.now() - this.#othersReadAt > OTHERS_PERIOD_MS) {
      const all = await this.#read("", signal);
      const fleets = new Map(all.map((stats) => [stats.name, toFleet(stats, undefined, 0)]));
      const kept = this.byName?.get(this.#chosen);
      this.byName = kept && fleets.has(kept.name) ? fleets.set(kept.name, kept) : fleets;
      this.#othersReadAt = performance.now();
    }
    const [stats] = this.#chosen ? await this.#read(this.#chosen, signal) : [];
    if (stats) this.byName?.set(stats.name, this.#withRates(stats));
    else this.byName?.delete(this.#chosen);
    this.isLoaded = true;
    this.onChange();
  }

  /** @param {DefinitionStats} stats */
  #withRates(stats) {
    const at = performance.now();
    while (this.#readings.length > 1 && at - this.#readings[0].at > RATE_WINDOW_MS)
      this.#readings.shift();
    const earliest = this.#readings.at(0);
    if (!stats.countersWithheld) this.#readings.push({ at, stats });
    return toFleet(stats, earliest?.stats, earliest ? (at - earliest.at) / 1000 : 0);
  }

  /**
   * Also takes the server's clock and health from the answer.
   * @param {string} definition Empty for all.
   * @param {AbortSignal} signal
   * @returns {Promise<DefinitionStats[]>}
   */
  async #read(definition, signal) {
    const answer = await call("stats", { definition }, signal).catch((error) => {
      if (error.code !== "NOT_FOUND" && error.code !== "PERMISSION_DENIED") throw error;
    });
    if (!answer) return [];
    const missing = answer.missingNodes?.join(", ") ?? "";
    // The counts of a node that comes back would pass for a burst of work.
    if (missing !== this.#missingNodes) this.#readings = [];
    this.#missingNodes = missing;
    const manual = Boolean(answer.manualClock);
    this.#clock = { time: Date.parse(answer.clockTime), manual, readAt: performance.now() };
    document.body.classList.remove("offline");
    byId("connection").classList.toggle("bad", Boolean(missing));
    const live = manual ? "Live, on a manual clock" : "Live";
    setText(byId("connection"), missing ? `Live, without the figures of ${missing}` : live);
    return answer.definitions ?? [];
  }
}

/** @param {ApiError} error */
function showOutage(error) {
  document.body.classList.add("offline");
  setText(byId("connection"), error.isOutage ? `Reconnecting: ${error.message}` : error.message);
}

/**
 * @param {DefinitionStats} stats
 * @param {DefinitionStats | undefined} earlier
 * @param {number} seconds The time between the two readings.
 * @returns {Fleet}
 */
function toFleet(stats, earlier, seconds) {
  const counts = (/** @type {Record<string, string> | undefined} */ object) =>
    new Map(sortedEntries(object).map(([name, count]) => [name, Number(count)]));
  const sum = (/** @type {string[]} */ numbers) => numbers.reduce((all, one) => all + +one, 0);
  const rate = (/** @type {(of: DefinitionStats) => string[]} */ read) => {
    const gain = earlier ? sum(read(stats)) - sum(read(earlier)) : -1;
    // Counters go down when the server restarts.
    return gain < 0 ? undefined : gain / seconds;
  };
  const transitionRate = rate((of) => (of.transitions ?? []).map((move) => move.count));
  const ofVersion = (/** @type {DefinitionStats} */ one) =>
    toFleet(
      one,
      earlier?.versions?.find((old) => old.version === one.version),
      seconds,
    );
  return {
    name: stats.name,
    version: stats.version ?? 0,
    versions: (stats.versions ?? []).map(ofVersion),
    total: sum(Object.values(stats.byStatus ?? {})),
    byStatus: new Map([...counts(stats.byStatus)].filter(([, count]) => count > 0)),
    byState: counts(stats.byState),
    byTag: counts(stats.byTag),
    ratesWithheld: Boolean(stats.countersWithheld),
    moves: earlier && transitionRate ? movesBetween(earlier, stats, seconds) : [],
    eventRate: rate((of) => Object.values(of.events ?? {})),
    transitionRate,
  };
}

/**
 * @param {DefinitionStats} earlier
 * @param {DefinitionStats} later
 * @param {number} seconds
 */
function movesBetween({ transitions: old = [] }, { transitions = [] }, seconds) {
  const before = new Map(old.map(({ from, to, count }) => [JSON.stringify([from, to]), +count]));
  return transitions
    .map(({ from, to, count }) => {
      const gain = +count - (before.get(JSON.stringify([from, to])) ?? 0);
      return { from, to, rate: gain / seconds };
    })
    .filter(({ rate }) => rate > 0);
}
