// What XState passes to a machine's functions, in the terms of a definition's expressions.

import type ts from "typescript";
import { Untranslatable, type Ref } from "./source.js";
import { isIdentifier, RESERVED } from "./subset.js";

/** What a parameter, or a member of one, stands for. `where` is for errors. */
export interface Meaning {
  code(where: ts.Node): string;
  member?(name: string, where: ts.Node): Meaning;
  call?(args: Ref[], where: ts.Node): string;
  /** Shorter code, for when the value is only compared with this text. */
  comparedWith?(text: string): string | undefined;
  role?: "context" | "variable" | "in a variable";
}

/** The kinds of event that may be under way when a function runs. */
export type Trigger = "sent" | "done" | "error" | "child done" | "any";

export function memberCode(owner: string, name: string): string {
  return isIdentifier(name) ? `${owner}.${name}` : `${owner}[${JSON.stringify(name)}]`;
}

export function plain(code: string, role?: Meaning["role"]): Meaning {
  const inner = role && "in a variable";
  return { code: () => code, member: (name) => plain(memberCode(code, name), inner), role };
}

/** An object that can be taken apart, but is no value itself. */
export function group(what: string, members: Record<string, Meaning | undefined>): Meaning {
  const lacks = (name: string, where: ts.Node): never => {
    throw new Untranslatable(where, `a definition has nothing like ${name}`);
  };
  return {
    code: (where) => lacks(what, where),
    member: (name) =>
      (Object.hasOwn(members, name) ? members[name] : undefined) ?? group(`\`${name}\``, {}),
  };
}

/** The variable that holds a member of the context. */
export function variableFor(key: string): string {
  if (isIdentifier(key) && !RESERVED.has(key)) return key;
  return `${key.replace(/[^\w$]|^(?=\d)/g, "_")}_`;
}

/** Adds each key that is read to `keys`. The variables are read as members of `owner`, if given. */
export function contextMeaning(keys: Set<string>, owner = ""): Meaning {
  const read = (key: string): string => (owner ? `${owner}.` : "") + variableFor(key);
  const entry = (key: string): string =>
    read(key) === key ? key : `${JSON.stringify(key)}: ${read(key)}`;
  return {
    role: "context",
    code: () => `({${[...keys].map(entry).join(", ")}})`,
    member(key) {
      keys.add(key);
      return plain(read(key), "variable");
    },
  };
}

/** The variable in which an invoked machine leaves its variables. */
export const CHILD_RESULT = "childResult";

// Version 4 has other names for the events that say that something is done, or has failed.
const TO_VERSION_4 =
  '.replace("xstate.done.actor.", "done.invoke.").replace("xstate.error.actor.", "error.platform.").replace("xstate.done.", "done.")';

function typeMeaning(hasOtherNames: boolean, prefix: string): Meaning {
  const name = prefix ? `event.name.replace(${JSON.stringify(prefix)}, "")` : "event.name";
  if (!hasOtherNames) return plain(name);
  const comparedWith = (text: string) => (/^(done|error)\./.test(text) ? undefined : name);
  return { ...plain(name + TO_VERSION_4), comparedWith };
}

// XState puts an event's data beside its type, and a task's result in one member. Here both are
// `event.data`, so a function that may meet either has to ask which it is.
export function eventMeaning(
  version: number,
  triggers: ReadonlySet<Trigger>,
  prefix: string,
): Meaning {
  const only = triggers.size === 1 ? [...triggers][0] : "any";
  const [done, error] = version === 4 ? ["data", "data"] : ["output", "error"];
  const isResult = (name: string): string =>
    `event.name.startsWith("xstate.${done === error ? "" : name === done ? "done." : "error."}")`;
  const result = (name: string): Meaning | undefined => {
    if (name !== done && name !== error) return undefined;
    if (only === "child done") return plain(name === done ? `${CHILD_RESULT}.output` : "undefined");
    if (triggers.has("child done")) return group("an output from both a machine and a task", {});
    if (only === "any") return plain(`(${isResult(name)} ? event.data : event.data.${name})`);
    if (name !== (only === "done" ? done : error)) return plain("undefined");
    if (only === "done") return plain("event.data");
    // The packages' workers report an exception as {error: MESSAGE}.
    const message = plain("(event.data.message ?? event.data.error)");
    const failure = plain("event.data");
    return {
      ...failure,
      member: (key, at) => (key === "message" ? message : failure.member!(key, at)),
    };
  };
  const isSent = only === "sent" || only === "any";
  const member = (name: string): Meaning => {
    if (name === "type") return typeMeaning(version === 4 && only !== "sent", prefix);
    const other = plain(isSent ? memberCode("event.data", name) : "undefined");
    return (only === "sent" ? undefined : result(name)) ?? other;
  };
  const key = only === "error" ? error : done;
  return {
    member,
    code: (where) =>
      `({type: ${member("type").code(where)}, ${isSent ? "...event.data" : `${key}: ${member(key).code(where)}`}})`,
  };
}
