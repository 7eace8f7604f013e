// Builds and updates elements. Text only ever enters the page as text nodes, never as markup.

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
  element.append(...children);
  return element;
}

/**
 * Leaves equal text alone, so that a selection survives and a screen reader does not repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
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
 * @typedef {object} Row
 * @property {string} key
 * @property {string} name
 * @property {string} value
 * @property {string} [link]
 * @property {boolean} [current] Whether it is the chosen one.
 * @property {boolean} [active] Whether it is a state that the instance is in.
 * @property {number} [share] The length of its bar, from 0 to 1.
 * @property {number} [depth]
 */

/**
 * Fills a list of the class "rows". Tab stops at only one link in it; arrow keys reach the rest.
 * @param {HTMLElement} list
 * @param {Row[]} rows
 */
export function showRows(list, rows) {
  const tabStop = rows.find((row) => row.current) ?? rows[0];
  const create = (/** @type {Row} */ row) =>
    make("li", "", make(row.link ? "a" : "div", "", make("span"), make("span")));
  syncChildren(list, rows, create, (item, row) => {
    const line = /** @type {HTMLElement} */ (item.children[0]);
    setText(line.children[0], row.name);
    setText(line.children[1], row.value);
    line.title = `${row.name}  ${row.value}`;
    line.classList.toggle("active", Boolean(row.active));
    line.style.setProperty("--share", `${100 * (row.share ?? 0)}%`);
    line.style.setProperty("--depth", `${row.depth ?? 0}`);
    if (!row.link) return;
    line.setAttribute("href", row.link);
    line.setAttribute("aria-current", `${Boolean(row.current)}`);
    line.tabIndex = row === tabStop ? 0 : -1;
  });
  list.onkeydown = moveAmongRows;
}

/** @param {KeyboardEvent} event */
function moveAmongRows(event) {
  const links = [.../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("a")];
  const at = links.findIndex((link) => link === event.target);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  links[to]?.focus();
}

/**
 * Fills a list of the class "pairs".
 * @param {HTMLElement} list
 * @param {[string, string][]} pairs
 */
export function showPairs(list, pairs) {
  const items = pairs.map(([name, value], index) => ({ key: `${index}`, name, value }));
  const create = () => make("li", "", make("span"), make("span"));
  syncChildren(list, items, create, (item, { name, value }) => {
    setText(item.children[0], name);
    setText(item.children[1], value);
  });
}
