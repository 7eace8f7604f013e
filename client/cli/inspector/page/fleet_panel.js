// Shows the list of definitions, and the versions and figures of the chosen one.

import { byId, scrollWithin, setText } from "./dom.js";
import { formatCount, formatRate } from "./format.js";
import { NO_FILTER, linkTo, route, toggled } from "./route.js";
import { showRows } from "./rows.js";

/** @typedef {import("./types.js").Fleet} Fleet */

const MOST_BARS = 30;
const MOST_MOVES = 8;

/** @param {Map<string, Fleet> | undefined} fleets */
export function showDefinitions(fleets) {
  const rows = [...(fleets?.values() ?? [])].map((fleet) => ({
    ...countAndFaults(fleet),
    key: fleet.name,
    name: fleet.name,
    link: linkTo({ definition: fleet.name, version: "", instance: "", ...NO_FILTER }),
    current: fleet.name === route().definition,
  }));
  const list = byId("definitions");
  const chosen = () => list.querySelector("[aria-current='true']");
  const before = chosen();
  showRows(list, rows);
  if (chosen() !== before) scrollWithin(list, chosen());
  byId("no-definitions").hidden = fleets?.size !== 0;
}

/**
 * Shows a tab for each version that matters, unless that is only one.
 * @param {Fleet | undefined} fleet
 * @param {number} drawn The version on the stage.
 * @param {import("./types.js").Rollout | undefined} rollout
 */
export function showVersions(fleet, drawn, rollout) {
  const { canaryVersion, stableVersion, percent } = rollout ?? {};
  const notable = [drawn, canaryVersion, stableVersion, fleet?.versions.at(-1)?.version];
  const versions =
    fleet?.versions.filter((one) => one.total || notable.includes(one.version)) ?? [];
  const tabs = fleet && (versions.length > 1 || route().version) ? [fleet, ...versions] : [];
  const rows = tabs.map((one) => {
    const version = one.version ? `${one.version}` : "";
    const share = one.version === canaryVersion ? `, canary at ${percent}%` : "";
    const { value, look } = countAndFaults(one);
    return {
      key: version,
      name: version ? `v${version}${share}` : "All versions",
      phrase: true,
      value,
      look: one.version === drawn ? `${look} drawn` : look,
      link: linkTo({ version, instance: "", parent: "" }),
      current: version === route().version,
    };
  });
  showRows(byId("versions"), rows);
}

/** @param {Fleet | undefined} all */
export function showFigures(all) {
  const { version } = route();
  const fleet = version ? all?.versions.find((one) => one.version === +version) : all;
  setText(byId("fleet-total"), formatCount(fleet?.total ?? 0));
  setText(byId("fleet-scope"), version ? `on v${version}` : "instances");
  setText(byId("fleet-events"), formatRate(fleet?.eventRate));
  setText(byId("fleet-transitions"), formatRate(fleet?.transitionRate));
  byId("rates-note").hidden = !all?.ratesWithheld;
  showBars(byId("fleet-statuses"), "status", fleet?.byStatus, fleet?.total);
  showBars(byId("fleet-states"), "state", fleet?.byState, fleet?.total);
  showBars(byId("fleet-tags"), "tag", fleet?.byTag, fleet?.total);
  const moves = largest(fleet?.moves ?? [], MOST_MOVES, (move) => move.rate);
  const rows = moves.map(({ from, to, rate }) => ({
    key: JSON.stringify([from, to]),
    name: `${from} → ${to}`,
    phrase: true,
    value: `${formatRate(rate)}/s`,
    share: rate / (fleet?.transitionRate ?? rate),
  }));
  showRows(byId("fleet-moves"), rows);
}

/** @param {Fleet} fleet */
function countAndFaults({ total, byStatus }) {
  const faulted = byStatus.get("faulted");
  return faulted
    ? { value: `${formatCount(faulted)} faulted of ${formatCount(total)}`, look: "bad" }
    : { value: formatCount(total), look: "" };
}

/**
 * @param {HTMLElement} list
 * @param {"state" | "status" | "tag"} filter What choosing a row filters by.
 * @param {Map<string, number>} counts
 */
function showBars(list, filter, counts = new Map(), total = 0) {
  const rows = largest([...counts], MOST_BARS, ([, count]) => count).map(([name, count]) => ({
    key: name,
    name,
    value: formatCount(count),
    share: count / Math.max(total, 1),
    link: linkTo(toggled(filter, name)),
    current: route()[filter] === name,
    look: filter === "status" && name === "faulted" ? "bad" : "",
  }));
  showRows(list, rows);
}

/**
 * Keeps their order, so that the rows stay where they are.
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 * @param {(item: Item) => number} size
 */
function largest(items, most, size) {
  const kept = new Set([...items].sort((a, b) => size(b) - size(a)).slice(0, most));
  return items.filter((item) => kept.has(item));
}
