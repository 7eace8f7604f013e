// Shows a scene as a list of states, each followed by its arrows. It needs no Graphviz.

import { arrowKey, formatArrowRate } from "./arrows.js";
import { byId, inputById, scrollWithin, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { linkTo, route } from "./route.js";
import { showRows } from "./rows.js";

/** @typedef {import("./rows.js").Row} Row */
/** @typedef {import("./stage.js").Scene} Scene */

const MOST_STATES = 300;
const MOST_ARROWS = 300;

export class Outline {
  #revealed = "";

  /** @param {Scene} scene */
  paint(scene) {
    const { tree, counts, active } = scene;
    const search = inputById("outline-search").value.toLowerCase();
    const matching = [...tree.states.keys()].filter(
      (state) => state > 0 && tree.states[state].path.toLowerCase().includes(search),
    );
    const weight = (/** @type {number} */ state) =>
      active.has(state) ? Number.MAX_SAFE_INTEGER : (counts?.[state] ?? 0);
    const shown = matching.sort((a, b) => weight(b) - weight(a)).slice(0, MOST_STATES);
    const rows = shown.map((state) => ({ state, row: stateRow(scene, state, Boolean(search)) }));
    if (!search) rows.push(...arrowRows(scene, new Set([0, ...shown])));
    showRows(
      byId("outline-rows"),
      rows.sort((a, b) => a.state - b.state).map(({ row }) => row),
    );
    const cut = `These are the ${shown.length} fullest of ${formatCount(matching.length)} states.`;
    setText(byId("outline-note"), shown.length < matching.length ? cut : "");
  }

  /**
   * Scrolls to a state, but only once, so that the user can then scroll away from it.
   * @param {Scene} scene
   * @param {number} state
   */
  reveal({ tree }, state) {
    const place = `${tree.machine.fingerprint} ${state}`;
    const row = byId("outline-rows").querySelector(`[data-key^="state ${state} "]`);
    if (place === this.#revealed || !row) return;
    this.#revealed = place;
    scrollWithin(byId("outline"), row);
  }
}

/**
 * @param {Scene} scene
 * @param {number} state
 * @param {boolean} flat
 * @returns {Row}
 */
function stateRow({ tree, counts, active, choose }, state, flat) {
  const { name, path } = tree.states[state];
  return {
    key: `state ${state} ${path}`,
    name: flat ? path : name,
    depth: flat ? 0 : tree.lineOf(state).length - 2,
    value: counts ? formatCount(counts[state]) : "",
    share: counts && counts[state] / Math.max(counts[0], 1),
    link: path && linkTo(choose(path)),
    current: Boolean(path) && path === route().state,
    look: active.has(state) ? "active" : "",
  };
}

/**
 * @param {Scene} scene
 * @param {Set<number>} sources
 * @returns {{state: number, row: Row}[]}
 */
function arrowRows({ tree, taken, rates }, sources) {
  const weight = (/** @type {string} */ key) => Number(taken.has(key) || rates.has(key));
  return tree.machine.arrows
    .filter(({ source }) => sources.has(source))
    .map((arrow) => ({ ...arrow, key: arrowKey(arrow) }))
    .sort((a, b) => weight(b.key) - weight(a.key))
    .slice(0, MOST_ARROWS)
    .sort((a, b) => a.target - b.target)
    .map(({ source, target, triggers, key }) => ({
      state: source,
      row: {
        key: `arrow-${key}`,
        name: `${source ? "" : "any state: "}${triggers} → ${tree.states[target].path || "root"}`,
        phrase: true,
        depth: tree.lineOf(source).length - 1,
        value: formatArrowRate(rates.get(key)),
        look: taken.has(key) ? "arrow active" : "arrow",
      },
    }));
}
