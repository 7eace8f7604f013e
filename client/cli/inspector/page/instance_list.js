// Shows the filter form, and one page of the instances that it selects.

import { ApiError, Poll, call } from "./api.js";
import { byId, inputById, make, setText, showRows, syncChildren } from "./dom.js";
import { compareNames, enumWord } from "./format.js";
import { amend, go, linkTo, route } from "./route.js";

/** @typedef {import("./types.js").Instance} Instance */

const PAGE_SIZE = 50;
const MOST_SUGGESTIONS = 200;
const TYPING_PAUSE_MS = 200;

export class InstanceList {
  #filter = "";
  /** The token of each page up to the one that is shown. */
  #tokens = [""];
  #nextToken = "";
  /** @type {Instance[]} */
  #instances = [];
  #loaded = false;
  #poll = new Poll(
    1000,
    (signal) => this.#load(signal),
    (error) => this.#fail(error),
  );

  constructor() {
    let typing = 0;
    byId("filter").oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => amend(typedFilter()), TYPING_PAUSE_MS);
    };
    byId("filter").onsubmit = (event) => {
      event.preventDefault();
      clearTimeout(typing);
      const typed = typedFilter();
      const opens = typed.id && document.activeElement === byId("filter-id");
      inputById("filter-id").value = opens ? "" : typed.id;
      go(opens ? { instance: typed.id, id: "" } : typed);
    };
    byId("next-page").onclick = () => this.#turnTo([...this.#tokens, this.#nextToken]);
    byId("previous-page").onclick = () => this.#turnTo(this.#tokens.slice(0, -1));
  }

  followRoute() {
    const { definition, id, state, tag } = route();
    const filter = JSON.stringify([definition, id, state, tag]);
    if (filter !== this.#filter) {
      this.#filter = filter;
      for (const [field, value] of Object.entries({ id, state, tag })) {
        const input = inputById(`filter-${field}`);
        if (input !== document.activeElement) input.value = value;
      }
      this.#turnTo([""]);
    }
    this.#render();
  }

  /**
   * @param {string[]} states
   * @param {string[]} tags
   */
  suggest(states, tags) {
    const matching = states.filter((path) => path && path.includes(route().state));
    showOptions(byId("state-names"), matching.slice(0, MOST_SUGGESTIONS));
    const select = inputById("filter-tag");
    const isNew = select.children.length !== tags.length + 1;
    showOptions(select, ["", ...tags]);
    if (isNew) select.value = route().tag;
    select.disabled = tags.length === 0;
  }

  /** @param {string[]} tokens */
  #turnTo(tokens) {
    this.#tokens = tokens;
    this.#nextToken = "";
    this.#loaded = false;
    if (route().definition) this.#poll.restart();
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const { definition, id, state, tag } = route();
    const filter = { definition, idPrefix: id, state, withTags: tag ? [tag] : [] };
    const list = (/** @type {object} */ request) => call("instances", request, signal);
    let found;
    if (
      this.#loaded &&
      this.#instances.length &&
      byId("instances").matches(":hover, :focus-within")
    ) {
      // While the user hovers over or focuses the list, update its rows but do not replace them.
      found = (await list({ filter: { ids: this.#instances.map((one) => one.id) } })).instances;
    } else {
      const page = await list({ filter, pageSize: PAGE_SIZE, pageToken: this.#tokens.at(-1) });
      this.#nextToken = page.nextPageToken ?? "";
      found = page.instances;
      // Fetch the exact match too, or door-1 could be lost among thousands of longer ids.
      if (id && this.#nextToken && this.#tokens.length === 1) {
        const exact = (await list({ filter: { ...filter, ids: [id] } })).instances ?? [];
        found = [...exact, ...found.filter((/** @type {Instance} */ one) => one.id !== id)];
      }
    }
    this.#instances = found ?? [];
    this.#instances.sort((a, b) => compareNames(a.id, b.id));
    this.#loaded = true;
    const none = id || state || tag ? "No instance matches." : "It has no instances yet.";
    setText(byId("list-note"), this.#instances.length ? "" : none);
    this.#render();
  }

  /** @param {ApiError} error */
  #fail(error) {
    if (error.isOutage) return;
    // A page token is invalid after the server restarts.
    if (error.code === "OUT_OF_RANGE") return this.#turnTo([""]);
    this.#instances = [];
    setText(byId("list-note"), error.message);
    this.#render();
  }

  #render() {
    const chosen = route().instance;
    const rows = this.#instances.map(({ id, status, states = [] }) => ({
      key: id,
      name: id,
      value: enumWord(status) === "running" ? states.join(", ") : `(${enumWord(status)})`,
      link: linkTo({ instance: id }),
      current: id === chosen,
    }));
    showRows(byId("instances"), rows);
    byId("pages").hidden = this.#tokens.length === 1 && !this.#nextToken;
    inputById("previous-page").disabled = this.#tokens.length === 1;
    inputById("next-page").disabled = !this.#nextToken;
    setText(byId("page-number"), `Page ${this.#tokens.length}`);
  }
}

function typedFilter() {
  const typed = (/** @type {string} */ field) => inputById(`filter-${field}`).value;
  return { id: typed("id"), state: typed("state"), tag: typed("tag") };
}

/**
 * @param {HTMLElement} parent
 * @param {string[]} values
 */
function showOptions(parent, values) {
  const items = values.map((key) => ({ key }));
  syncChildren(parent, items, ({ key }) =>
    Object.assign(make("option", "", key || "Any tag"), { value: key }),
  );
}
