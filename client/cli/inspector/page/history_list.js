// Shows an instance's changes, each with its "why?", and the buttons that step through them.

import { describeCause, describeEffects, describeMove } from "./change_text.js";
import { byId, inputById, make, setText, syncChildren } from "./dom.js";
import { formatTime } from "./format.js";
import { amend, go, linkTo, route } from "./route.js";

/** @typedef {import("./history.js").History} History */
/** @typedef {import("./types.js").Change} Change */
/** @typedef {import("./types.js").Explanation} Explanation */

export class HistoryList {
  /**
   * @param {History} history
   * @param {() => void} onChange
   */
  constructor(history, onChange) {
    this.history = history;
    this.onChange = onChange;
    byId("skip-variables").onchange = () => this.followRoute();
    byId("step-back").onclick = () => this.stepBack();
    byId("step-on").onclick = () => this.stepOn();
    byId("step-now").onclick = () => go({ at: "" });
  }

  followRoute() {
    const { instance, at } = route();
    this.history.follow(instance, Number(at), inputById("skip-variables").checked);
  }

  stepBack() {
    const { previous } = this.history.place();
    if (previous) this.#stepTo(previous);
  }

  stepOn() {
    if (route().at) this.#stepTo(this.history.place().next);
  }

  /** @param {number} revision 0 for the present. */
  #stepTo(revision) {
    // However many steps are taken, the Back button returns to the present.
    (route().at ? amend : go)({ at: revision ? `${revision}` : "" });
    // The next step may come before the address has told of this one.
    this.followRoute();
  }

  render() {
    const { changes, hasEarlier, note } = this.history;
    const { current, previous } = this.history.place();
    const { instance, at } = route();
    byId("step-back").setAttribute("aria-disabled", `${!previous}`);
    for (const id of ["step-on", "step-now"]) byId(id).setAttribute("aria-disabled", `${!at}`);
    // Events that were not applied share the revision before them.
    const items = changes.map((change, place) => ({
      key: `${instance} ${change.revision} ${change.changeTime} ${change.refusal ? place : ""}`,
      change,
    }));
    syncChildren(
      byId("history"),
      items,
      ({ change }) => this.#makeItem(change),
      (item, { change }) => {
        item.setAttribute("aria-current", `${change === current}`);
        item.querySelector("a")?.setAttribute("href", linkTo({ at: change.revision }));
        const reasons = item.querySelector("details[open] pre");
        if (reasons) setText(reasons, describeReasons(this.history.explain(change)));
      },
    );
    setText(byId("history-note"), note);
    const before = Number(changes.at(-1)?.revision) - 1;
    byId("earlier-changes").hidden = !hasEarlier;
    byId("earlier-changes").setAttribute("href", linkTo({ at: `${Math.max(before, 1)}` }));
  }

  /** @param {Change} change */
  #makeItem(change) {
    const time = make("time", "", formatTime(change.changeTime));
    time.title = change.changeTime;
    const item = make(
      "li",
      change.refusal ? "refused" : "",
      change.refusal
        ? make("p", "quiet", time)
        : make("a", "quiet", time, ` · r${change.revision}`),
      make("p", "cause", describeCause(change)),
      make("b", "", describeMove(change)),
      ...describeEffects(change).map((effect) => make("p", "quiet", effect)),
    );
    if (change.refusal) return item;
    const why = make("details", "", make("summary", "", "Why?"), make("pre"));
    why.ontoggle = this.onChange;
    item.append(why);
    return item;
  }
}

/** @param {Explanation | undefined} explanation */
function describeReasons(explanation) {
  if (!explanation) return "Running the step again…";
  const { reasons = [], exact, doubt } = explanation;
  if (!exact) return [`It cannot be explained: ${doubt}.`, ...reasons].join("\n");
  return reasons.join("\n") || "The step had nothing to decide.";
}
