// Runs the commands of the open instance, one at a time and each once, and says how they went.

import { ApiError, call } from "./api.js";
import { byId, setText } from "./dom.js";

/** @typedef {import("./types.js").Instance} Instance */

export class Commands {
  /** It is replaced with the instance, so that a late answer is not taken for the next one's. */
  #turn = newTurn("");

  /**
   * @param {(instance: Instance | undefined) => void} onAnswer
   * @param {() => void} onChange
   */
  constructor(onAnswer, onChange) {
    this.onAnswer = onAnswer;
    this.onChange = onChange;
  }

  get isPending() {
    return this.#turn.pending;
  }

  /** @param {string} id */
  follow(id) {
    this.#turn = newTurn(id);
    showOutcome("");
  }

  /**
   * @param {object} command The API's Command, without its ids.
   * @param {string} doing Such as "Sending open".
   * @param {string} done Such as "Sent open".
   * @returns {Promise<boolean>} Whether it was applied, and its instance is still open.
   */
  async run(command, doing, done) {
    const turn = this.#turn;
    if (turn.pending) return false;
    // A command that got no answer keeps its request id, so the server knows it if it comes again.
    const text = JSON.stringify(command);
    const requestId = turn.unanswered.get(text) ?? crypto.randomUUID();
    turn.unanswered.clear();
    turn.pending = true;
    showOutcome(`${doing}…`);
    this.onChange();
    try {
      const result = await call("command", { instanceId: turn.id, requestId, ...command });
      if (turn !== this.#turn) return false;
      const applied = result.outcome === "OUTCOME_APPLIED";
      showOutcome(applied ? `${done}.` : `Not taken: ${result.message}`, !applied);
      this.onAnswer(result.instance);
      return applied;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.isOutage) turn.unanswered.set(text, requestId);
      const verdict = error.isOutage ? "No answer. Try again, and it will go only once" : "Refused";
      if (turn === this.#turn) showOutcome(`${verdict}: ${error.message}`, true);
      return false;
    } finally {
      turn.pending = false;
      this.onChange();
    }
  }
}

/** @param {string} id */
function newTurn(id) {
  return { id, pending: false, unanswered: /** @type {Map<string, string>} */ (new Map()) };
}

/** @param {string} text */
export function showOutcome(text, bad = false) {
  byId("outcome").classList.toggle("bad", bad);
  setText(byId("outcome"), text);
}
