// Shows one instance: its states, variables, timers, tasks and tags, and a button for each event.

import { ApiError, Poll, call } from "./api.js";
import { byId, inputById, make, setText, showPairs, syncChildren } from "./dom.js";
import { compareNames, enumWord, formatCall, formatDuration } from "./format.js";
import { formatValue, sortedEntries } from "./format.js";
import { History } from "./history.js";
import { go } from "./route.js";

/** @typedef {import("./types.js").Instance} Instance */

// A definition with at most this many events always shows all their buttons, so that none moves.
const MOST_STEADY_BUTTONS = 16;
const MOST_BUTTONS = 200;

export class InstancePanel {
  #id = "";
  /** @type {Instance | undefined} */
  instance;
  #poll = new Poll(
    250,
    async (signal) => this.#take(await call("instance", { instanceId: this.#id }, signal)),
    (error) => this.#fail(error),
  );

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.history = new History(onChange);
    byId("close-instance").onclick = () => go({ instance: "" });
    byId("send").onsubmit = (event) => {
      event.preventDefault();
      this.#send(inputById("event-name").value);
    };
  }

  /** @param {string} id Empty for none. */
  follow(id) {
    if (id === this.#id) return;
    this.#id = id;
    this.instance = undefined;
    byId("instance").hidden = !id;
    byId("fleet").hidden = Boolean(id);
    setText(byId("instance-id"), id);
    setText(byId("instance-note"), "");
    showOutcome("");
    this.history.follow(id);
    if (!id) return this.#poll.stop();
    this.#poll.restart();
    byId("instance-id").focus();
  }

  /**
   * @param {string[]} events All the events of its definition.
   * @param {number} now By the server's clock.
   */
  render(events, now) {
    const instance = this.instance;
    byId("instance-details").hidden = byId("instance-status").hidden = !instance;
    if (!instance) return;
    const status = enumWord(instance.status);
    byId("instance-status").className = `chip ${status}`;
    setText(byId("instance-status"), instance.accepting ? `${status}, accepting` : status);
    const states = (instance.states ?? []).map((key) => ({ key }));
    syncChildren(byId("active-states"), states, ({ key }) => make("li", "", key));
    const age = formatDuration(now - Date.parse(instance.transitionTime));
    setText(byId("instance-age"), `for ${age} · revision ${instance.revision}`);
    this.#renderButtons(events, instance.allowedEvents ?? []);
    showHoldings(instance, now);
  }

  /**
   * @param {string[]} events
   * @param {string[]} allowed
   */
  #renderButtons(events, allowed) {
    const steady = events.length <= MOST_STEADY_BUTTONS ? events : [];
    const names = [...new Set([...steady, ...allowed.slice(0, MOST_BUTTONS)])].sort(compareNames);
    const items = names.map((key) => ({ key }));
    const create = (/** @type {{key: string}} */ { key }) => make("button", "", key);
    syncChildren(byId("events"), items, create, (button, { key }) => {
      const taken = allowed.includes(key);
      // Use aria-disabled, because a really disabled button would lose the keyboard's focus.
      button.setAttribute("aria-disabled", `${!taken}`);
      button.title = taken ? "" : "No active state takes this event";
      button.onclick = taken ? () => (key.endsWith("*") ? askForName(key) : this.#send(key)) : null;
    });
  }

  /** @param {string} event */
  async #send(event) {
    const instanceId = this.#id;
    try {
      const answer = await call("event", { instanceId, event, data: typedData() });
      if (instanceId !== this.#id) return;
      const applied = answer.outcome === "OUTCOME_APPLIED";
      showOutcome(applied ? `Sent ${event}.` : `Not taken: ${answer.message}`, !applied);
      this.#take(answer);
      this.history.add(answer.changes ?? []);
      // Restart the poll, since an answer that is on its way may be from before the event.
      this.#poll.restart();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const verdict = error.isOutage ? "It may not have arrived" : "Refused";
      showOutcome(`${verdict}: ${error.message}`, true);
    }
  }

  /** @param {{instance?: Instance}} answer */
  #take({ instance }) {
    this.instance = instance;
    setText(byId("instance-note"), instance?.statusReason ?? "");
    this.onChange();
  }

  /** @param {ApiError} error */
  #fail(error) {
    if (error.isOutage) return;
    this.instance = undefined;
    setText(byId("instance-note"), error.message);
    this.onChange();
  }
}

/**
 * @param {Instance} instance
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

/** Parses the typed event data. It is sent only while its input is visible. */
function typedData() {
  const input = inputById("event-data");
  if (!input.closest("details")?.open || !input.value.trim()) return undefined;
  try {
    if (input.value.trim().startsWith("{")) return JSON.parse(input.value);
  } catch {
    // Reported below, like JSON that is not an object.
  }
  throw new ApiError("INVALID_ARGUMENT", 'the data must be a JSON object, such as {"damage": 20}');
}

/**
 * Asks the user to complete a pattern such as `door.*`, which is not itself an event's name.
 * @param {string} pattern
 */
function askForName(pattern) {
  const input = inputById("event-name");
  input.closest("details")?.setAttribute("open", "");
  input.value = pattern.slice(0, -1);
  input.focus();
}

/** @param {string} text */
function showOutcome(text, bad = false) {
  byId("outcome").classList.toggle("bad", bad);
  setText(byId("outcome"), text);
}
