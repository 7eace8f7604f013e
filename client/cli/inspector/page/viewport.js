// Pans and zooms an SVG by pointer, wheel and keyboard.

import { byId } from "./dom.js";

const MARGIN = 24;
const LARGEST_FIT = 1.5;
// At this scale a state's title is 9 pixels high.
const SMALLEST_READABLE = 0.75;
const OPENING_SCALE = 0.9;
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
  /** @type {(() => void) | undefined} Repeated when the frame is resized, until the user moves. */
  #place;

  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.frame = frame;
    new ResizeObserver(() => (this.#place ? this.#place() : this.#apply())).observe(frame);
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
    this.#place = () => this.fit();
    this.#apply();
  }

  /**
   * Shows the whole drawing if that can be read, and otherwise what is around one part.
   * @param {Element} part
   */
  openAt(part) {
    this.fit();
    if (this.#scale < SMALLEST_READABLE) this.reveal(part);
    this.#place = () => this.openAt(part);
  }

  /**
   * Pans and zooms as needed to make a part of the drawing visible and large enough to read.
   * @param {Element} part
   */
  reveal(part) {
    if (!this.frame.clientWidth) return;
    const tooSmall = this.#scale < SMALLEST_READABLE;
    if (tooSmall) this.#zoom(OPENING_SCALE / this.#scale);
    const box = part.getBoundingClientRect();
    const frame = this.frame.getBoundingClientRect();
    const right = box.x + box.width / 2 - (frame.x + frame.width / 2);
    const down = box.y + box.height / 2 - (frame.y + frame.height / 2);
    const outside =
      2 * Math.abs(right) + box.width > frame.width ||
      2 * Math.abs(down) + box.height > frame.height;
    if (!tooSmall && !outside) return;
    // Stop at the drawing's edges, so that the frame is not half empty.
    const within = (/** @type {number[]} */ ...[middle, length, pixels]) => {
      const half = Math.min(length, (pixels - 2 * MARGIN) / this.#scale) / 2;
      return Math.min(Math.max(middle, half), length - half);
    };
    this.#x = within(this.#x + right / this.#scale, this.#size.width, frame.width);
    this.#y = within(this.#y + down / this.#scale, this.#size.height, frame.height);
    this.#pan(0, 0);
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
    this.#place = undefined;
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
