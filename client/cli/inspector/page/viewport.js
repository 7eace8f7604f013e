// Pans and zooms an SVG by pointer, wheel and keyboard.

import { byId } from "./dom.js";

const MARGIN = 24;
const LARGEST_FIT = 1.5;
const SMALLEST_READABLE = 0.55;
const ZOOM_STEP = 1.25;
const KEY_STEP = 60;
const DRAG_THRESHOLD = 4;

export class Viewport {
  /** @type {SVGSVGElement | undefined} */
  #svg;
  #size = { width: 1, height: 1 };
  // The point of the drawing at the middle of the frame, and the pixels per unit of the drawing.
  #x = 0;
  #y = 0;
  #scale = 1;
  #fitted = true;

  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.frame = frame;
    new ResizeObserver(() => (this.#fitted ? this.fit() : this.#apply())).observe(frame);
    frame.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => this.#onPointerDown(event));
    frame.addEventListener("keydown", (event) => this.#onKey(event));
    byId("zoom-in").onclick = () => this.#zoom(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.#zoom(1 / ZOOM_STEP);
    byId("zoom-fit").onclick = () => this.fit();
  }

  /** @param {SVGSVGElement} svg */
  show(svg) {
    const { width, height } = svg.viewBox.baseVal;
    this.#svg = svg;
    this.#size = { width, height };
    this.frame.replaceChildren(svg);
    this.fit();
  }

  fit() {
    const { width, height } = this.#size;
    const across = (this.frame.clientWidth - 2 * MARGIN) / width;
    const down = (this.frame.clientHeight - 2 * MARGIN) / height;
    this.#scale = Math.max(0.01, Math.min(across, down, LARGEST_FIT));
    this.#x = width / 2;
    this.#y = height / 2;
    this.#fitted = true;
    this.#apply();
  }

  /**
   * Pans and zooms as needed to make a part of the drawing visible and large enough to read.
   * @param {Element} part
   */
  reveal(part) {
    if (this.frame.hidden) return;
    const tooSmall = this.#scale < SMALLEST_READABLE;
    if (tooSmall) this.#zoom(1 / this.#scale);
    const box = part.getBoundingClientRect();
    const frame = this.frame.getBoundingClientRect();
    const right = box.x + box.width / 2 - (frame.x + frame.width / 2);
    const down = box.y + box.height / 2 - (frame.y + frame.height / 2);
    const outside = Math.abs(right) > frame.width / 2 || Math.abs(down) > frame.height / 2;
    if (tooSmall || outside) this.#pan(right, down);
  }

  #apply() {
    const width = this.frame.clientWidth / this.#scale;
    const height = this.frame.clientHeight / this.#scale;
    const box = [this.#x - width / 2, this.#y - height / 2, width, height];
    this.#svg?.setAttribute("viewBox", box.join(" "));
  }

  /**
   * @param {number} right In pixels.
   * @param {number} down
   */
  #pan(right, down) {
    this.#x += right / this.#scale;
    this.#y += down / this.#scale;
    this.#fitted = false;
    this.#apply();
  }

  /**
   * Zooms about the point that is `right` and `down` pixels from the middle of the frame.
   * @param {number} factor
   */
  #zoom(factor, right = 0, down = 0) {
    this.#pan(right, down);
    this.#scale = Math.min(8, Math.max(0.01, this.#scale * factor));
    this.#pan(-right, -down);
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    event.preventDefault();
    const { x, y, width, height } = this.frame.getBoundingClientRect();
    const factor = Math.exp(-event.deltaY / 500);
    this.#zoom(factor, event.clientX - x - width / 2, event.clientY - y - height / 2);
  }

  /** @param {PointerEvent} start */
  #onPointerDown(start) {
    let last = start;
    this.frame.onpointermove = (move) => {
      if (move.buttons !== 1) return void (this.frame.onpointermove = null);
      const right = last.clientX - move.clientX;
      const down = last.clientY - move.clientY;
      if (last === start && Math.hypot(right, down) < DRAG_THRESHOLD) return;
      // Capturing the pointer also stops the end of a drag from counting as a click on a state.
      this.frame.setPointerCapture(move.pointerId);
      this.#pan(right, down);
      last = move;
    };
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const action = {
      ArrowLeft: () => this.#pan(-KEY_STEP, 0),
      ArrowRight: () => this.#pan(KEY_STEP, 0),
      ArrowUp: () => this.#pan(0, -KEY_STEP),
      ArrowDown: () => this.#pan(0, KEY_STEP),
      "+": () => this.#zoom(ZOOM_STEP),
      "=": () => this.#zoom(ZOOM_STEP),
      "-": () => this.#zoom(1 / ZOOM_STEP),
      0: () => this.fit(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
