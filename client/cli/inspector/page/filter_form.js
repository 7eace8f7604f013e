// Keeps the form above the list of instances and the page's address in step.

import { ApiError, call } from "./api.js";
import { byId, inputById, showOptions } from "./dom.js";
import { NO_FILTER, amend, go, linkTo, route } from "./route.js";

const FIELDS = /** @type {const} */ (["id", "state", "status", "tag", "where"]);
const STATUSES = ["running", "paused", "faulted", "succeeded", "failed", "stopped"];
const MOST_SUGGESTIONS = 200;
const TYPING_PAUSE_MS = 200;

export class FilterForm {
  /** The timer that will apply what was typed, or 0. */
  #typing = 0;

  constructor() {
    showOptions(byId("filter-status"), ["", ...STATUSES], "Any status");
    byId("filter").oninput = () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => amend(this.#takeTyped()), TYPING_PAUSE_MS);
    };
    byId("filter").onsubmit = async (event) => {
      event.preventDefault();
      const typed = this.#takeTyped();
      if (!typed.id || document.activeElement !== byId("filter-id")) return go(typed);
      const instance = await idMeantBy(inputById("filter-id").value);
      inputById("filter-id").value = "";
      go({ instance, id: "" });
    };
  }

  /**
   * @param {string[]} states
   * @param {string[]} tags
   */
  render(states, tags) {
    const current = route();
    const matching = states.filter((path) => path && path.includes(current.state));
    showOptions(byId("state-names"), matching.slice(0, MOST_SUGGESTIONS));
    const tagOptions = [...new Set(["", ...tags, current.tag])];
    showOptions(byId("filter-tag"), tagOptions, "Any tag");
    inputById("filter-tag").disabled = tagOptions.length === 1;
    const clear = byId("clear-filter");
    clear.setAttribute("href", linkTo(NO_FILTER));
    clear.hidden = linkTo(NO_FILTER) === linkTo({});
    for (const field of this.#typing ? [] : FIELDS) {
      const input = inputById(`filter-${field}`);
      if (input.value.trim() !== current[field].trim()) input.value = current[field];
    }
  }

  #takeTyped() {
    clearTimeout(this.#typing);
    this.#typing = 0;
    const [id, state, status, tag, where] = FIELDS.map((name) => inputById(`filter-${name}`).value);
    return { id: id.trim(), state: state.trim(), status, tag, where: where.trim() };
  }
}

/**
 * Spaces around a pasted id are a slip, unless an instance really has them.
 * @param {string} typed
 */
async function idMeantBy(typed) {
  try {
    if (typed !== typed.trim()) await call("instance", { instanceId: typed });
    return typed;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return typed.trim();
  }
}
