// Answers questions about the states of one version of a definition, which it knows by number.

/** @typedef {import("./types.js").Machine} Machine */

export class StateTree {
  /** @type {Map<string, number>} */
  #numbers;

  /** @param {Machine} machine */
  constructor(machine) {
    this.machine = machine;
    this.states = machine.states;
    this.#numbers = new Map(this.states.map(({ path }, state) => [path, state]));
    this.#numbers.delete("");
  }

  /**
   * Leaves out the paths that this version lacks.
   * @param {string[]} paths
   */
  numbersOf(paths = []) {
    return paths.flatMap((path) => this.#numbers.get(path) ?? []);
  }

  /**
   * The state and those above it, up to and with the root.
   * @param {number} state
   */
  lineOf(state) {
    const line = [];
    for (; state >= 0; state = this.states[state].parent) line.push(state);
    return line;
  }

  /**
   * Adds up figures of leaves. A parent has the sum of its children, or their maximum if it is
   * parallel.
   * @param {Iterable<[number, number]>} ofLeaves
   * @returns {Map<number, number>} Without the states that have nothing.
   */
  addUp(ofLeaves) {
    const sums = new Map(ofLeaves);
    const involved = new Set([...sums.keys()].flatMap((leaf) => this.lineOf(leaf)));
    for (const state of [...involved].sort((a, b) => b - a).slice(0, -1)) {
      const { parent } = this.states[state];
      const [own, others] = [sums.get(state) ?? 0, sums.get(parent) ?? 0];
      sums.set(parent, this.states[parent].parallel ? Math.max(own, others) : own + others);
    }
    return sums;
  }

  /**
   * The number of instances in each state.
   * @param {Map<string, number>} byLeaf
   */
  count(byLeaf = new Map()) {
    const sums = this.addUp(
      [...byLeaf].flatMap(([path, count]) =>
        this.numbersOf([path]).map((leaf) => /** @type {[number, number]} */ ([leaf, count])),
      ),
    );
    return this.states.map((_, state) => sums.get(state) ?? 0);
  }

  /**
   * Where to open a diagram: at the leaf with most instances, or else where the machine begins.
   * @param {Map<string, number>} byLeaf
   */
  home(byLeaf = new Map()) {
    const occupied = [...byLeaf].filter(([, count]) => count > 0).sort((a, b) => b[1] - a[1]);
    const [fullest] = this.numbersOf(occupied.map(([path]) => path));
    // Only a state tree's root is drawn.
    if (this.machine.kind === "state tree") return fullest ?? 0;
    return fullest ?? this.states[0].initial?.[0] ?? Math.min(1, this.states.length - 1);
  }
}
