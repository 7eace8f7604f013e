// Puts a change into words.

import { enumWord, formatCall, formatFields } from "./format.js";

/** @typedef {import("./types.js").Change} Change */

/** @param {Change} change */
export function describeCause({ cause }) {
  const kind = enumWord(cause.kind);
  const what = formatCall(cause.name ?? "", cause.data);
  const words = [
    kind,
    what === kind ? "" : what,
    cause.sender && `from ${cause.sender}`,
    cause.caller && `by ${cause.caller}`,
  ];
  return words.filter(Boolean).join(" ") + (cause.detail ? `: ${cause.detail}` : "");
}

/** @param {Change} change */
export function describeMove({ deleted, exited = [], entered = [], states = [] }) {
  if (deleted) return "deleted";
  // States are exited from the inside out, so a parent comes right after a state below it.
  const left = exited.filter((path, index) => !exited[index - 1]?.startsWith(`${path}.`));
  const reached = states.filter((path) => entered.includes(path));
  if (left.length + reached.length === 0) return "";
  return `${left.join(", ")} → ${reached.join(", ")}`.trim();
}

/** @param {Change} change */
export function describeEffects(change) {
  if (change.refusal) return [`not applied: ${change.refusal.message}`];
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
    "now on": change.cause.kind === "KIND_MIGRATE" ? [`v${change.version}`] : [],
    now: status === "running" || change.deleted ? [] : [status],
  };
  return Object.entries(effects)
    .filter(([, parts]) => parts?.[0])
    .map(([verb, parts]) => `${verb} ${parts?.join(", ")}`);
}
