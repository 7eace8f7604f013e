// Shows an instance's latest changes, each with its cause.

import { ApiError, Poll, call } from "./api.js";
import { byId, inputById, make, setText, syncChildren } from "./dom.js";
import { enumWord, formatCall, formatFields } from "./format.js";

/** @typedef {import("./types.js").Change} Change */

const MOST_CHANGES = 100;

export class History {
  #id = "";
  #token = "";
  /** @type {Change[]} Newest first. */
  #changes = [];
  #poll = new Poll(
    500,
    (signal) => this.#load(signal),
    (error) => this.#fail(error),
  );

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    byId("skip-variables").onchange = () => this.follow(this.#id);
  }

  /** @param {string} id Empty for none. */
  follow(id) {
    this.#id = id;
    this.#token = "";
    this.#changes = [];
    byId("history").replaceChildren();
    setText(byId("history-note"), "Reading the server's journal…");
    if (id) this.#poll.restart();
    else this.#poll.stop();
  }

  /**
   * Merges changes into the list. They may repeat, and come in any order.
   * @param {Change[]} changes
   */
  add(changes) {
    if (changes.length === 0) return;
    const byRevision = new Map([...this.#changes, ...changes].map((one) => [one.revision, one]));
    this.#changes = [...byRevision.values()]
      .sort((a, b) => Number(b.revision) - Number(a.revision))
      .slice(0, MOST_CHANGES);
    const items = this.#changes.map((change) => ({ key: change.revision, change }));
    syncChildren(byId("history"), items, ({ change }) => describeChange(change));
    this.onChange();
  }

  /** The newest change that entered a state. */
  lastMove() {
    return this.#changes.find((change) => change.entered);
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const request = {
      filter: { ids: [this.#id] },
      skipVariableOnly: inputById("skip-variables").checked,
      ...(this.#token ? { resumeToken: this.#token } : { fromOldest: true }),
    };
    const answer = await call("changes", request, signal);
    this.#token = answer.resumeToken;
    this.add(answer.changes ?? []);
    if (!answer.caughtUp) return true;
    setText(byId("history-note"), this.#changes.length ? "" : "The server keeps no change of it.");
  }

  /** @param {ApiError} error */
  #fail(error) {
    // Start over if the server has a new store, or has dropped the history at our token.
    if (error.code === "OUT_OF_RANGE" && this.#token) this.follow(this.#id);
    else if (!error.isOutage) setText(byId("history-note"), error.message);
  }
}

/** @param {Change} change */
function describeChange(change) {
  const when = new Date(change.changeTime);
  const time = make("time", "quiet", when.toLocaleTimeString("en-GB"));
  time.title = `${change.changeTime}, revision ${change.revision}`;
  const effects = describeEffects(change).map((effect) => make("p", "quiet", effect));
  const cause = make("p", "cause", describeCause(change));
  return make("li", "", time, cause, make("b", "", describeMove(change)), ...effects);
}

/** @param {Change} change */
function describeCause({ cause }) {
  const kind = enumWord(cause.kind);
  const what = formatCall(cause.name ?? "", cause.data);
  const words = [kind, what === kind ? "" : what, cause.sender && `from ${cause.sender}`];
  return words.filter(Boolean).join(" ") + (cause.detail ? `: ${cause.detail}` : "");
}

/** @param {Change} change */
function describeMove({ deleted, exited = [], entered = [], states = [] }) {
  if (deleted) return "deleted";
  // States are exited from the inside out, so a parent comes right after a state below it.
  const left = exited.filter((path, index) => !exited[index - 1]?.startsWith(`${path}.`));
  const reached = states.filter((path) => entered.includes(path));
  if (left.length + reached.length === 0) return "";
  return `${left.join(", ")} → ${reached.join(", ")}`.trim();
}

/** @param {Change} change */
function describeEffects(change) {
  const status = enumWord(change.status);
  const effects = {
    set: [formatFields(change.variables)],
    did: change.actions?.map((action) => formatCall(action.name, action.params)),
    completed: change.completedTasks?.map(
      (task) => `${task.name} ${task.failed ? "failed" : "succeeded"}`,
    ),
    cancelled: change.cancelledTaskIds?.map((id) => `#${id}`),
    started: change.startedTasks?.map((task) => `${formatCall(task.name, task.input)} #${task.id}`),
    gained: change.addedTags,
    renewed: Object.entries(change.tagDetails ?? {})
      .filter(([tag]) => !change.addedTags?.includes(tag))
      .map(([tag, { stacks = 1 }]) => (stacks > 1 ? `${tag} x${stacks}` : tag)),
    lost: change.removedTags,
    now: status === "running" || change.deleted ? [] : [status],
  };
  return Object.entries(effects)
    .filter(([, parts]) => parts?.[0])
    .map(([verb, parts]) => `${verb} ${parts?.join(", ")}`);
}
