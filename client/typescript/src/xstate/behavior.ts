// Translates XState's actions and guards, the built-in ones and the user's, into code.

import ts from "typescript";
import { changedBy, Code, rootOf, type Names } from "./code.js";
import { contextMeaning, eventMeaning, group, plain, variableFor } from "./meanings.js";
import type { Meaning, Trigger } from "./meanings.js";
import { at, attempt, bare, excerpt, findAll, Untranslatable } from "./source.js";
import type { FunctionNode, Ref, Source } from "./source.js";

/** What a machine's actions and guards refer to. */
export interface Surroundings extends Names {
  version: 4 | 5;
  /** What the names of the machine's own events start with. */
  eventPrefix: string;
  /** The keys of the context. Translating adds those that it meets. */
  keys: Set<string>;
  /** The path of each state that has an id. */
  paths: Map<string, string>;
  implementation(kind: "actions" | "guards" | "delays", name: string): Ref | undefined;
  /** The name of the definition that an actor is spawned from. */
  spawned(actor: Ref): string;
  /** The name of the action to publish in place of a function with effects outside the machine. */
  published(effect: Ref, name?: string): string;
  /** Where a message for the actor with this id goes. */
  receiver(id: string, where: ts.Node): Receiver;
}

/** Code for the id of an instance, and what the name of an event for it must start with. */
export interface Receiver {
  instance: string;
  prefix?: string;
  /** A task takes no events, so its worker gets them as this action. */
  action?: string;
}

/** A use of an action or a guard by its name. */
export interface Named {
  name: string;
  params?: Ref;
}

const quote = (text: string): string => JSON.stringify(text);

function prefixed(prefix: string | undefined, type: string): string {
  return prefix ? `${quote(prefix)} + (${type})` : type;
}

export function namedUse(source: Source, ref: Ref): Named | undefined {
  const name = source.text(ref);
  if (name !== undefined) return { name };
  if (!source.isObject(ref)) return undefined;
  const entries = source.entries(ref);
  const type = source.text(entries.get("type"));
  if (type === undefined) throw new Untranslatable(ref.node, "this needs a constant `type`");
  // Version 4 has the parameters beside the type.
  const hasOthers = !entries.has("params") && entries.size > 1;
  return { name: type, params: hasOthers ? ref : entries.get("params") };
}

/** The translation of one action, guard or value, with all that it uses. */
export class Behavior {
  readonly code: Code;
  readonly #source: Source;
  readonly #open = new Set<string>(); // The named ones that are being written out in place.

  constructor(
    private readonly machine: Surroundings,
    private readonly triggers: ReadonlySet<Trigger>,
    mayChange: boolean,
  ) {
    this.code = new Code(machine, mayChange);
    this.#source = machine.source;
    this.code.library.set("spawn", (args) => this.#spawnAndRefer(args));
    if (mayChange) this.code.publish = (call, name) => machine.published(call, name);
  }

  /** What XState passes to a function. */
  args(params = plain("params"), more: Record<string, Meaning> = {}): Meaning[] {
    const { keys, version } = this.machine;
    const context = more.context ?? contextMeaning(keys);
    const event = eventMeaning(version, this.triggers, this.machine.eventPrefix);
    if (version === 4) return [context, event, group("`meta`", { action: params, cond: params })];
    const self = { ...group("`self`", { id: plain("self") }), code: () => "self" };
    const spawn = this.#callable((args) => this.#spawnAndRefer(args));
    return [group("XState's arguments", { context, event, self, spawn, ...more }), params];
  }

  #callable(call: Meaning["call"], members: Record<string, Meaning> = {}): Meaning {
    return { ...group("this function as a value", members), call };
  }

  value(ref: Ref, params?: Meaning): string {
    return this.code.value(ref, this.args(params));
  }

  /** Like `value`. In version 4, each member of an object may be a function too. */
  mapped(ref: Ref): string {
    if (this.machine.version === 5 || !this.#source.isObject(ref)) return this.value(ref);
    const members = [...this.#source.entries(ref)].map(([k, v]) => `${quote(k)}: ${this.value(v)}`);
    return `({${members.join(", ")}})`;
  }

  /** Statements that give the context its first values, but for the keys that have `defaults`. */
  initialize(context: Ref, input: Meaning, defaults: Set<string>): string {
    const maker = this.code.functionAt(context);
    const store = (value: Ref): string => this.#store(value, defaults);
    return maker
      ? this.code.statements(maker, this.args(undefined, { input }), store)
      : store(context);
  }

  guard(ref: Ref, params?: Meaning): string {
    const named =
      this.code.isDynamic(ref) && !this.#source.isObject(ref)
        ? undefined
        : namedUse(this.#source, ref);
    if (named) {
      const implementation = this.machine.implementation("guards", named.name);
      if (!implementation)
        throw new Untranslatable(ref.node, `no guard is named ${quote(named.name)}`);
      return this.#inPlace(named, ref, (given) => this.guard(implementation, given));
    }
    const { name, args = [] } = this.#source.libraryCall(ref) ?? {};
    if (name === "not") return `!(${this.guard(args[0])})`;
    if (name === "stateIn") return this.#isIn(args[0]);
    if (name === "and" || name === "or") {
      const parts = this.#source.items(args[0]).map((part) => `(${this.guard(part)})`);
      return parts.join(name === "and" ? " && " : " || ") || String(name === "and");
    }
    return this.code.value(this.#function(ref), this.args(params));
  }

  #function(ref: Ref): Ref<FunctionNode> {
    const found = this.code.functionAt(ref);
    if (!found) throw new Untranslatable(ref.node, `cannot tell what ${excerpt(ref.node)} does`);
    return found;
  }

  #inPlace({ name, params }: Named, ref: Ref, translate: (params: Meaning) => string): string {
    if (this.#open.has(name)) throw new Untranslatable(ref.node, `${quote(name)} uses itself`);
    const given = plain(params ? `(${this.value(params)})` : "undefined");
    this.#open.add(name);
    try {
      return translate(given);
    } finally {
      this.#open.delete(name);
    }
  }

  #isIn(ref: Ref): string {
    const paths = (value: unknown): string[] =>
      typeof value === "string"
        ? [this.machine.paths.get(value) ?? value]
        : Object.entries(value as object).flatMap(([key, inner]) =>
            paths(inner).map((path) => `${key}.${path}`),
          );
    return paths(this.#source.constant(ref))
      .map((path) => `In(${quote(path)})`)
      .join(" && ");
  }

  /** Whether this is a function that only acts outside the machine, so that a client must do it. */
  isEffect(ref: Ref): boolean {
    const effect = this.code.functionAt(ref);
    if (!effect) return false;
    const trial = new Behavior(this.machine, this.triggers, true);
    trial.code.publish = undefined;
    const constants = new Map(this.machine.constants);
    const code = attempt(() => trial.code.statements(effect, trial.args()));
    this.machine.constants.clear();
    for (const [name, value] of constants) this.machine.constants.set(name, value);
    // An empty function stands in for one that is provided later.
    if (code !== undefined) return code === "";
    const isOwn = (place: ts.Node): boolean => {
      const declaration = this.#source.declarationOf(rootOf(place));
      const isParameter = ts.findAncestor(declaration, ts.isParameter)?.parent === effect.node;
      return isParameter || attempt(() => trial.code.meaningOf(rootOf(place))) !== undefined;
    };
    return !findAll(effect.node, (node): node is ts.Node => {
      const sends = ts.isPropertyAccessExpression(node) && node.name.text === "send";
      const place = sends ? node : changedBy(node);
      return place !== undefined && isOwn(place);
    }).length;
  }

  /** The statements of an action of any kind. */
  action(ref: Ref, params?: Meaning): string {
    const named = namedUse(this.#source, ref);
    if (named) {
      const implementation = this.machine.implementation("actions", named.name);
      return this.#inPlace(named, ref, (given) => {
        if (implementation && !this.isEffect(implementation))
          return this.action(implementation, given);
        const name = this.machine.published(implementation ?? ref, named.name);
        return `emit(${quote(name)}${named.params ? `, ${given.code(ref.node)}` : ""});`;
      });
    }
    const builtIn = this.#source.libraryCall(ref);
    if (builtIn?.name === "reset" && builtIn.owner) {
      return this.#assign(this.#source.libraryCall(builtIn.owner)!.args[0], params);
    }
    if (builtIn) return this.#builtIn(builtIn.name, builtIn.args, builtIn.call.node, params);
    if (this.isEffect(ref)) return `emit(${quote(this.machine.published(ref))});`;
    return this.code.statements(this.#function(ref), this.args(params));
  }

  #builtIn(name: string, args: Ref[], where: ts.Node, params?: Meaning): string {
    const [first, second, third] = args;
    const options = (ref?: Ref): Map<string, Ref> => (ref ? this.#source.entries(ref) : new Map());
    const send = (to: Receiver, event: Ref | undefined, settings: Map<string, Ref>): string => {
      if (settings.has("delay")) throw new Untranslatable(where, "a message cannot be delayed");
      // A machine may run with no parent.
      const condition = to.instance === "parent" ? "if (parent) " : "";
      const write = (type: string, data: string): string =>
        to.action
          ? `emit(${quote(to.action)}, {name: ${type}, data: ${data}});`
          : `${condition}send(${to.instance}, ${prefixed(to.prefix, type)}, ${data});`;
      if (event) return this.#withEvent(event, params, write);
      const current = eventMeaning(5, new Set(["sent"]), this.machine.eventPrefix);
      return write(current.member!("type", where).code(where), "event.data");
    };
    switch (name) {
      case "assign":
        return this.#assign(first, params);
      case "raise":
        return this.#raise(first, options(second), params, false);
      case "send": {
        const to = options(second).get("to");
        if (to) return send(this.#receiver(to, params), first, options(second));
        return this.#raise(first, options(second), params, true);
      }
      case "sendTo":
        return send(this.#receiver(first, params), second, options(third));
      case "forwardTo":
        return send(this.#receiver(first, params), undefined, options(second));
      case "sendParent":
        return send(this.machine.receiver("#_parent", where), first, options(second));
      case "spawnChild":
        return `{\n${this.#spawn(args)}\n}`;
      case "cancel":
        return `cancel(${this.value(first, params)});`;
      case "emit":
        return this.#withEvent(first, params, (type, data) => `emit(${type}, ${data});`);
      case "log":
        return `console.log(${first ? this.value(first, params) : "event"});`;
      case "choose":
        return this.#choose(first);
      case "enqueueActions":
        return this.#enqueue(first, params);
      case "pure":
        return this.#pure(first, params);
    }
    throw new Untranslatable(where, `a definition has nothing like XState's ${name}()`);
  }

  #withEvent(ref: Ref, params: Meaning | undefined, use: (type: string, data: string) => string) {
    const name = this.code.isDynamic(ref) ? undefined : this.#source.text(ref);
    if (name !== undefined) return use(quote(name), "{}");
    const written = this.value(ref, params);
    const simple = /^\(?\{\s*type: ("[^"\\]*"|'[^'\\]*')\s*(?:,([^]*))?\}\)?$/.exec(written);
    if (simple) return use(simple[1], `{${simple[2] ?? ""}}`);
    return `{\nconst {type: _type, ..._data} = ${written};\n${use("_type", "_data")}\n}`;
  }

  // Version 4's `send` to itself waits for the end of the step, and its id is the event's name.
  #raise(event: Ref, options: Map<string, Ref>, params: Meaning | undefined, isSend: boolean) {
    const [delay, id] = [options.get("delay"), options.get("id")];
    const named = this.#source.text(delay);
    const wait = named === undefined ? delay : this.machine.implementation("delays", named);
    if (delay && !wait) throw new Untranslatable(delay.node, `no delay is named ${quote(named!)}`);
    return this.#withEvent(event, params, (type, data) => {
      const name = prefixed(this.machine.eventPrefix, type);
      if (!wait && !isSend) return `raise(${name}${data === "{}" ? "" : `, ${data}`});`;
      // An id makes an event replace an earlier one that waits, so give none that is not needed.
      const mayBeCancelled = /\bcancel\b/.test(event.node.getSourceFile().text);
      const given = id ? this.value(id) : isSend && wait && type;
      const key = given && mayBeCancelled ? `, id: ${given}` : "";
      return `raise(${name}, ${data}, {delay: ${wait ? this.value(wait, params) : 0}${key}});`;
    });
  }

  // A spawned actor is an instance, and a reference to it is that instance's id.
  #receiver(ref: Ref, params?: Meaning): Receiver {
    const text = this.code.isDynamic(ref) ? undefined : this.#source.text(ref);
    const id = this.#source.libraryName(ref) === "Parent" ? "#_parent" : text;
    if (id === undefined) return { instance: this.value(ref, params) };
    return this.machine.receiver(id, ref.node);
  }

  #spawnAndRefer(args: Ref[]): string {
    return `(() => {\n${this.#spawn(args)}\nreturn _id;\n})()`;
  }

  #spawn([actor, settings]: Ref[]): string {
    // Version 4 takes a name, alone or among the settings.
    const hasOptions = settings && this.#source.isObject(settings);
    const options = hasOptions ? this.#source.entries(settings) : new Map([["name", settings]]);
    const [id, input] = [options.get("id") ?? options.get("name"), options.get("input")];
    const factory = this.#factoryCall(actor);
    const definition = quote(this.machine.spawned(factory?.maker ?? actor));
    const name = id ? this.value(id) : "Math.floor(Math.random() * 2 ** 52).toString(36)";
    const given = input ? this.value(input) : factory?.input;
    const variables = given ? `, {input: ${given}}` : "";
    return `const _id = self + "/" + (${name});\nspawn(${definition}, _id${variables});`;
  }

  // A function that makes a machine from values of this step. They become the machine's input.
  #factoryCall(actor: Ref): { maker: Ref; input: string } | undefined {
    const call = bare(actor.node);
    if (!ts.isCallExpression(call) || !this.code.isDynamic(actor)) return undefined;
    const maker = this.code.functionAt(at(call.expression, actor));
    const members = maker?.node.parameters
      .slice(0, call.arguments.length)
      .map(({ name }, index) => {
        const value = this.code.expression(at(call.arguments[index], actor));
        return ts.isIdentifier(name) ? `${name.text}: ${value}` : `...${value}`;
      });
    return maker && { maker, input: `{${members!.join(", ")}}` };
  }

  #choose(branches: Ref): string {
    const written = this.#source.items(branches).map((branch) => {
      const entries = this.#source.entries(branch);
      const guard = entries.get("cond");
      const actions = this.#source.items(entries.get("actions"));
      const body = actions.map((action) => `{\n${this.action(action)}\n}`);
      return `if (${guard ? this.guard(guard) : "true"}) ${body.length === 1 ? body[0] : `{${body.join("\n")}}`}`;
    });
    return written.join(" else ");
  }

  // A function sees the context as it was, while the actions that it queues see one another's.
  #withContextAsItWas(translate: (context: Meaning) => string): string {
    const before = new Set<string>();
    const { keys } = this.machine;
    const snapshot = contextMeaning(keys, "_before");
    const context: Meaning = {
      role: "context",
      code: (where) => (keys.forEach((key) => before.add(key)), snapshot.code(where)),
      member: (key, where) => (before.add(key), snapshot.member!(key, where)),
    };
    const body = translate(context);
    const copies = [...before].map(variableFor).join(", ");
    return copies ? `const _before = {${copies}};\n${body}` : body;
  }

  #pure(ref: Ref, params?: Meaning): string {
    const run = (actions: Ref): string => {
      const node = bare(actions.node);
      if (ts.isConditionalExpression(node)) {
        const [yes, no] = [node.whenTrue, node.whenFalse].map((one) => run(at(one, actions)));
        return `if (${this.code.expression(at(node.condition, actions))}) {\n${yes}\n} else {\n${no}\n}`;
      }
      if (ts.isArrayLiteralExpression(node))
        return node.elements.map((one) => run(at(one, actions))).join("\n");
      return node.getText() === "undefined" ? "" : `{\n${this.action(actions)}\n}`;
    };
    return this.#withContextAsItWas((context) =>
      this.code.statements(this.#function(ref), this.args(params, { context }), run),
    );
  }

  #enqueue(ref: Ref, params?: Meaning): string {
    const block = (statements: string): string => `(() => {\n${statements}\n})()`;
    const members = ["assign", "raise", "sendTo", "sendParent", "spawnChild", "cancel", "emit"].map(
      (name) => [name, this.#callable((args, where) => queue(this.#builtIn(name, args, where)))],
    );
    let hasAssigned = false;
    const queue = (statements: string): string => {
      hasAssigned ||= !/^(raise|emit|send|cancel|console\.log)\(.*\);$/s.test(statements);
      return /^[^;]*;$/.test(statements) ? statements.slice(0, -1) : block(statements);
    };
    const enqueue = this.#callable(
      ([action]) => queue(this.action(action)),
      Object.fromEntries(members),
    );
    const check = this.#callable((args, where) => {
      if (hasAssigned)
        throw new Untranslatable(where, "this check would see the actions queued above it");
      return `(${this.guard(args[0])})`;
    });
    return this.#withContextAsItWas((context) =>
      this.code.statements(this.#function(ref), this.args(params, { context, enqueue, check })),
    );
  }

  #assign(ref: Ref, params?: Meaning): string {
    const assigner = this.code.functionAt(ref);
    if (assigner) return this.code.statements(assigner, this.args(params), (v) => this.#store(v));
    if (!this.#source.isObject(ref)) return this.#store(ref);
    const values = attempt(() => this.#source.entries(ref));
    if (!values) return this.#store(ref);
    return this.#assignAll([...values].map(([key, value]) => [key, this.value(value, params)]));
  }

  /** Statements that give each member of an object to the variable of its name. */
  #store(ref: Ref, skipped = new Set<string>()): string {
    const { code } = this;
    const isContext = (node: ts.Node): boolean => code.meaningOf(node)?.role === "context";
    const written = at(bare(ref.node), ref);
    const isLookedUp = !code.isDynamic(ref) && !ts.isCallExpression(written.node);
    const value = isLookedUp ? this.#source.resolve(ref) : written;
    const { node } = value;
    if (isContext(node) || (isLookedUp && this.#source.isUndefined(ref))) return "";
    if (ts.isConditionalExpression(node)) {
      const [yes, no] = [node.whenTrue, node.whenFalse].map((one) => this.#store(at(one, value)));
      return `if (${code.expression(at(node.condition, value))}) {\n${yes}\n} else {\n${no}\n}`;
    }
    const members = ts.isObjectLiteralExpression(node) ? [...node.properties] : undefined;
    if (members?.[0] && ts.isSpreadAssignment(members[0]) && isContext(members[0].expression)) {
      members.shift();
    }
    const pairs: [string, Ref][] = [];
    for (const member of members ?? []) {
      if (ts.isShorthandPropertyAssignment(member))
        pairs.push([member.name.text, at(member.name, value)]);
      if (!ts.isPropertyAssignment(member)) continue;
      const { name } = member;
      if (ts.isComputedPropertyName(name) && code.isDynamic(at(name.expression, value))) continue;
      pairs.push([this.#source.keyOf(at(name, value)), at(member.initializer, value)]);
    }
    if (pairs.length === members?.length) {
      const needed = pairs.filter(([key]) => !skipped.has(key));
      return this.#assignAll(needed.map(([key, one]) => [key, code.expression(one)]));
    }
    // Its keys are not known until it runs, so look for each that the machine has anywhere.
    const { keys } = this.machine;
    for (const [key] of pairs) keys.add(key);
    const changes = code.expression(value);
    const stores = [...keys].map(
      (key) => `if (${quote(key)} in _changes) ${variableFor(key)} = _changes[${quote(key)}];`,
    );
    return `{\nconst _changes = (${changes}) ?? {};\n${stores.join("\n")}\n}`;
  }

  // XState works out every value before it assigns any.
  #assignAll(pairs: [key: string, value: string][]): string {
    for (const [key] of pairs) this.machine.keys.add(key);
    const names = pairs.map(([key]) => variableFor(key));
    const values = pairs.map(([, value]) => value);
    const readsEarlier = values.some((value, index) => {
      const words = value.match(/(?<![\w$]|[^.]\.)[\w$]+/g) ?? [];
      return words.some((word) => names.slice(0, index).includes(word));
    });
    if (readsEarlier) return `[${names.join(", ")}] = [${values.join(", ")}];`;
    return names.map((name, index) => `${name} = ${values[index]};`).join("\n");
  }
}
