// Formats numbers, times and values as text.

const LONGEST_VALUE = 2000;

/** @param {number} number */
export function formatCount(number) {
  return number.toLocaleString("en");
}

/** @param {number | undefined} perSecond */
export function formatRate(perSecond) {
  if (perSecond === undefined) return "–";
  return perSecond.toLocaleString("en", { maximumFractionDigits: perSecond < 10 ? 1 : 0 });
}

/**
 * Such as 2030-01-31 08:00:00, in the browser's time zone.
 * @param {string} time
 */
export function formatTime(time) {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", " ");
}

/** @param {number} milliseconds */
export function formatDuration(milliseconds) {
  const seconds = Math.max(0, milliseconds) / 1000;
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m ${Math.floor(seconds % 60)}s`;
  const hours = Math.floor(minutes / 60);
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/**
 * "RUN_STATUS_PAUSED" becomes "paused".
 * @param {string} name
 */
export function enumWord(name) {
  return name.slice(name.lastIndexOf("_") + 1).toLowerCase();
}

/** @param {unknown} value */
export function formatValue(value) {
  // The server sends an object's keys in an order that differs from call to call.
  const json = JSON.stringify(value, (_, part) =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(sortedEntries(part))
      : part,
  );
  return json.length > LONGEST_VALUE ? `${json.slice(0, LONGEST_VALUE)}…` : json;
}

/** @param {import("./types.js").Fields} [fields] */
export function formatFields(fields) {
  return sortedEntries(fields)
    .map(([name, value]) => `${name} = ${formatValue(value)}`)
    .join(", ");
}

/**
 * @param {string} name
 * @param {import("./types.js").Fields} [fields]
 */
export function formatCall(name, fields) {
  const inside = formatFields(fields);
  return inside ? `${name}(${inside})` : name;
}

/**
 * @template Value
 * @param {Record<string, Value>} [object]
 */
export function sortedEntries(object = {}) {
  return Object.entries(object).sort(([a], [b]) => compareNames(a, b));
}

/** Puts door-2 before door-10. */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;
