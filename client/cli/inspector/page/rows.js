// Fills the page's lists, whose rows each have a name and a value.

import { make, setText, syncChildren } from "./dom.js";

// A name that does not fit loses its middle, since ids and paths often differ only at their ends.
const LONGEST_UNSPLIT_NAME = 16;
const KEPT_END = 8;
const characters = new Intl.Segmenter();

/**
 * @typedef {object} Row
 * @property {string} key
 * @property {string} name
 * @property {string} value
 * @property {string} [link]
 * @property {boolean} [current] Whether it is the chosen one.
 * @property {string} [look] Its classes: "active", "arrow", "bad" or "gone".
 * @property {boolean} [phrase] Whether the name is made of several, and so is never split.
 * @property {number} [share] The length of its bar, from 0 to 1.
 * @property {number} [depth]
 */

/**
 * Fills a list of the class "rows". Tab stops at only one link in it; arrow keys reach the rest.
 * @param {HTMLElement} list
 * @param {Row[]} rows
 */
export function showRows(list, rows) {
  const tabStop = rows.find((row) => row.current) ?? rows.find((row) => row.link);
  const create = (/** @type {Row} */ row) =>
    make("li", "", make(row.link ? "a" : "div", "", make("span", "name"), make("span", "value")));
  syncChildren(list, rows, create, (item, row) => {
    const line = /** @type {HTMLElement} */ (item.children[0]);
    showName(/** @type {HTMLElement} */ (line.children[0]), row);
    setText(line.children[1], row.value);
    line.title = `${row.name}  ${row.value}`;
    line.className = row.look ?? "";
    line.style.setProperty("--share", `${100 * (row.share ?? 0)}%`);
    line.style.setProperty("--depth", `${row.depth ?? 0}`);
    if (!row.link) return;
    line.setAttribute("href", row.link);
    line.setAttribute("aria-current", `${Boolean(row.current)}`);
    line.tabIndex = row === tabStop ? 0 : -1;
  });
  list.onkeydown = moveAmongRows;
}

/**
 * @param {HTMLElement} element
 * @param {Row} row
 */
function showName(element, { name, phrase }) {
  if (element.textContent === name) return;
  const all = [...characters.segment(name)];
  const end = phrase || all.length <= LONGEST_UNSPLIT_NAME ? undefined : all.at(-KEPT_END)?.index;
  element.replaceChildren(make("span", "", name.slice(0, end)));
  if (end) element.append(make("span", "end", name.slice(end)));
  element.dir = end && /^\p{sc=Hebrew}|^\p{sc=Arabic}/u.test(name) ? "rtl" : "ltr";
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
