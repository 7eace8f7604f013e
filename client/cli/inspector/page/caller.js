// Learns the name, role and scope of the token that `statehive inspect` calls with.

import { Poll, call } from "./api.js";
import { byId, setText } from "./dom.js";
import { enumWord } from "./format.js";

/** @typedef {import("./types.js").Token} Token */

export class Caller {
  /** True until the server says otherwise. It has the last word on each command anyway. */
  mayWrite = true;
  // Poll, since a server can reload its tokens. An outage is shown by the poll of the figures.
  poll = new Poll(
    10_000,
    (signal) => this.#load(signal),
    () => {},
  );

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    /** @type {Token} */
    const token = await call("caller", {}, signal);
    this.mayWrite = enumWord(token.role) !== "read";
    byId("caller").title = describeToken(token);
    setText(byId("caller"), byId("caller").title);
    this.onChange();
  }
}

/** @param {Token} token */
function describeToken({ name, role, scope: { definitions, idPrefixes } = {} }) {
  const ids = idPrefixes && `ids ${idPrefixes.map((prefix) => `${prefix}…`).join(", ")}`;
  return [name, enumWord(role), definitions?.join(", "), ids].filter(Boolean).join(" · ");
}
