// Works out which of a statechart's arrows a step took, and how busy each is in a fleet.

import { formatRate } from "./format.js";

/** @typedef {import("./state_tree.js").StateTree} StateTree */
/** @typedef {import("./types.js").Change} Change */
/** @typedef {import("./types.js").Explanation} Explanation */
/** @typedef {import("./types.js").Machine} Machine */
/** @typedef {import("./types.js").Move} Move */

/**
 * @typedef {object} ArrowRate
 * @property {number} rate
 * @property {boolean} atMost Whether some of the moves may have gone by another arrow.
 */

/** @param {{source: number, target: number}} arrow */
export function arrowKey({ source, target }) {
  return `${source}-${target}`;
}

/** @param {ArrowRate} [figure] */
export function formatArrowRate(figure) {
  return figure ? `${figure.atMost ? "≤ " : ""}${formatRate(figure.rate)}/s` : "";
}

/**
 * The keys of the arrows that won in a step. The states that it left and entered cannot tell,
 * since a restart or a fault may look just like a transition.
 * @param {StateTree} tree
 * @param {Change} change
 * @param {Explanation} explanation
 */
export function takenArrows(tree, change, { reasons = [], exact }) {
  // What won before a failure was undone.
  const failure = reasons.map((line) => line.startsWith("the step failed: ")).lastIndexOf(true);
  const winners = exact
    ? reasons.slice(failure + 1).filter((line) => line.startsWith("won: "))
    : [];
  const entered = new Set(tree.numbersOf(change.entered));
  const name = (/** @type {number} */ state) => tree.states[state].path || "(root)";
  const taken = tree.machine.arrows.filter(
    ({ source, target }) =>
      (entered.has(target) || tree.states[target].history) &&
      // A line reads "won: SOURCE --EVENT--> TARGET, TARGET".
      winners.some(
        (line) =>
          line.startsWith(`won: ${name(source)} --`) &&
          ["--> ", ", "].some((before) => `${line}, `.includes(`${before}${name(target)}, `)),
      ),
  );
  return new Set(taken.map(arrowKey));
}

/**
 * The server counts moves from leaf to leaf. An arrow gets those that it could have made.
 * @param {StateTree} tree
 * @param {Move[]} moves
 * @returns {Map<string, ArrowRate>} By arrowKey().
 */
export function arrowRates(tree, moves) {
  /** @type {Map<number, Machine["arrows"]>} */
  const bySource = new Map(tree.machine.arrows.map(({ source }) => [source, []]));
  for (const arrow of tree.machine.arrows) bySource.get(arrow.source)?.push(arrow);

  /** @type {Map<string, {byLeaf: Map<number, number>, atMost: boolean}>} */
  const shares = new Map();
  for (const move of moves) {
    const [from, to] = tree.numbersOf([move.from, move.to]);
    if (to === undefined) continue;
    const fitting = tree
      .lineOf(from)
      .flatMap((source) => bySource.get(source) ?? [])
      .filter(({ target }) => leadsTo(tree, target, to));
    for (const key of fitting.map(arrowKey)) {
      const { byLeaf = new Map(), atMost = false } = shares.get(key) ?? {};
      byLeaf.set(to, (byLeaf.get(to) ?? 0) + move.rate);
      shares.set(key, { byLeaf, atMost: atMost || fitting.length > 1 });
    }
  }
  // An arrow into a parallel state makes a move for each region, but is taken once.
  return new Map(
    [...shares].map(([key, { byLeaf, atMost }]) => [
      key,
      { rate: tree.addUp(byLeaf).get(0) ?? 0, atMost },
    ]),
  );
}

/**
 * Whether a transition to `target` can end in `leaf`.
 * @param {StateTree} tree
 * @param {number} target
 * @param {number} leaf
 */
function leadsTo(tree, target, leaf) {
  const line = tree.lineOf(leaf);
  if (tree.states[target].history) return line.includes(tree.states[target].parent);
  for (let place = line.indexOf(target); place >= 0;) {
    if (place === 0) return true;
    const { parallel, initial = [] } = tree.states[line[place]];
    if (parallel || initial.some((state) => tree.states[state].history)) --place;
    else place = line.findIndex((state) => initial.includes(state));
  }
  return false;
}
