// The middle of the page: one version of a definition, as a diagram or as an outline.

import { ApiError, Poll, RETRY_MS, call, sleep } from "./api.js";
import { arrowRates, takenArrows } from "./arrows.js";
import { Diagram } from "./diagram.js";
import { byId, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { Outline } from "./outline.js";
import { go, route, toggled } from "./route.js";
import { StateTree } from "./state_tree.js";

/** @typedef {import("./history.js").History} History */
/** @typedef {import("./types.js").Fleet} Fleet */
/** @typedef {import("./types.js").Instance} Instance */
/** @typedef {import("./types.js").Machine} Machine */

/**
 * What the diagram and the outline both show.
 * @typedef {object} Scene
 * @property {StateTree} tree
 * @property {number[]} [counts] By state. The past has none.
 * @property {Set<number>} active
 * @property {Set<string>} taken Arrows, by key.
 * @property {Map<string, import("./arrows.js").ArrowRate>} rates
 * @property {(path: string) => Partial<import("./route.js").Route>} choose Lists a state's instances.
 */

export class Stage {
  /** @type {StateTree | undefined} */
  tree;
  /** @type {import("./types.js").Rollout | undefined} */
  rollout;
  #wanted = { name: "", version: 0 };
  #diagram = new Diagram();
  #outline = new Outline();
  /** The state in view while none is chosen; -1 until known. It does not follow the counts. */
  #home = -1;
  /** The state that the drawing is centered on; -1 until there is a drawing. */
  #around = -1;
  #drawing = false;
  #partial = false;
  #problem = "";
  #note = "";
  // Poll the definition, since a server with a new store may give this version to another source.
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
   * @param {string} name Empty for none.
   * @param {number} version
   */
  want(name, version) {
    if (name === this.#wanted.name && version === this.#wanted.version) return;
    if (name !== this.#wanted.name) this.rollout = undefined;
    this.#adopt(undefined);
    this.#wanted = { name, version };
    if (name) this.#poll.restart();
    else this.#poll.stop();
  }

  /**
   * @param {Fleet | undefined} fleet Of all versions.
   * @param {Instance | undefined} instance
   * @param {History} history
   */
  render(fleet, instance, history) {
    const tree = this.tree;
    const asOutline = route().view === "outline" || Boolean(this.#problem);
    const { version, kind, withdrawn } = tree?.machine ?? {};
    setText(byId("definition-name"), this.#wanted.name);
    const heading = `v${version} ${kind}`.trim() + (withdrawn ? ", withdrawn" : "");
    setText(byId("definition-kind"), tree ? heading : "");
    setText(byId("stage-note"), this.#problem || (asOutline ? "" : this.#note));
    byId("diagram").hidden = byId("zoom").hidden = asOutline;
    byId("outline").hidden = !asOutline || !tree;
    byId("show-diagram").setAttribute("aria-pressed", `${!asOutline}`);
    byId("show-outline").setAttribute("aria-pressed", `${asOutline}`);
    if (!tree) return;

    const own = fleet?.versions.find((one) => one.version === version);
    const leaves = tree.numbersOf(instance?.states);
    const move = tree.machine.arrows.length ? history.moveTo(instance) : undefined;
    const explanation = move && history.explain(move);
    // A count is of one version, so the list that it opens must be too.
    const narrowed = own?.total === fleet?.total ? {} : { version: `${version}` };
    /** @type {Scene} */
    const scene = {
      tree,
      counts: route().at ? undefined : tree.count(own?.byState),
      active: new Set(leaves.flatMap((leaf) => tree.lineOf(leaf).slice(0, -1))),
      taken: explanation ? takenArrows(tree, move, explanation) : new Set(),
      rates: arrowRates(tree, route().instance ? [] : (own?.moves ?? [])),
      choose: (path) => ({ ...toggled("state", path), ...narrowed }),
    };
    if (this.#home < 0) this.#home = tree.home(own?.byState);
    const [focus = this.#home] = [...leaves, ...tree.numbersOf([route().state])];
    this.#home = focus;
    if (asOutline) {
      this.#outline.paint(scene);
      return this.#outline.reveal(scene, focus);
    }
    if (this.#needsDrawing(focus)) this.#draw(tree, focus);
    this.#diagram.paint(scene);
    if (!this.#drawing) this.#diagram.reveal(focus);
  }

  /**
   * A partial drawing is redrawn when the user chooses a state, or when the instance moves to a
   * state outside it.
   * @param {number} focus
   */
  #needsDrawing(focus) {
    if (this.#drawing || focus === this.#around) return false;
    if (this.#around < 0) return true;
    return this.#partial && !(route().instance && this.#diagram.has(focus));
  }

  /**
   * @param {StateTree} tree
   * @param {number} around
   */
  async #draw(tree, around) {
    this.#drawing = true;
    try {
      const { name, version, states } = tree.machine;
      const { svg, shown } = await call("diagram", { name, version, around: states[around].path });
      if (tree !== this.tree || byId("diagram").hidden) return;
      this.#diagram.show(svg, tree.machine);
      this.#around = around;
      this.#partial = shown < states.length - 1;
      const part = `Showing ${shown} of ${formatCount(states.length - 1)} states.`;
      this.#note = this.#partial ? `${part} Choose any state to see those around it.` : "";
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.isOutage) await sleep(RETRY_MS);
      else if (tree === this.tree) this.#problem = `No diagram: ${error.message}`;
    } finally {
      this.#drawing = false;
      this.onChange();
    }
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const known = this.tree?.machine.fingerprint;
    const answer = await call("machine", { ...this.#wanted, known }, signal);
    this.rollout = answer.rollout;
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
    this.tree = machine && new StateTree(machine);
    this.#home = this.#around = -1;
    this.#problem = this.#note = "";
    this.#diagram.clear();
    this.onChange();
  }
}
