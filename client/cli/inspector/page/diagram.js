// Shows Graphviz's drawing of a machine, and paints a scene on it.

import { formatArrowRate } from "./arrows.js";
import { byId, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { go, route } from "./route.js";
import { Viewport } from "./viewport.js";

/** @typedef {import("./stage.js").Scene} Scene */
/** @typedef {import("./types.js").Machine} Machine */

const BADGE_HEIGHT = 16;
const BADGE_ROOM = 40;
const DIGIT_WIDTH = 6.5;
// Shares of an arrow's length, at which its rate may go.
const RATE_PLACES = [0.5, 0.35, 0.65, 0.25, 0.75];

export class Diagram {
  #viewport = new Viewport(byId("diagram"));
  /** @type {Map<number, {shape: SVGGElement, badge: SVGElement, path: string}>} By state. */
  #boxes = new Map();
  /** @type {Map<string, {shape: Element, badge: SVGElement}>} By arrowKey(). */
  #arrows = new Map();
  /** @type {Map<number, Element>} A tree's lines, by the state that each leads to. */
  #branches = new Map();
  #revealed = -1;
  /** @type {Scene | undefined} */
  #scene;

  constructor() {
    byId("diagram").addEventListener("focusin", ({ target }) => {
      // A click focuses a state too, but must not move it from under the pointer.
      if (target instanceof SVGGElement && target.matches(":focus-visible"))
        this.#viewport.reveal(faceOf(target));
    });
  }

  clear() {
    for (const parts of [this.#boxes, this.#arrows, this.#branches]) parts.clear();
    this.#revealed = -1;
    byId("diagram").replaceChildren();
  }

  /**
   * @param {string} text An SVG file, with the ids that diagram/formats.h describes.
   * @param {Machine} machine
   */
  show(text, machine) {
    this.clear();
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").querySelector("svg");
    if (!svg) return;
    // Remove the titles, which would show the nodes' internal names as tooltips.
    for (const title of svg.querySelectorAll("title")) title.remove();
    this.#viewport.show(svg);
    const arrowheads = [...svg.querySelectorAll(".edge")].flatMap(
      (edge) => edge.querySelector("polygon")?.getBBox() ?? [],
    );
    for (const shape of svg.querySelectorAll("g")) {
      const [, kind, key] = /^(\w+)-(.+)$/.exec(shape.id) ?? [];
      if (kind === "arrow") this.#arrows.set(key, { shape, badge: addRateBadge(shape) });
      if (kind === "branch") this.#branches.set(Number(key), shape);
      if (kind !== "state" || Number(key) >= machine.states.length) continue;
      // In a behavior tree only the leaves that can run have a path to filter by.
      const { path } = machine.states[Number(key)];
      if (path) makeButton(shape, () => this.#scene && go(this.#scene.choose(path)));
      this.#boxes.set(Number(key), { shape, badge: addCountBadge(shape, arrowheads), path });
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
    if (state === this.#revealed) return;
    const box = this.#boxes.get(state);
    if (box && this.#revealed < 0) this.#viewport.openAt(faceOf(box.shape));
    else if (box) this.#viewport.reveal(faceOf(box.shape));
    if (box) this.#revealed = state;
  }

  /** @param {Scene} scene */
  paint(scene) {
    this.#scene = scene;
    const { counts, active, taken, rates } = scene;
    const chosen = route().state;
    for (const [state, { shape, badge, path }] of this.#boxes) {
      shape.classList.toggle("active", active.has(state));
      setBadge(badge, counts?.[state] ? formatCount(counts[state]) : "");
      if (!path) continue;
      shape.setAttribute("aria-pressed", `${path === chosen}`);
      const words = [path, counts && `${counts[state]} instances`, active.has(state) && "active"];
      shape.setAttribute("aria-label", words.filter(Boolean).join(", "));
    }
    for (const [key, { shape, badge }] of this.#arrows) {
      shape.classList.toggle("active", taken.has(key));
      shape.classList.toggle("busy", rates.has(key));
      setBadge(badge, formatArrowRate(rates.get(key)));
    }
    for (const [state, line] of this.#branches) line.classList.toggle("active", active.has(state));
  }
}

/**
 * The part of a state that must be in view. A group may be larger than the frame, so it is its title.
 * @param {SVGGElement} shape
 */
function faceOf(shape) {
  return (shape.classList.contains("cluster") && shape.querySelector("text")) || shape;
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
function addCountBadge(shape, arrowheads) {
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
  return addBadge(shape, "count", corner, corner[0] === right ? 1 : -1);
}

/**
 * Adds an empty badge on an arrow, where it does not hide the arrow's label.
 * @param {SVGGElement} arrow
 */
function addRateBadge(arrow) {
  const line = arrow.querySelector("path");
  const texts = [...arrow.querySelectorAll("text")].map((text) => text.getBBox());
  const points = RATE_PLACES.map(
    (share) => line?.getPointAtLength(line.getTotalLength() * share) ?? new DOMPoint(),
  );
  const isClear = (/** @type {DOMPoint} */ { x, y }) =>
    texts.every(
      (text) =>
        2 * Math.abs(text.x + text.width / 2 - x) > text.width + BADGE_ROOM ||
        2 * Math.abs(text.y + text.height / 2 - y) > text.height + BADGE_HEIGHT,
    );
  const clear = points.find(isClear);
  if (clear) return addBadge(arrow, "rate", [clear.x, clear.y], 0);
  // Graphviz puts a label to the right of its arrow, so the left is free.
  return addBadge(arrow, "rate", [points[0].x - BADGE_ROOM / 2 + 4, points[0].y], -1);
}

/**
 * @param {SVGGElement} shape
 * @param {string} className
 * @param {number[]} point
 * @param {number} outward To which side a long text grows: -1, 1, or 0 for both.
 */
function addBadge(shape, className, point, outward) {
  const badge = makeSvg("g", {
    class: className,
    transform: `translate(${point})`,
    "data-of": shape.id,
    "data-outward": outward,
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
 * @param {string} label Empty to hide it.
 */
function setBadge(badge, label) {
  const [rect, text] = badge.children;
  const width = label.length * DIGIT_WIDTH + 10;
  badge.setAttribute("visibility", label ? "visible" : "hidden");
  // A long number grows away from the shape, so that it covers no arrows.
  const middle = (Number(badge.dataset.outward) * Math.max(0, width - BADGE_ROOM)) / 2;
  text.setAttribute("x", `${middle}`);
  rect.setAttribute("x", `${middle - width / 2}`);
  rect.setAttribute("width", `${width}`);
  setText(text, label);
}
