// Shows one page of the instances that the filter selects.

import { ApiError, Poll, call } from "./api.js";
import { byId, inputById, setText } from "./dom.js";
import { compareNames, enumWord, formatCount, sortedEntries } from "./format.js";
import { linkTo, route } from "./route.js";
import { showRows } from "./rows.js";

/** @typedef {import("./types.js").Instance} Instance */
/** @typedef {{count: string, byInstance: Record<string, string>}} FilterErrors */
/** @typedef {{instances?: Instance[], nextPageToken?: string, filterErrors?: FilterErrors}} Page */

const PAGE_SIZE = 50;

export class InstanceList {
  /** @type {object} The API's Filter. */
  #filter = {};
  /** The token of each page up to the one that is shown. */
  #tokens = [""];
  #nextToken = "";
  /** @type {Instance[]} */
  #instances = [];
  /** @type {Set<string>} The ids of held rows that the filter no longer selects. */
  #gone = new Set();
  #total = "";
  #loaded = false;
  #pointedAt = false;
  #poll = new Poll(
    1000,
    (signal) => this.#load(signal),
    (error) => this.#fail(error),
  );

  constructor() {
    byId("next-page").onclick = () => this.#turnTo([...this.#tokens, this.#nextToken]);
    byId("previous-page").onclick = () => this.#turnTo(this.#tokens.slice(0, -1));
    const list = byId("instances");
    list.onpointerenter = list.onpointerleave = ({ type, pointerType }) => {
      this.#pointedAt = type === "pointerenter" && pointerType !== "touch";
      this.#render();
    };
    for (const type of ["focusin", "focusout"]) list.addEventListener(type, () => this.#render());
  }

  followRoute() {
    const filter = filterOfRoute();
    if (JSON.stringify(filter) !== JSON.stringify(this.#filter)) {
      this.#filter = filter;
      this.#turnTo([""]);
    }
    this.#render();
  }

  /** While the user aims at a row, by pointer or keyboard, the rows keep their places. */
  get #held() {
    const aimedAt = this.#pointedAt || byId("instances").querySelector(":focus-visible");
    return Boolean(aimedAt) && this.#loaded && this.#instances.length > 0;
  }

  /** @param {string[]} tokens */
  #turnTo(tokens) {
    this.#tokens = tokens;
    this.#nextToken = "";
    this.#loaded = false;
    const { definition, id, parent } = route();
    if (definition || id || parent) this.#poll.restart();
    else this.#poll.stop();
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    if (this.#held) await this.#updateRows(signal);
    else await this.#replaceRows(signal);
    this.#render();
  }

  /** @param {AbortSignal} signal */
  async #updateRows(signal) {
    const ids = this.#instances.map((one) => one.id);
    const [existing, matching] = await Promise.all(
      [{ ids }, { ...this.#filter, ids }].map(async (filter) => {
        /** @type {Page} */
        const { instances = [] } = await call("instances", { filter }, signal);
        return new Map(instances.map((one) => [one.id, one]));
      }),
    );
    this.#instances = this.#instances.map((one) => existing.get(one.id) ?? one);
    this.#gone = new Set(ids.filter((id) => !matching.has(id)));
  }

  /** @param {AbortSignal} signal */
  async #replaceRows(signal) {
    /** @type {(filter: object, pageToken?: string) => Promise<Page>} */
    const list = (filter, pageToken) =>
      call("instances", { filter, pageSize: PAGE_SIZE, pageToken }, signal);
    const { id, parent } = route();
    const isFirst = this.#tokens.length === 1;
    const page = await list(this.#filter, this.#tokens.at(-1));
    let found = page.instances ?? [];
    if (!found.length && !isFirst) return this.#turnTo(this.#tokens.slice(0, -1));
    const notes = [parent && `Children of ${parent}.`, describeErrors(page.filterErrors)];
    const isWhole = isFirst && !page.nextPageToken;
    const total = isWhole ? found.length : await this.#count(signal);
    if (id && isFirst && !isWhole) {
      // Fetch the exact match too, or door-1 could be lost among thousands of longer ids.
      const { instances: exact = [] } = await list({ ...this.#filter, ids: [id] });
      found = [...exact, ...found.filter((one) => one.id !== id)];
    }
    const isEmpty = found.length === 0;
    if (isEmpty && id && isNarrowed()) found = (await list({ idPrefix: id })).instances ?? [];
    if (isEmpty && found.length)
      notes.push("Only these have such an id, outside the other filters.");
    else if (isEmpty)
      notes.push(id || isNarrowed() ? "No instance matches." : "It has no instances.");
    // The user may have come into the list since this began.
    if (this.#held) return;
    this.#instances = found.sort((a, b) => compareNames(a.id, b.id));
    this.#gone.clear();
    this.#nextToken = page.nextPageToken ?? "";
    this.#total = total ? formatCount(total) : "";
    this.#loaded = true;
    setText(byId("list-note"), notes.filter(Boolean).join(" "));
  }

  /**
   * Counting reads every instance, so an unfiltered list leaves it to the definition's figures.
   * @param {AbortSignal} signal
   */
  async #count(signal) {
    if (!route().id && !isNarrowed()) return 0;
    return Number((await call("count", { filter: this.#filter }, signal)).total);
  }

  /** @param {ApiError} error */
  #fail(error) {
    if (error.isOutage) return;
    // A page token is of no use to a server with another store.
    if (error.code === "OUT_OF_RANGE" && this.#tokens.length > 1) return this.#turnTo([""]);
    this.#instances = [];
    this.#total = "";
    setText(byId("list-note"), error.message);
    this.#render();
  }

  #render() {
    const { definition: chosenDefinition, instance: chosen } = route();
    const rows = this.#instances.map(({ id, definition, status, states = [] }) => {
      const word = enumWord(status);
      const where = word === "running" ? states.join(", ") : `(${word})`;
      return {
        key: id,
        name: id,
        value: definition === chosenDefinition ? where : `${definition}: ${where}`,
        look: this.#gone.has(id) ? "gone" : word === "faulted" ? "bad" : "",
        link: linkTo({ instance: id }),
        current: id === chosen,
      };
    });
    showRows(byId("instances"), rows);
    const held = this.#held;
    setText(byId("list-state"), held ? "Held" : this.#total);
    byId("list-state").classList.toggle("held", held);
    byId("pages").hidden = this.#tokens.length === 1 && !this.#nextToken;
    inputById("previous-page").disabled = this.#tokens.length === 1;
    inputById("next-page").disabled = !this.#nextToken;
    setText(byId("page-number"), `Page ${this.#tokens.length}`);
  }
}

/** Whether a filter other than the id is set. */
function isNarrowed() {
  const { version, state, status, tag, where, parent } = route();
  return Boolean(version || state || status || tag || where || parent);
}

function filterOfRoute() {
  const { definition, version, id, state, status, tag, where, parent } = route();
  // Ids and families reach across definitions. States, tags and variables belong to one.
  const anyDefinition = (id || parent) && !(version || state || tag || where);
  return {
    definition: anyDefinition ? "" : definition,
    version: Number(version),
    idPrefix: id,
    state,
    status: status ? `RUN_STATUS_${status.toUpperCase()}` : undefined,
    withTags: tag ? [tag] : [],
    where,
    parent,
  };
}

/** @param {FilterErrors} [errors] */
function describeErrors(errors) {
  const [first] = sortedEntries(errors?.byInstance);
  if (!first) return "";
  const others = Number(errors?.count) > 1 ? " and others" : "";
  return `The expression fails on ${first[0]}${others}: ${first[1]}.`;
}
