// Polls the server's statistics for the list of definitions, the chosen definition's figures, and
// the server's clock.

import { ApiError, Poll, call } from "./api.js";
import { byId, setText, showRows } from "./dom.js";
import { formatCount, formatRate, sortedEntries } from "./format.js";
import { linkTo, route, toggled } from "./route.js";

/** @typedef {import("./types.js").DefinitionStats} DefinitionStats */
/** @typedef {import("./types.js").Fleet} Fleet */

const MOST_BARS = 30;

export class Fleets {
  /** @type {Map<string, Fleet> | undefined} */
  byName;
  /** @type {Map<string, DefinitionStats>} */
  #stats = new Map();
  #readAt = 0;
  #clock = { time: Date.now(), manual: true };
  poll = new Poll(1000, (signal) => this.#load(signal), showOutage);

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /** The current time by the server's clock, in milliseconds. */
  now() {
    return this.#clock.time + (this.#clock.manual ? 0 : performance.now() - this.#readAt);
  }

  render() {
    const chosen = route().definition;
    const rows = [...(this.byName?.values() ?? [])].map(({ name, total }) => ({
      key: name,
      name,
      value: formatCount(total),
      link: linkTo({ definition: name, instance: "", id: "", state: "", tag: "" }),
      current: name === chosen,
    }));
    showRows(byId("definitions"), rows);
    byId("no-definitions").hidden = this.byName?.size !== 0;
    const fleet = this.byName?.get(chosen);
    setText(byId("fleet-total"), formatCount(fleet?.total ?? 0));
    setText(byId("fleet-events"), formatRate(fleet?.eventRate));
    setText(byId("fleet-transitions"), formatRate(fleet?.transitionRate));
    showBars(byId("fleet-states"), fleet?.byState, fleet?.total, "state");
    showBars(byId("fleet-tags"), fleet?.byTag, fleet?.total, "tag");
    showBars(byId("fleet-statuses"), fleet?.byStatus, fleet?.total);
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const answer = await call("stats", {}, signal);
    /** @type {DefinitionStats[]} */
    const all = answer.definitions ?? [];
    const seconds = (performance.now() - this.#readAt) / 1000;
    this.byName = new Map(
      all.map((stats) => [stats.name, toFleet(stats, this.#stats.get(stats.name), seconds)]),
    );
    this.#stats = new Map(all.map((stats) => [stats.name, stats]));
    this.#readAt = performance.now();
    this.#clock = { time: Date.parse(answer.clockTime), manual: Boolean(answer.manualClock) };
    document.body.classList.remove("offline");
    setText(byId("connection"), answer.manualClock ? "Live, on a manual clock" : "Live");
    this.onChange();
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
  return {
    name: stats.name,
    total: sum(Object.values(stats.byStatus ?? {})),
    byStatus: new Map([...counts(stats.byStatus)].filter(([, count]) => count > 0)),
    byState: counts(stats.byState),
    byTag: counts(stats.byTag),
    eventRate: rate((of) => Object.values(of.events ?? {})),
    transitionRate: rate((of) => (of.transitions ?? []).map((move) => move.count)),
  };
}

/**
 * Shows the largest counts, in order of name so that the rows stay where they are.
 * @param {HTMLElement} list
 * @param {Map<string, number>} counts
 * @param {number} total
 * @param {"state" | "tag"} [filter] What choosing a row filters by.
 */
function showBars(list, counts = new Map(), total = 0, filter = undefined) {
  const largest = new Map([...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_BARS));
  const rows = [...counts]
    .filter(([name]) => largest.has(name))
    .map(([name, count]) => ({
      key: name,
      name,
      value: formatCount(count),
      share: count / Math.max(total, 1),
      link: filter && linkTo(toggled(filter, name)),
      current: filter && route()[filter] === name,
    }));
  showRows(list, rows);
}
