// Keeps the current view in the page's address, so that every view can be linked to.

/**
 * A field that is not in the address is empty.
 * @typedef {object} Route
 * @property {string} definition
 * @property {string} instance
 * @property {string} id The start of the ids to list.
 * @property {string} state
 * @property {string} tag
 * @property {string} view "outline", or empty for the diagram.
 */

/** @returns {Route} */
export function route() {
  const empty = { definition: "", instance: "", id: "", state: "", tag: "", view: "" };
  return { ...empty, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

/** @param {Partial<Route>} changes */
export function linkTo(changes) {
  const fields = Object.entries({ ...route(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields)}`;
}

/** @param {Partial<Route>} changes */
export function go(changes) {
  location.hash = linkTo(changes);
}

/**
 * Like go(), but adds no entry for the Back button.
 * @param {Partial<Route>} changes
 */
export function amend(changes) {
  location.replace(linkTo(changes));
}

/**
 * The change that sets a filter, or clears it if it has that value already.
 * @param {"state" | "tag"} field
 * @param {string} value
 */
export function toggled(field, value) {
  return { [field]: route()[field] === value ? "" : value };
}
