// Translates the configuration of one machine into a definition.

import ts from "typescript";
import type { Json, JsonObject } from "../schema.js";
import { Behavior, namedUse, type Receiver, type Surroundings } from "./behavior.js";
import { CHILD_RESULT, memberCode, plain, variableFor, type Trigger } from "./meanings.js";
import { at, attempt, excerpt, isFunction, lineOf, Untranslatable } from "./source.js";
import type { Ref, Source } from "./source.js";

type Section = "actions" | "guards" | "delays";

/** A call of createMachine. */
export interface MachineSource {
  name: string;
  version: 4 | 5;
  config: Ref;
  /** The context of version 4's createModel, for a configuration that has none. */
  context?: Ref;
  /** Objects with `actions`, `guards` and so on. Later ones win. */
  options: Ref[];
  /**
   * Set if it runs inside its parent's instance, where it is offered every event. A prefix then keeps
   * its events apart from the parent's, and the two talk by messages to that one instance.
   */
  prefixes?: { own: string; parent: string };
}

/** Something for the user to do. If it `blocks`, the definition does not load until it is done. */
export interface Remark {
  node: ts.Node;
  message: string;
  blocks: boolean;
}

export interface Translation {
  definition: JsonObject;
  remarks: Remark[];
  /** It takes events, or sends some to its parent. */
  talks: boolean;
}

/** The other machines of the program. */
export interface Family {
  /** The machine that an actor is, if it is one. It gets a file too. */
  machineAt(actor: Ref): MachineSource | undefined;
  /** A copy that has these `prefixes`. It gets a file too. */
  invokedFormOf(machine: MachineSource, own: string, parent: string): MachineSource;
  /** Nothing if the machine is being translated, and so is its own ancestor. */
  translationOf(machine: MachineSource): Translation | undefined;
}

// Only JSON is read by version 4's rules.
export function fileNameOf({ name, version }: MachineSource): string {
  return `${name}.${version === 4 ? "json" : "yaml"}`;
}

const COPIED_KEYS = ["id", "type", "parallel", "history", "target", "tags", "description"];
const IGNORED_KEYS = [
  ...["meta", "types", "schema", "schemas", "tsTypes", "version", "key", "order", "strict"],
  ...["predictableActionArguments", "preserveActionOrder", "context", "systemId"],
];

// An initial state that depends on the input is reached through this one.
const CHOOSING_STATE = "choosing-initial";

// A list of one is written as its item, and a list of none is left out.
function shortest(items: Json[]): Json | undefined {
  return items.length > 1 ? items : items[0];
}

// In version 4, the target "." is the state itself, which is not left.
function spellOutDots(transitions: Json | undefined, state: string | undefined): Json | undefined {
  if (Array.isArray(transitions)) return transitions.map((one) => spellOutDots(one, state)!);
  const whole =
    typeof transitions === "string" ? { target: transitions } : (transitions as JsonObject);
  return state && whole?.target === "." ? { internal: true, ...whole, target: state } : transitions;
}

export function translateMachine(source: Source, machine: MachineSource, family: Family) {
  // Code needs all the variables and ids, and a first pass finds those.
  const found = {
    keys: new Set<string>(),
    paths: new Map<string, string>(),
    invoked: new Map<string, Receiver | undefined>(),
  };
  new MachineTranslator(source, machine, family, found).run();
  return new MachineTranslator(source, machine, family, found).run();
}

class MachineTranslator implements Surroundings {
  readonly version: 4 | 5;
  readonly keys: Set<string>;
  readonly paths: Map<string, string>;
  readonly variables: ReadonlySet<string>;
  readonly constants = new Map<string, Json>();
  readonly eventPrefix: string;
  readonly #invoked: Map<string, Receiver | undefined>; // By id. A task is no receiver.
  readonly #remarks = new Map<string, Remark>();
  readonly #bindings: Record<Section, JsonObject> = { actions: {}, guards: {}, delays: {} };
  readonly #uses = new Map<string, { section: Section; name: string; triggers: Set<Trigger> }>();
  readonly #gaps = new Set<string>(); // For what is untranslated and has no place of its own.
  readonly #extraVariables: JsonObject = {};
  readonly #invokes: { invoke: JsonObject; version4Id: string; runsMachine: boolean }[] = [];
  #talks = false;

  constructor(
    readonly source: Source,
    private readonly machine: MachineSource,
    private readonly family: Family,
    found: {
      keys: Set<string>;
      paths: Map<string, string>;
      invoked: Map<string, Receiver | undefined>;
    },
  ) {
    this.version = machine.version;
    ({ keys: this.keys, paths: this.paths, invoked: this.#invoked } = found);
    this.eventPrefix = machine.prefixes?.own ?? "";
    this.variables = new Set([...this.keys, "input", "output", CHILD_RESULT].map(variableFor));
  }

  run(): Translation {
    const config = this.#orGap(() => this.source.entries(this.machine.config)) ?? new Map();
    const id = this.source.text(config.get("id") ?? config.get("key"));
    const { defaults, start } = this.#context(config.get("context") ?? this.machine.context);
    const chart = this.#orGap(() => this.#state(this.machine.config, [])) ?? {};
    if (start) chart.entry = shortest([start, ...([chart.entry ?? []].flat() as Json[])]);
    for (const { section, name, triggers } of this.#uses.values())
      this.#bind(section, name, triggers);
    this.#completeInvokes(JSON.stringify([chart, this.#bindings]));
    const variables = [...this.keys].map((key) => [variableFor(key), defaults.get(key) ?? null]);
    const maps = {
      context: { ...Object.fromEntries(variables), ...this.#extraVariables },
      constants: Object.fromEntries(this.constants),
    };
    const nonEmpty = (all: object): JsonObject =>
      Object.fromEntries(Object.entries(all).filter(([, map]) => Object.keys(map).length > 0));
    const definition = {
      id: id ?? this.machine.name,
      predictableActionArguments: this.version === 4 || undefined,
      ...nonEmpty(maps),
      ...chart,
      ...nonEmpty({ ...this.#bindings, invariants: [...this.#gaps] }),
    };
    const remarks = [...this.#remarks.values()];
    return { definition, remarks, talks: this.#talks };
  }

  // Adds to the invokes what only some code needs: a child's result, and version 4's ids.
  #completeInvokes(code: string): void {
    for (const { invoke, version4Id, runsMachine } of this.#invokes) {
      if (this.version === 4 && code.includes("done.invoke.")) invoke.id ??= version4Id;
      if (!runsMachine || !code.includes(`${CHILD_RESULT}.`)) continue;
      invoke.output = CHILD_RESULT;
      this.#extraVariables[CHILD_RESULT] = null;
    }
  }

  #remark(node: ts.Node, message: string, blocks: boolean): void {
    this.#remarks.set(`${blocks && lineOf(node)}:${message}`, { node, message, blocks });
  }

  // Returns a name that the loader does not know, to stand in place of the code.
  #block(node: ts.Node, message: string): string {
    this.#remark(node, message, true);
    return `UNTRANSLATED_LINE_${lineOf(node)}`;
  }

  #orBlock(what: string, translate: () => string): string {
    try {
      return translate();
    } catch (error) {
      if (!(error instanceof Untranslatable)) throw error;
      return this.#block(error.node, what + error.message);
    }
  }

  #orGap<T>(translate: () => T): T | undefined {
    let result: T | undefined;
    const gap = this.#orBlock("", () => ((result = translate()), ""));
    if (gap) this.#gaps.add(gap);
    return result;
  }

  implementation(section: Section | "actors" | "services", name: string): Ref | undefined {
    for (const options of this.machine.options.toReversed()) {
      const all = this.source.entries(options).get(section);
      const found = all && this.source.entries(all).get(name);
      if (found) return found;
    }
    return undefined;
  }

  #actorAt(ref: Ref): Ref | undefined {
    const name = this.source.text(ref);
    if (name === undefined) return ref;
    return this.implementation(this.version === 4 ? "services" : "actors", name);
  }

  spawned(actor: Ref): string {
    const child = this.family.machineAt(this.#actorAt(actor) ?? actor);
    if (!child) throw new Untranslatable(actor.node, "only a machine can be spawned");
    this.#remark(actor.node, `put ${fileNameOf(child)} too, since this spawns it`, false);
    return this.source.text(this.source.entries(child.config).get("id")) ?? child.name;
  }

  published(effect: Ref, name = `line-${lineOf(effect.node)}`): string {
    this.#remark(effect.node, `a watcher must carry out the action "${name}"`, false);
    return name;
  }

  factoryParameter(declaration: ts.Declaration): string | undefined {
    const isMember = ts.isBindingElement(declaration) && !declaration.dotDotDotToken;
    const parameter = isMember ? declaration.parent.parent : declaration;
    if (!ts.isParameter(parameter) || parameter.dotDotDotToken) return undefined;
    if (isMember && !ts.isObjectBindingPattern(declaration.parent)) return undefined;
    const makesThis = ts.findAncestor(this.machine.config.node, (up) => up === parameter.parent);
    if (!makesThis || this.keys.has("input")) return undefined;
    const name = (
      isMember ? (declaration.propertyName ?? declaration.name) : parameter.name
    ).getText();
    this.#extraVariables.input = {};
    this.#remark(declaration, `give "${name}" in the variable \`input\` of each instance`, false);
    return memberCode("input", name);
  }

  receiver(id: string, where: ts.Node): Receiver {
    if (id === "#_parent") {
      this.#talks = true;
      const { prefixes } = this.machine;
      return prefixes ? { instance: "self", prefix: prefixes.parent } : { instance: "parent" };
    }
    if (!this.#invoked.has(id)) return { instance: `self + ${JSON.stringify(`/${id}`)}` };
    const child = this.#invoked.get(id);
    if (child) return child;
    const action = `${id}.send`;
    this.#remark(
      where,
      `the worker of "${id}" must take its events from the action "${action}"`,
      false,
    );
    return { instance: "self", action };
  }

  #expression(trigger: Trigger | Set<Trigger>, translate: (behavior: Behavior) => string): string {
    const behavior = new Behavior(
      this,
      new Set(typeof trigger === "string" ? [trigger] : trigger),
      false,
    );
    return behavior.code.finishExpression(translate(behavior));
  }

  #statements(trigger: Trigger | Set<Trigger>, translate: (behavior: Behavior) => string): string {
    const behavior = new Behavior(
      this,
      new Set(typeof trigger === "string" ? [trigger] : trigger),
      true,
    );
    return behavior.code.finishStatements(translate(behavior)) || ";";
  }

  // Values that are not constants are worked out by the root's first entry action.
  #context(context: Ref | undefined): { defaults: Map<string, Json | undefined>; start?: Json } {
    const defaults = new Map<string, Json | undefined>();
    if (!context) return { defaults };
    const { source } = this;
    const maker = source.resolve(context);
    const result = isFunction(maker.node) ? source.resultOf(maker.node) : maker.node;
    const members = result && attempt(() => source.entries(at(result, maker)));
    let isConstant = members !== undefined;
    for (const [key, value] of members ?? []) {
      this.keys.add(key);
      const constant = attempt(() => ({ value: source.constant(value) }));
      if (constant) defaults.set(key, constant.value);
      else isConstant = false;
    }
    if (isConstant) return { defaults };
    const input = (): string => ((this.#extraVariables.input = {}), "input");
    const meaning = {
      code: input,
      member: (key: string, where: ts.Node) => plain(input()).member!(key, where),
    };
    const code = this.#orBlock("the context: ", () =>
      this.#statements("any", (behavior) => {
        const statements = behavior.initialize(context, meaning, new Set(defaults.keys()));
        return `if (event.name === "") {\n${statements}\n}`;
      }),
    );
    return { defaults, start: this.#inline("actions", context, code) };
  }

  #state(ref: Ref, path: string[]): JsonObject {
    const entries = this.source.entries(ref);
    const state: JsonObject = {};
    const id = this.source.text(entries.get("id")) ?? (path.length ? undefined : this.machine.name);
    if (id !== undefined) this.paths.set(`#${id}`, path.join("."));
    const root = [...this.paths].find(([, to]) => to === "")?.[0];
    if (path.length) this.paths.set(`${root}.${path.join(".")}`, path.join("."));
    for (const [key, value] of entries) {
      const isOmitted = IGNORED_KEYS.includes(key) || (key === "id" && path.length === 0);
      const isStray =
        key === "target" &&
        !entries.has("history") &&
        this.source.text(entries.get("type")) !== "history";
      if (
        isOmitted ||
        isStray ||
        ["output", "data"].includes(key) ||
        this.source.isUndefined(value)
      )
        continue;
      const name = { onEntry: "entry", onExit: "exit" }[key] ?? key;
      if (key === "initial" && ts.isConditionalExpression(this.source.resolve(value).node))
        continue;
      state[name] = this.#orGap(() => this.#stateMember(name, value, path, id));
    }
    for (const [event, transitions] of Object.entries((state.on ?? {}) as JsonObject))
      (state.on as JsonObject)[event] = spellOutDots(transitions, path.at(-1));
    const initial = entries.get("initial");
    if (initial && !("initial" in state) && !this.source.isUndefined(initial)) {
      state.initial = CHOOSING_STATE;
      const always = this.#orGap(() => this.#choices(initial));
      state.states = { [CHOOSING_STATE]: { always }, ...(state.states as JsonObject) };
    }
    const output = entries.get(this.version === 4 ? "data" : "output");
    if (output) this.#orGap(() => this.#output(state, output, path.length));
    return state;
  }

  // The transitions to the states that `a ? "b" : "c"` may name.
  #choices(ref: Ref): JsonObject[] {
    const value = this.source.resolve(ref);
    const { node } = value;
    if (!ts.isConditionalExpression(node)) return [{ target: this.source.constant(ref) }];
    const code = this.#expression("any", (b) => b.code.expression(at(node.condition, value)));
    const guard = this.#inline("guards", value, code);
    const target = this.source.constant(at(node.whenTrue, value));
    const first = { ...(typeof guard === "string" ? { cond: guard } : guard), target };
    return [first, ...this.#choices(at(node.whenFalse, value))];
  }

  #stateMember(key: string, ref: Ref, path: string[], stateId?: string): Json | undefined {
    const { source } = this;
    const each = (make: (key: string, value: Ref) => Json | undefined): JsonObject =>
      Object.fromEntries(
        [...source.entries(ref)].map(([k, v]) => [k, this.#orGap(() => make(k, v))]),
      );
    if (COPIED_KEYS.includes(key)) return source.constant(ref);
    switch (key) {
      case "initial":
        return this.#transitions(ref, "any");
      case "states":
        return each((name, child) => this.#state(child, [...path, name]));
      case "entry":
      case "exit":
        return this.#actions(ref, "any");
      case "always":
        return this.#transitions(ref, "any");
      case "onDone":
        return this.#transitions(ref, "done");
      case "on":
        return this.#handlers(ref);
      case "after":
        return each((delay, transitions) => {
          if (Number.isNaN(Number(delay))) this.#use("delays", delay, "any", transitions);
          return this.#transitions(transitions, "sent");
        });
      case "invoke":
        return shortest(
          source.items(ref).map((invoke, index) => this.#invoke(invoke, path, index, stateId)),
        );
      case "activities":
        return source.constant(ref);
    }
    this.#remark(ref.node, `"${key}" is left out, since XState ignores it too`, false);
    return undefined;
  }

  #handlers(ref: Ref): JsonObject {
    const handlers: JsonObject = {};
    for (const [event, transitions] of this.source.entries(ref)) {
      const isBuiltIn = /^(xstate\.|done\.|error\.|$)/.test(event);
      this.#talks ||= !isBuiltIn;
      const trigger = isBuiltIn || event === "*" ? "any" : "sent";
      handlers[isBuiltIn ? event : this.eventPrefix + event] = this.#orGap(
        () => this.#transitions(transitions, trigger) ?? {},
      );
    }
    return handlers;
  }

  // A machine's own output is kept in the variable `output`.
  #output(state: JsonObject, ref: Ref, depth: number): void {
    if (depth > 1) {
      state[this.version === 4 ? "data" : "output"] = this.#object(ref, "any", false);
    } else if (depth === (this.version === 4 ? 1 : 0)) {
      if (this.keys.has("output"))
        throw new Untranslatable(ref.node, "the context has an `output` too");
      this.#extraVariables.output = null;
      const code = this.#statements("any", (behavior) => `output = ${behavior.mapped(ref)};`);
      const key = depth === 0 ? "exit" : "entry";
      const action = this.#inline("actions", ref, code);
      state[key] = shortest([...([state[key] ?? []].flat() as Json[]), action]);
    }
  }

  #transitions(ref: Ref, trigger: Trigger): Json | undefined {
    const { source } = this;
    const transitions = source.items(ref).map((item): Json => {
      if (!source.isObject(item)) return source.constant(item) ?? {};
      const transition: JsonObject = {};
      for (const [key, value] of source.entries(item)) {
        if (source.isUndefined(value)) continue;
        if (key === "actions") Object.assign(transition, this.#actionsOfTransition(value, trigger));
        else if (key === (this.version === 4 ? "cond" : "guard")) {
          Object.assign(transition, this.#guard(value, trigger));
        } else if (
          [
            "target",
            "description",
            ...(this.version === 4 ? ["internal", "in"] : ["reenter"]),
          ].includes(key)
        ) {
          transition[key] = source.constant(value);
        } else if (key !== "meta") {
          this.#remark(value.node, `"${key}" is left out, since XState ignores it too`, false);
        }
      }
      const isBare = Object.keys(transition).length === 1 && typeof transition.target === "string";
      return isBare ? transition.target! : transition;
    });
    return shortest(transitions);
  }

  #actionsOfTransition(ref: Ref, trigger: Trigger): JsonObject {
    const actions = this.#actions(ref, trigger);
    return typeof actions === "object" && "do" in actions! ? actions : { actions };
  }

  #actions(ref: Ref, trigger: Trigger): Json | undefined {
    const actions = this.source.items(ref).map((item): Json => {
      const named = attempt(() => this.#named("actions", item, trigger));
      if (named) return named;
      if (attempt(() => new Behavior(this, new Set([trigger]), true).isEffect(item))) {
        return this.published(item, ts.isIdentifier(item.node) ? item.node.text : undefined);
      }
      const code = this.#orBlock("", () => this.#statements(trigger, (b) => b.action(item)));
      return this.#inline("actions", item, code);
    });
    return shortest(actions);
  }

  #guard(ref: Ref, trigger: Trigger): JsonObject {
    const key = this.version === 4 ? "cond" : "guard";
    const named = attempt(() => this.#named("guards", ref, trigger));
    if (named) return { [key]: named };
    const code = this.#orBlock("", () => this.#expression(trigger, (b) => b.guard(ref)));
    const guard = this.#inline("guards", ref, code);
    return typeof guard === "string" ? { [key]: guard } : guard;
  }

  // Code gets a name if the file is to follow version 4's rules.
  #inline(section: "actions" | "guards", ref: Ref, code: string): string | JsonObject {
    const binding = section === "actions" ? { do: code } : code;
    if (this.version === 5) {
      return typeof binding === "string" ? { if: binding } : binding;
    }
    const bound = this.#bindings[section];
    let name = `line-${lineOf(ref.node)}`;
    while (name in bound && JSON.stringify(bound[name]) !== JSON.stringify(binding)) name += "+";
    bound[name] = binding;
    return name;
  }

  // A use by name stays one, unless its parameters are no object.
  #named(section: Section, ref: Ref, trigger: Trigger): Json | undefined {
    const named = namedUse(this.source, ref);
    if (!named) return undefined;
    const isBound = this.implementation(section, named.name) !== undefined;
    if (named.params && isBound && !this.#givesObject(named.params)) return undefined;
    const params = named.params && this.#object(named.params, trigger);
    this.#use(section, named.name, trigger, ref);
    return params ? { type: named.name, params } : named.name;
  }

  #use(section: Section, name: string, trigger: Trigger, use: Ref): void {
    if (this.implementation(section, name)) {
      const key = `${section} ${name}`;
      if (!this.#uses.has(key)) this.#uses.set(key, { section, name, triggers: new Set() });
      this.#uses.get(key)!.triggers.add(trigger);
    } else if (section === "actions") {
      this.published(use, name);
    } else {
      const missing = this.#block(use.node, `this file does not say what "${name}" is`);
      this.#bindings[section][name] = missing;
    }
  }

  #bind(section: Section, name: string, triggers: Set<Trigger>): void {
    const ref = this.implementation(section, name)!;
    if (section === "actions" && attempt(() => new Behavior(this, triggers, true).isEffect(ref))) {
      this.published(ref, name);
      return;
    }
    const code = this.#orBlock(`the ${section.slice(0, -1)} "${name}": `, () => {
      if (section === "actions") return this.#statements(triggers, (b) => b.action(ref));
      return this.#expression(triggers, (b) =>
        section === "guards" ? b.guard(ref) : b.value(ref),
      );
    });
    this.#bindings[section][name] = section === "actions" ? { do: code } : code;
  }

  #givesObject(ref: Ref): boolean {
    const value = this.source.resolve(ref);
    const result = isFunction(value.node) ? this.source.resultOf(value.node) : value.node;
    return result !== undefined && this.source.isObject(at(result, value));
  }

  // An input, an output or parameters. With `wraps`, what may be no object becomes {value: …}.
  #object(ref: Ref, trigger: Trigger, wraps = true): Json {
    const constant = attempt(() => this.source.constant(ref));
    const isLiteral = constant !== undefined && !JSON.stringify(constant).includes('"expr":');
    const value = isLiteral ? constant : { expr: this.#expression(trigger, (b) => b.mapped(ref)) };
    return wraps && !this.#givesObject(ref) ? { value } : value;
  }

  #invoke(ref: Ref, path: string[], index: number, stateId?: string): Json {
    const { source } = this;
    const entries = source.entries(ref);
    const src = entries.get("src");
    if (!src) throw new Untranslatable(ref.node, "an invoke needs `src`");
    const named = attempt(() => namedUse(source, src));
    const section = this.version === 4 ? "services" : "actors";
    const actor = named ? this.implementation(section, named.name) : src;
    const id = entries.has("id") ? String(source.constant(entries.get("id")!)) : undefined;
    const child = actor && this.family.machineAt(actor);
    const prefix = `${this.eventPrefix}${id ?? child?.name}.`;
    if (id !== undefined) this.#invoked.set(id, child && { instance: "self", prefix });
    const invoke: JsonObject = { id };
    const top = source.entries(this.machine.config);
    const root = source.text(top.get("id") ?? top.get("key")) ?? "(machine)";
    const owner = (path.length > 0 && stateId) || [root, ...path].join(".");
    this.#invokes.push({
      invoke,
      version4Id: `${owner}:invocation[${index}]`,
      runsMachine: !!child,
    });
    const inputKey = this.version === 4 ? "data" : "input";
    const input = entries.get(inputKey);
    if (child) {
      invoke.file = this.#embed(child, prefix, src.node);
      const takesInput =
        this.version === 4 ||
        "input" in Object(this.family.translationOf(child)!.definition.context);
      const value = input && takesInput ? this.#object(input, "any", false) : undefined;
      invoke[inputKey] = value && this.version === 5 ? { input: value } : value;
    } else {
      const fallback = ts.isIdentifier(src.node)
        ? src.node.text
        : (path.at(-1) ?? this.machine.name);
      const name = named?.name ?? id ?? (index ? `${fallback}-${index + 1}` : fallback);
      invoke.src = name;
      invoke[inputKey] = input ? this.#object(input, "any") : actor && this.#inputOfService(actor);
      this.#remark((actor ?? src).node, `a worker must do the task "${name}"`, false);
    }
    for (const key of ["onSnapshot", "autoForward", "forward"]) {
      const value = entries.get(key);
      if (value && attempt(() => source.constant(value)) !== false) {
        throw new Untranslatable(value.node, `a task has nothing like \`${key}\``);
      }
    }
    const [onDone, onError] = [entries.get("onDone"), entries.get("onError")];
    invoke.onDone = onDone && this.#transitions(onDone, child ? "child done" : "done");
    invoke.onError = onError && this.#transitions(onError, "error");
    // Version 4 goes on after a failure that nothing handles.
    const handlesErrors = /error\.platform/.test(ref.node.getSourceFile().text);
    if (this.version === 4 && !handlesErrors) invoke.onError ??= {};
    return invoke;
  }

  #embed(machine: MachineSource, prefix: string, node: ts.Node): string {
    const child = this.family.translationOf(machine);
    if (!child) throw new Untranslatable(node, `${excerpt(node)} invokes itself`);
    return fileNameOf(
      child.talks ? this.family.invokedFormOf(machine, prefix, this.eventPrefix) : machine,
    );
  }

  // A service of version 4 is given the context and the event. Its task gets those that it takes.
  #inputOfService(actor: Ref): Json | undefined {
    const service = this.source.resolve(actor).node;
    if (this.version !== 4 || !isFunction(service)) return undefined;
    const parts = ["context", "event"]
      .slice(0, service.parameters.length)
      .flatMap((name, index) => {
        if (service.parameters[index].name.getText().startsWith("_")) return [];
        return [[name, { expr: this.#expression("any", (b) => b.args()[index].code(service)) }]];
      });
    return parts.length > 0 ? Object.fromEntries(parts) : undefined;
  }
}
