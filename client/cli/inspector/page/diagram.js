// Shows Graphviz's drawing of a machine, with a count on each state and active states highlighted.

import { byId, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { go, route, toggled } from "./route.js";
import { Viewport } from "./viewport.js";

/** @typedef {import("./types.js").Machine} Machine */

const BADGE_HEIGHT = 16;
const BADGE_ROOM = 40;
const DIGIT_WIDTH = 6.5;

export class Diagram {
  #viewport = new Viewport(byId("diagram"));
  /** @type {Map<number, {shape: SVGGElement, badge: SVGElement, path: string}>} By state. */
  #boxes = new Map();
  /** @type {Element[]} */
  #edges = [];
  #revealed = -1;

  clear() {
    this.#boxes.clear();
    this.#edges = [];
    this.#revealed = -1;
    byId("diagram").replaceChildren();
  }

  /**
   * @param {string} text An SVG file, whose states have the ids state-0, state-1 and so on.
   * @param {Machine} machine
   */
  show(text, machine) {
    this.clear();
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").querySelector("svg");
    if (!svg) return;
    // Remove the titles, which would show the nodes' internal names as tooltips.
    for (const title of svg.querySelectorAll("title")) title.remove();
    this.#viewport.show(svg);
    this.#edges = [...svg.querySelectorAll(".edge")];
    const arrowheads = this.#edges.flatMap(
      (edge) => edge.querySelector("polygon")?.getBBox() ?? [],
    );
    for (const shape of svg.querySelectorAll("g")) {
      const state = Number(/^state-(\d+)$/.exec(shape.id)?.[1]);
      if (!state || state >= machine.states.length) continue;
      // In a behavior tree only the leaves that can run have a path to filter by.
      const { path } = machine.states[state];
      if (path) makeButton(shape, () => go(toggled("state", path)));
      this.#boxes.set(state, { shape, badge: addBadge(shape, arrowheads), path });
    }
  }

  /** @param {number} state */
  has(state) {
    return this.#boxes.has(state);
  }

  /**
   * Brings a state into view, but only once, so that the user can then pan away from it.
   * @param {number} state
   */
  reveal(state) {
    const box = this.#boxes.get(state);
    if (box && state !== this.#revealed) this.#viewport.reveal(box.shape);
    this.#revealed = state;
  }

  /**
   * @param {number[]} counts By state.
   * @param {Set<number>} active
   * @param {{exited: Set<number>, entered: Set<number>}} lastMove
   */
  paint(counts, active, { exited, entered }) {
    const chosen = route().state;
    for (const [state, { shape, badge, path }] of this.#boxes) {
      shape.classList.toggle("active", active.has(state));
      setBadge(badge, counts[state]);
      if (!path) continue;
      shape.setAttribute("aria-pressed", `${path === chosen}`);
      const lit = active.has(state) ? ", active" : "";
      shape.setAttribute("aria-label", `${path}, ${counts[state]} instances${lit}`);
    }
    const ends = (/** @type {Element} */ edge) => edge.id.split("-").slice(1).map(Number);
    const fitting = this.#edges.filter(
      (edge) =>
        edge.id.startsWith("arrow-") && exited.has(ends(edge)[0]) && entered.has(ends(edge)[1]),
    );
    for (const edge of this.#edges) {
      // A change does not name its transition, so highlight an arrow only if no other fits.
      const taken = fitting.length === 1 && fitting[0] === edge;
      const leadsToActive = edge.id.startsWith("branch-") && active.has(ends(edge)[0]);
      edge.classList.toggle("active", taken || leadsToActive);
    }
  }
}

/**
 * @param {SVGElement} shape
 * @param {() => void} press
 */
function makeButton(shape, press) {
  shape.setAttribute("role", "button");
  shape.tabIndex = 0;
  shape.onclick = press;
  shape.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    press();
  };
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function makeSvg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}

/**
 * Adds an empty badge on top of the drawing, at a corner of `shape` where it hides no arrowhead.
 * @param {SVGGElement} shape
 * @param {DOMRect[]} arrowheads
 */
function addBadge(shape, arrowheads) {
  const { x, y, width, height } = (shape.querySelector("path") ?? shape).getBBox();
  const [left, right, top, bottom] = [x + 8, x + width - 8, y - 3, y + height + 3];
  const corners = [
    [right, top],
    [left, top],
    [right, bottom],
    [left, bottom],
  ];
  const isClear = (/** @type {number[]} */ [across, down]) =>
    arrowheads.every(
      (head) => Math.abs(head.x + 3 - across) > 26 || Math.abs(head.y + 3 - down) > 14,
    );
  const corner = corners.find(isClear) ?? corners[0];
  const badge = makeSvg("g", {
    class: "count",
    transform: `translate(${corner})`,
    "data-of": shape.id,
    "data-outward": corner[0] === right ? 1 : -1,
  });
  badge.append(
    makeSvg("rect", { y: -BADGE_HEIGHT / 2, height: BADGE_HEIGHT, rx: BADGE_HEIGHT / 2 }),
    makeSvg("text", { y: 3.5, "text-anchor": "middle" }),
  );
  shape.closest(".graph")?.append(badge);
  return badge;
}

/**
 * @param {SVGElement} badge
 * @param {number} count
 */
function setBadge(badge, count) {
  const [rect, text] = badge.children;
  const label = formatCount(count);
  const width = label.length * DIGIT_WIDTH + 10;
  badge.setAttribute("visibility", count ? "visible" : "hidden");
  // A long number grows away from the shape, so that it covers no arrows.
  const middle = (Number(badge.dataset.outward) * Math.max(0, width - BADGE_ROOM)) / 2;
  text.setAttribute("x", `${middle}`);
  rect.setAttribute("x", `${middle - width / 2}`);
  rect.setAttribute("width", `${width}`);
  setText(text, label);
}
