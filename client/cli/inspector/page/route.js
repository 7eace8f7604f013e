// Keeps the current view in the page's address, so that every view can be linked to.

/** The fields that narrow the list of instances. `id` is the start of the ids. */
export const NO_FILTER = { id: "", state: "", status: "", tag: "", where: "", parent: "" };

/** A field that is not in the address is empty. */
const EMPTY_ROUTE = {
  definition: "",
  version: "",
  instance: "",
  /** A revision of the instance, to look at in place of the present. */
  at: "",
  ...NO_FILTER,
  /** "outline", or empty for the diagram. */
  view: "",
};

/** @typedef {typeof EMPTY_ROUTE} Route */

/** @returns {Route} */
export function route() {
  const fields = {
    ...EMPTY_ROUTE,
    ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
  };
  const number = (/** @type {string} */ text) => (/^[1-9]\d*$/.test(text) ? text : "");
  return { ...fields, version: number(fields.version), at: number(fields.at) };
}

/** @param {Partial<Route>} changes */
export function linkTo(changes) {
  // A revision belongs to one instance.
  const changed = { ...route(), ...("instance" in changes && { at: "" }), ...changes };
  return `#${new URLSearchParams(Object.entries(changed).filter(([, value]) => value))}`;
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
 * @param {"state" | "status" | "tag"} field
 * @param {string} value
 * @returns {Partial<Route>}
 */
export function toggled(field, value) {
  return { [field]: route()[field] === value ? "" : value, id: "", parent: "" };
}
