// The controls that change the open instance: events, variables, pause, resume and restart.

import { showOutcome } from "./commands.js";
import { byId, inputById, make, setUpButton, showOptions, setText, syncChildren } from "./dom.js";
import { compareNames, enumWord } from "./format.js";

/** @typedef {import("./commands.js").Commands} Commands */
/** @typedef {import("./types.js").Instance} Instance */

// A definition with at most this many events always shows all their buttons, so that none moves.
const MOST_STEADY_BUTTONS = 16;
const MOST_BUTTONS = 200;
const TYPED_FIELDS = ["event-data", "event-name", "reason", "variable-name", "variable-value"];

export class Actions {
  #id = "";

  /** @param {Commands} commands */
  constructor(commands) {
    this.commands = commands;
    byId("send").onsubmit = (event) => {
      event.preventDefault();
      this.#send(inputById("event-name").value, "event-name");
    };
    byId("set").onsubmit = (event) => {
      event.preventDefault();
      this.#setVariable();
    };
  }

  /** @param {string} id */
  follow(id) {
    if (id === this.#id) return;
    this.#id = id;
    this.commands.follow(id);
    for (const field of TYPED_FIELDS) inputById(field).value = "";
  }

  /**
   * @param {Instance | undefined} instance Undefined if there is none to act on.
   * @param {string[]} events All the events of its definition.
   * @param {boolean} mayWrite
   */
  render(instance, events, mayWrite) {
    byId("actions").hidden = !instance;
    byId("set").hidden = !instance || !mayWrite;
    byId("instance").classList.toggle("read-only", !mayWrite || !instance);
    if (!instance) return;
    const denial = mayWrite ? "" : "This token may only read. Changes need the write role.";
    setText(byId("role-note"), denial);
    const refusal = denial || (this.commands.isPending ? "Waiting for the server's answer" : "");
    const status = enumWord(instance.status);
    const frozen = status === "paused" || status === "faulted";
    const unless = (/** @type {boolean} */ fits) => refusal || (fits ? "" : `It is ${status}`);
    setUpButton(byId("pause"), unless(status === "running"), () =>
      this.#control("PAUSE", "Pausing", "Paused"),
    );
    setUpButton(byId("resume"), unless(frozen), () =>
      this.#control("RESUME", "Resuming", "Resumed"),
    );
    setUpButton(byId("restart"), refusal, () => {
      if (confirm(`Restart ${instance.id}? Its states and variables go back to how they began.`))
        this.#control("RESTART", "Restarting", "Restarted");
    });
    for (const submit of byId("instance").querySelectorAll("form button"))
      setUpButton(/** @type {HTMLElement} */ (submit), refusal, () => {});
    this.#renderEvents(events, instance.allowedEvents ?? [], unless(status === "running"));
    offerVariables(instance.variables ?? {});
  }

  /**
   * @param {string[]} events
   * @param {string[]} allowed
   * @param {string} refusal
   */
  #renderEvents(events, allowed, refusal) {
    const steady = events.length <= MOST_STEADY_BUTTONS ? events : [];
    const names = [...new Set([...steady, ...allowed.slice(0, MOST_BUTTONS)])].sort(compareNames);
    const items = names.map((key) => ({ key }));
    const create = (/** @type {{key: string}} */ { key }) => make("button", "", key);
    syncChildren(byId("events"), items, create, (button, { key }) => {
      const unhandled = allowed.includes(key) ? "" : "No active state takes this event";
      setUpButton(button, refusal || unhandled, () =>
        key.endsWith("*") ? askForName(key) : this.#send(key),
      );
    });
  }

  /**
   * @param {string} name
   * @param {...string} fields Others that it was typed in.
   */
  #send(name, ...fields) {
    const typed = inputById("event-data").value.trim();
    const data = typed.startsWith("{") ? parseJson(typed) : undefined;
    if (typed && !data)
      return showOutcome('Not sent: the data must be a JSON object, such as {"damage": 20}', true);
    this.#run(
      { event: { name, data } },
      `Sending ${name}`,
      `Sent ${name}`,
      "event-data",
      ...fields,
    );
  }

  #setVariable() {
    const name = inputById("variable-name").value.trim();
    const value = parseJson(inputById("variable-value").value);
    if (value === undefined)
      return showOutcome('Not set: the value must be JSON, such as 3, true or "text"', true);
    const command = { setVariables: { [name]: value } };
    this.#run(command, `Setting ${name}`, `Set ${name}`, "variable-name", "variable-value");
  }

  /**
   * @param {string} operation
   * @param {string} doing
   * @param {string} done
   */
  #control(operation, doing, done) {
    const control = { operation: `OPERATION_${operation}`, reason: inputById("reason").value };
    this.#run({ control }, doing, done, "reason");
  }

  /**
   * Runs a command, and empties the fields that it used, so that they do not go with the next.
   * @param {object} command
   * @param {string} doing
   * @param {string} done
   * @param {...string} fields
   */
  async #run(command, doing, done, ...fields) {
    const used = fields.map(inputById).map((input) => ({ input, text: input.value }));
    if (!(await this.commands.run(command, doing, done))) return;
    for (const { input, text } of used) if (input.value === text) input.value = "";
  }
}

/**
 * Gives undefined for what is not JSON, and for a number that is too large and would go as null.
 * @param {string} text
 */
function parseJson(text) {
  try {
    return JSON.parse(text, (_, value) => {
      if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(text);
      return value;
    });
  } catch {
    return undefined;
  }
}

/**
 * Suggests the variables in the form. A click on the row of one fills in its name and value.
 * @param {import("./types.js").Fields} variables
 */
function offerVariables(variables) {
  const [name, value] = [inputById("variable-name"), inputById("variable-value")];
  showOptions(byId("variable-names"), Object.keys(variables).sort(compareNames));
  byId("variables").onclick = ({ target }) => {
    const chosen = target instanceof Element && target.closest("li")?.children[0].textContent;
    if (!chosen || !getSelection()?.isCollapsed) return;
    name.value = chosen;
    value.value = JSON.stringify(variables[chosen]);
    value.select();
  };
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
