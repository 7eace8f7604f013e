// Reads an instance's history: a page of its changes, how it was at a revision, and the reasons.

import { ApiError, Poll, RETRY_MS, call, sleep } from "./api.js";

/** @typedef {import("./types.js").Change} Change */
/** @typedef {import("./types.js").Explanation} Explanation */
/** @typedef {import("./types.js").Instance} Instance */

const PAGE_SIZE = 100;
// A new revision is read at once. An event that was not applied makes none, so it waits this long.
const REFUSAL_DELAY_MS = 3000;

export class History {
  /** @type {Change[]} Newest first. */
  changes = [];
  hasEarlier = false;
  note = "";
  /** @type {{at: number, instance?: Instance, change?: Change} | undefined} The chosen revision. */
  past;
  /** @type {string | undefined} The revision of the instance now. */
  latest;
  #view = { id: "", at: 0, skipVariableOnly: false };
  /** The revision that the page ends at, so that it stays put; 0 to follow the instance. */
  #until = 0;
  #read = { latest: /** @type {string | undefined} */ (undefined), time: -Infinity };
  /** @type {Map<string, Explanation | undefined>} By revision; undefined while it is asked for. */
  #explanations = new Map();
  #poll = new Poll(
    250,
    (signal) => this.#load(signal),
    (error) => this.#fail(error),
  );

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /**
   * @param {string} id Empty for none.
   * @param {number} at A revision, or 0 for the present.
   * @param {boolean} skipVariableOnly
   */
  follow(id, at, skipVariableOnly) {
    const view = { id, at, skipVariableOnly };
    if (JSON.stringify(view) === JSON.stringify(this.#view)) return;
    if (id !== this.#view.id) {
      this.changes = [];
      this.hasEarlier = false;
      this.note = "Reading…";
      this.past = this.latest = undefined;
      this.#explanations = new Map();
    }
    this.#view = view;
    if (!at) this.past = undefined;
    const newest = Number(this.changes[0]?.revision);
    this.#until = at && (at <= newest && this.#reaches(at) ? newest : at + PAGE_SIZE / 2);
    this.#read.time = -Infinity;
    if (id) this.#poll.restart();
    else this.#poll.stop();
  }

  /**
   * The change that is being looked at, and the revisions to step to. Past the end of the page they
   * are guesses, which the next page makes good. `next` is 0 for the present.
   */
  place() {
    const applied = this.changes.filter((change) => !change.refusal);
    const at = this.#view.at || Infinity;
    const current = applied.find((change) => +change.revision <= at);
    const revision = Number(current?.revision ?? 0);
    const earlier = applied.find((change) => +change.revision < revision)?.revision;
    const later = applied.filter((change) => +change.revision > at).at(-1)?.revision;
    const next = Number(later ?? Math.max(at, applied.length ? this.#until : 0) + 1);
    return {
      current,
      previous: Number(earlier ?? (this.hasEarlier ? Math.max(revision - 1, 0) : 0)),
      next: next < Number(this.latest ?? this.changes[0]?.revision) ? next : 0,
    };
  }

  /**
   * The change that brought an instance to its states, unless the page has not caught up with it.
   * @param {Instance | undefined} instance
   */
  moveTo(instance) {
    const move = this.changes.find(
      (change) => change.entered && +change.revision <= Number(instance?.revision),
    );
    const fits = move?.version === instance?.version && `${move?.states}` === `${instance?.states}`;
    return fits ? move : undefined;
  }

  /**
   * Gives undefined at first, and calls onChange once the server has answered.
   * @param {Change} change
   */
  explain({ revision }) {
    if (!this.#explanations.has(revision)) this.#askWhy(revision, this.#explanations);
    return this.#explanations.get(revision);
  }

  /**
   * @param {string} revision
   * @param {Map<string, Explanation | undefined>} answers
   */
  async #askWhy(revision, answers) {
    answers.set(revision, undefined);
    try {
      answers.set(revision, await call("explain", { instanceId: this.#view.id, revision }));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.isOutage) await sleep(RETRY_MS).then(() => answers.delete(revision));
      else answers.set(revision, { doubt: error.message });
    }
    this.onChange();
  }

  /** @param {number} revision */
  #reaches(revision) {
    return (
      !this.hasEarlier || this.changes.some((one) => !one.refusal && +one.revision <= revision)
    );
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const { id: instanceId, at, skipVariableOnly } = this.#view;
    const read = { latest: this.latest, time: performance.now() };
    const isRecent = read.time - this.#read.time < REFUSAL_DELAY_MS;
    if (isRecent && (at || read.latest === this.#read.latest)) return;
    if (at && this.past?.at !== at) {
      const request = { instanceId, untilRevision: at, limit: 1, withInstance: true };
      const { instance, changes = [] } = await call("history", request, signal);
      this.past = { at, instance, change: changes[0] };
      this.onChange();
    }
    const request = { instanceId, untilRevision: this.#until, limit: PAGE_SIZE, skipVariableOnly };
    const page = await call("history", request, signal);
    this.changes = (page.changes ?? []).reverse();
    this.hasEarlier = Boolean(page.nextPageToken);
    if (at && this.#until !== at && !this.#reaches(at)) {
      // Events that were not applied have crowded the chosen revision off the page.
      this.#until = at;
      return true;
    }
    this.#read = read;
    this.note = page.earlierChangesGone ? "Earlier changes are no longer kept." : "";
    const listed = new Set(this.changes.map((change) => change.revision));
    for (const old of this.#explanations.keys())
      if (!listed.has(old)) this.#explanations.delete(old);
    this.onChange();
  }

  /** @param {ApiError} error */
  #fail(error) {
    if (error.isOutage) return;
    this.changes = [];
    this.hasEarlier = false;
    this.note = error.message;
    this.onChange();
  }
}
