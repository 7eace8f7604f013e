// The middle of the page: one version of a definition, as a diagram or as an outline.

import { ApiError, Poll, call } from "./api.js";
import { Diagram } from "./diagram.js";
import { byId, inputById, setText, showRows } from "./dom.js";
import { formatCount } from "./format.js";
import { go, linkTo, route, toggled } from "./route.js";

/** @typedef {import("./types.js").Change} Change */
/** @typedef {import("./types.js").Fleet} Fleet */
/** @typedef {import("./types.js").Instance} Instance */
/** @typedef {import("./types.js").Machine} Machine */

const MOST_OUTLINE_ROWS = 300;

export class Stage {
  /** @type {Machine | undefined} */
  machine;
  #wanted = { name: "", version: 0 };
  /** @type {Map<string, number>} From a path to its place in machine.states. */
  #numbers = new Map();
  #diagram = new Diagram();
  /** The state that the drawing is centered on; -1 until there is a drawing. */
  #around = -1;
  #drawing = false;
  #partial = false;
  #problem = "";
  #note = "";
  // Poll the definition, since a newer version may be put at any time.
  #poll = new Poll(
    3000,
    (signal) => this.#load(signal),
    (error) => this.#fail(error),
  );

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    byId("show-diagram").onclick = () => go({ view: "" });
    byId("show-outline").onclick = () => go({ view: "outline" });
    byId("outline-search").oninput = onChange;
  }

  /**
   * @param {string} name
   * @param {number} version 0 for the newest.
   */
  want(name, version) {
    if (name === this.#wanted.name && version === this.#wanted.version) return;
    if (name !== this.#wanted.name) this.#adopt(undefined);
    this.#wanted = { name, version };
    if (name) this.#poll.restart();
    else this.#poll.stop();
  }

  /**
   * @param {Fleet} [fleet]
   * @param {Instance} [instance]
   * @param {Change} [lastMove]
   */
  render(fleet, instance, lastMove) {
    const machine = this.machine;
    const asOutline = route().view === "outline" || Boolean(this.#problem);
    setText(byId("definition-name"), this.#wanted.name);
    setText(byId("definition-kind"), machine ? `v${machine.version} ${machine.kind}` : "");
    setText(byId("stage-note"), this.#problem || (asOutline ? "" : this.#note));
    byId("diagram").hidden = byId("zoom").hidden = asOutline;
    byId("outline").hidden = !asOutline || !machine;
    byId("show-diagram").setAttribute("aria-pressed", `${!asOutline}`);
    byId("show-outline").setAttribute("aria-pressed", `${asOutline}`);
    if (!machine) return;

    const counts = countStates(machine, fleet);
    const leaves = this.#numbersOf(instance?.states);
    const active = withAncestors(machine, leaves);
    if (asOutline) return showOutline(machine, counts, active, fleet?.total);
    const [focus = 0] = [...leaves, ...this.#numbersOf([route().state])];
    if (this.#needsDrawing(focus)) this.#draw(machine, focus);
    const exited = new Set(this.#numbersOf(lastMove?.exited));
    const entered = new Set(this.#numbersOf(lastMove?.entered));
    this.#diagram.paint(counts, active, { exited, entered });
    if (!this.#drawing) this.#diagram.reveal(focus);
  }

  /** @param {string[]} paths */
  #numbersOf(paths = []) {
    return paths.flatMap((path) => this.#numbers.get(path) ?? []);
  }

  /**
   * A partial drawing is redrawn when the user chooses a state, or when the instance moves to a
   * state outside it.
   * @param {number} focus
   */
  #needsDrawing(focus) {
    if (this.#drawing || focus === this.#around) return false;
    if (this.#around < 0) return true;
    return this.#partial && focus > 0 && !(route().instance && this.#diagram.has(focus));
  }

  /**
   * @param {Machine} machine
   * @param {number} around
   */
  async #draw(machine, around) {
    this.#drawing = true;
    try {
      const { name, version, states } = machine;
      const { svg, shown } = await call("diagram", { name, version, around: states[around].path });
      if (machine !== this.machine || byId("diagram").hidden) return;
      this.#diagram.show(svg, machine);
      this.#around = around;
      this.#partial = shown < states.length - 1;
      const part = `Showing ${shown} of ${formatCount(states.length - 1)} states.`;
      this.#note = this.#partial ? `${part} Choose any state to see those around it.` : "";
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.isOutage) await new Promise((wake) => setTimeout(wake, 1000));
      else if (machine === this.machine) this.#problem = `No diagram: ${error.message}`;
    } finally {
      this.#drawing = false;
      this.onChange();
    }
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const known = this.machine?.fingerprint;
    const answer = await call("machine", { ...this.#wanted, known }, signal);
    if (answer.fingerprint !== known) this.#adopt(answer);
  }

  /** @param {ApiError} error */
  #fail(error) {
    if (error.isOutage) return;
    this.#adopt(undefined);
    this.#problem = error.message;
  }

  /** @param {Machine | undefined} machine */
  #adopt(machine) {
    this.machine = machine;
    this.#numbers = new Map(machine?.states.map(({ path }, state) => [path, state]));
    this.#around = -1;
    this.#problem = this.#note = "";
    this.#diagram.clear();
    this.onChange();
  }
}

/**
 * Counts the instances in each state, from the server's counts of leaves. A parent has the sum of
 * its children, or their maximum if it is parallel.
 * @param {Machine} machine
 * @param {Fleet} [fleet]
 */
function countStates({ states }, fleet) {
  const counts = states.map(() => 0);
  for (let state = states.length - 1; state > 0; --state) {
    const { path, parent } = states[state];
    const count = (counts[state] += fleet?.byState.get(path) ?? 0);
    counts[parent] = states[parent].parallel
      ? Math.max(counts[parent], count)
      : counts[parent] + count;
  }
  return counts;
}

/**
 * @param {Machine} machine
 * @param {number[]} leaves
 */
function withAncestors({ states }, leaves) {
  /** @type {Set<number>} */
  const all = new Set();
  for (let state of leaves) for (; state > 0; state = states[state].parent) all.add(state);
  return all;
}

/**
 * @param {Machine} machine
 * @param {number[]} counts
 * @param {Set<number>} active
 */
function showOutline({ states }, counts, active, total = 0) {
  const search = inputById("outline-search").value.toLowerCase();
  const matching = [...states.keys()].filter(
    (state) => state > 0 && states[state].path.toLowerCase().includes(search),
  );
  const weight = (/** @type {number} */ state) => (active.has(state) ? total + 1 : counts[state]);
  const shown = matching.sort((a, b) => weight(b) - weight(a)).slice(0, MOST_OUTLINE_ROWS);
  const chosen = route().state;
  const rows = shown
    .sort((a, b) => a - b)
    .map((state) => {
      const { name, path } = states[state];
      let depth = 0;
      for (let above = states[state].parent; above > 0; above = states[above].parent) ++depth;
      return {
        key: `${state} ${path}`,
        name: search ? path : name,
        depth: search ? 0 : depth,
        value: formatCount(counts[state]),
        share: counts[state] / Math.max(total, 1),
        link: path && linkTo(toggled("state", path)),
        current: Boolean(path) && path === chosen,
        active: active.has(state),
      };
    });
  showRows(byId("outline-rows"), rows);
  const cut = `These are the ${shown.length} fullest of ${formatCount(matching.length)} states.`;
  setText(byId("outline-note"), shown.length < matching.length ? cut : "");
}
