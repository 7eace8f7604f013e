// Builds and updates elements. Text only ever enters the page as text nodes, never as markup.

import { isolateDirections } from "./directions.js";

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children)
    element.append(...(typeof child === "string" ? isolateDirections(child) : [child]));
  return element;
}

/**
 * Leaves equal text alone, so that a selection survives and a screen reader does not repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.replaceChildren(...isolateDirections(text));
}

/**
 * Gives `parent` one child for each item. A child with the same key is reused, so it keeps focus.
 * @template {{key: string}} Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} create
 * @param {(child: HTMLElement, item: Item) => void} [update]
 */
export function syncChildren(parent, items, create, update) {
  const wanted = new Set(items.map((item) => item.key));
  const kept = new Map();
  for (const child of /** @type {HTMLElement[]} */ ([...parent.children])) {
    if (wanted.has(child.dataset.key ?? "")) kept.set(child.dataset.key, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const item of items) {
    const child = kept.get(item.key) ?? create(item);
    child.dataset.key = item.key;
    update?.(child, item);
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Brings a part into its frame's view. Unlike scrollIntoView(), it leaves the page where it is.
 * @param {HTMLElement} frame
 * @param {Element | null} part
 */
export function scrollWithin(frame, part) {
  const outer = frame.getBoundingClientRect();
  const { top, bottom } = part?.getBoundingClientRect() ?? outer;
  if (top < outer.top || bottom > outer.bottom)
    frame.scrollTop += top - outer.top - outer.height / 2;
}

/**
 * Fills a select or a datalist.
 * @param {HTMLElement} parent
 * @param {string[]} values
 * @param {string} [blank] The text of the empty value.
 */
export function showOptions(parent, values, blank) {
  const items = values.map((key) => ({ key }));
  syncChildren(parent, items, ({ key }) => new Option(key || blank, key));
}

/**
 * Makes a button do `press`, or with a `refusal` say why it cannot. A really disabled button would
 * lose the keyboard's focus.
 * @param {HTMLElement} button
 * @param {string} refusal
 * @param {() => void} press
 */
export function setUpButton(button, refusal, press) {
  button.setAttribute("aria-disabled", `${Boolean(refusal)}`);
  button.title = refusal;
  // A double click and a key that is held down each count as one press.
  button.onclick = (event) => {
    if (refusal || event.detail > 1) event.preventDefault();
    else press();
  };
  button.onkeydown = (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  };
}
