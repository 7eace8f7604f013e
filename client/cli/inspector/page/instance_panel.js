// Shows one instance, as it is or as it was: its states, variables, timers, tasks, tags and family.

import { ApiError, Poll, call } from "./api.js";
import { describeCause } from "./change_text.js";
import { byId, make, setText, syncChildren } from "./dom.js";
import { enumWord, formatCall, formatDuration, formatTime } from "./format.js";
import { formatCount, formatValue, sortedEntries } from "./format.js";
import { NO_FILTER, go, linkTo, route } from "./route.js";
import { showPairs, showRows } from "./rows.js";

/** @typedef {import("./history.js").History} History */
/** @typedef {import("./types.js").Instance} Instance */

const MOST_CHILDREN = 10;

export class InstancePanel {
  #id = "";
  /** @type {Instance | undefined} */
  #present;
  /** Why there is no such instance now. */
  #problem = "";
  #poll = new Poll(
    250,
    async (signal) =>
      this.#take((await call("instance", { instanceId: this.#id }, signal)).instance),
    (error) => error.isOutage || this.#take(undefined, error),
  );

  /**
   * @param {History} history
   * @param {() => void} onChange
   */
  constructor(history, onChange) {
    this.history = history;
    this.onChange = onChange;
    byId("close-instance").onclick = () => go({ instance: "" });
  }

  /** The instance at the chosen revision, or now. */
  get instance() {
    return this.history.past ? this.history.past.instance : this.#present;
  }

  /** Whether it is known yet if there is such an instance. */
  get isLoaded() {
    return Boolean(this.#present || this.#problem);
  }

  /** @param {string} id Empty for none. */
  follow(id) {
    if (id === this.#id) return;
    this.#id = id;
    this.#present = undefined;
    this.#problem = "";
    byId("instance").hidden = !id;
    byId("fleet").hidden = Boolean(id);
    setText(byId("instance-id"), id);
    if (!id) return this.#poll.stop();
    this.#poll.restart();
    byId("instance-body").scrollTop = 0;
    byId("instance-id").focus({ preventScroll: true });
  }

  /**
   * Takes the instance from a command's answer.
   * @param {Instance | undefined} instance
   */
  update(instance) {
    if (instance) this.#take(instance);
    // Restart the poll, since an answer that is on its way may be from before the command.
    this.#poll.restart();
  }

  /** @param {number} now By the server's clock. */
  render(now) {
    const {
      instance,
      history: { past },
    } = this;
    const status = instance ? enumWord(instance.status) : "";
    byId("instance").classList.toggle("past", Boolean(past));
    byId("instance-status").hidden = !instance;
    byId("instance-status").className = `chip ${status}`;
    setText(byId("instance-status"), instance?.accepting ? `${status}, accepting` : status);
    const absence = past ? "It did not exist then, or nothing from then is kept." : this.#problem;
    setText(byId("instance-note"), instance ? (instance.statusReason ?? "") : absence);
    byId("instance-note").classList.toggle("bad", ["", "faulted", "failed"].includes(status));
    const states = (instance?.states ?? []).map((key) => ({ key }));
    syncChildren(byId("active-states"), states, ({ key }) => make("li", "", key));
    setText(byId("instance-age"), describeMoment(instance, past, now));
    showHoldings(instance ?? {}, past?.change ? Date.parse(past.change.changeTime) : now);
    const hasSpawned = Boolean(instance?.children) || this.history.changes.some(isNewsOfChild);
    showFamily(instance, hasSpawned);
  }

  /**
   * @param {Instance | undefined} instance
   * @param {ApiError} [error]
   */
  #take(instance, error) {
    this.#present = instance;
    this.#problem = error?.message ?? "";
    this.history.latest = instance?.revision;
    this.onChange();
  }
}

/**
 * @param {Instance | undefined} instance
 * @param {History["past"]} past
 * @param {number} now
 */
function describeMoment(instance, past, now) {
  if (!past) {
    const age = instance && formatDuration(now - Date.parse(instance.transitionTime));
    return instance ? `for ${age} · revision ${instance.revision}` : "";
  }
  const { change, at } = past;
  const when = change ? `\n${formatTime(change.changeTime)}\n${describeCause(change)}` : "";
  return `As it was at revision ${instance?.revision ?? at}${when}`;
}

/**
 * @param {Partial<Instance>} instance
 * @param {number} now
 */
function showHoldings({ variables, timers = [], tasks = [], tagDetails }, now) {
  const left = (/** @type {string} */ time) => formatDuration(Date.parse(time) - now);
  showPairs(
    byId("variables"),
    sortedEntries(variables).map(([name, value]) => [name, formatValue(value)]),
  );
  showPairs(
    byId("timers"),
    timers.map(({ name, dueTime }) => [name, dueTime ? `in ${left(dueTime)}` : "frozen"]),
  );
  showPairs(
    byId("tasks"),
    tasks.map(({ id, name, input, claimedBy }) => [
      `${formatCall(name, input)} #${id}`,
      claimedBy ? `claimed by ${claimedBy}` : "unclaimed",
    ]),
  );
  showPairs(
    byId("tags"),
    sortedEntries(tagDetails).map(([name, { stacks, expireTime }]) => [
      stacks > 1 ? `${name} ×${stacks}` : name,
      expireTime ? `${left(expireTime)} left` : "",
    ]),
  );
}

/** @param {import("./types.js").Change} change */
function isNewsOfChild({ cause }) {
  return cause.name?.startsWith("statehive.child.");
}

/**
 * An instance names only its running children. The list has those that have ended too.
 * @param {Instance | undefined} instance
 * @param {boolean} hasSpawned
 */
function showFamily(instance, hasSpawned) {
  const { id = "", parent = "" } = instance ?? {};
  const children = instance?.children ?? [];
  const relative = (/** @type {string} */ name, /** @type {string} */ value) => ({
    key: `${value} ${name}`,
    name,
    value,
    link: linkTo({ instance: name }),
  });
  const all = {
    key: "children",
    name: "List all its children",
    phrase: true,
    value: `${formatCount(children.length)} running`,
    link: linkTo({ ...NO_FILTER, version: "", parent: id }),
    current: route().parent === id,
  };
  showRows(byId("family"), [
    ...(parent ? [relative(parent, "parent")] : []),
    ...children.slice(0, MOST_CHILDREN).map((child) => relative(child, "child")),
    ...(instance && hasSpawned ? [all] : []),
  ]);
}
