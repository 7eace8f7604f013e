// Finds the machines in a source file, and translates each with those that it invokes or spawns.

import { readFileSync } from "node:fs";
import path from "node:path";
import ts from "typescript";
import { stringify } from "yaml";
import { fileNameOf, translateMachine } from "./machine.js";
import type { Family, MachineSource, Remark, Translation } from "./machine.js";
import { at, attempt, findAll, isFunction, Source, type Ref } from "./source.js";

export interface Converted {
  fileName: string;
  text: string;
  remarks: Remark[];
}

const SIGNS_OF_VERSION_4 =
  /\b(Machine\s*[<(]|(createModel|interpret)\s*[<(]|(cond|services|tsTypes|predictableActionArguments)\s*:)/;

// The version that the nearest package.json asks for, or failing that the one that the file shows.
function versionOf(file: ts.SourceFile): 4 | 5 {
  for (let folder = path.resolve(file.fileName); folder !== (folder = path.dirname(folder));) {
    const manifest = path.join(folder, "package.json");
    const text = ts.sys.fileExists(manifest) ? readFileSync(manifest, "utf8") : "";
    const major = /"xstate":\s*"[~^]?([45])\./.exec(text)?.[1];
    if (major) return major === "4" ? 4 : 5;
  }
  const takesContextAndEvent = /\(\s*(_|ctx|context)\s*,\s*\w+\s*\)\s*=>|\((ctx|context)\)\s*=>/;
  const isVersion5 = /\bsetup\s*\(|\(\{\s*(context|event)\b/.test(file.text);
  return !isVersion5 &&
    [SIGNS_OF_VERSION_4, takesContextAndEvent].some((sign) => sign.test(file.text))
    ? 4
    : 5;
}

function plainName(text: string): string {
  return text.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "") || "machine";
}

class Program implements Family {
  readonly machines = new Map<string, MachineSource>();
  readonly #translations = new Map<MachineSource, Translation | undefined>();

  constructor(
    private readonly source: Source,
    private readonly version: 4 | 5,
  ) {}

  machineAt(actor: Ref): MachineSource | undefined {
    const { source } = this;
    const resolved = source.resolve(actor);
    // A service of version 4 may be a function that gives a machine.
    const result = isFunction(resolved.node) && source.resultOf(resolved.node);
    const found = source.libraryCall(result ? at(result, resolved) : resolved);
    if (!found) return undefined;
    const { name, args, owner, call } = found;
    if ((name === "provide" || name === "withConfig") && owner) {
      const base = this.machineAt(owner);
      if (base && !base.options.some(({ node }) => node === args[0].node))
        base.options.push(args[0]);
      return base;
    }
    if ((name !== "createMachine" && name !== "Machine") || args.length === 0) return undefined;
    // A function makes another machine for each place that calls it with arguments.
    const key = [call, ...call.scope.values()]
      .map(({ node }) => `${node.getSourceFile().fileName}:${node.pos}:${node.end}`)
      .join();
    if (!this.machines.has(key)) {
      const [config, options] = args;
      const model = owner && source.libraryCall(owner);
      this.machines.set(key, {
        name: this.#nameOf(config, call.node),
        version: this.version,
        config,
        context: model?.name === "createModel" ? model.args[0] : undefined,
        options: [...this.#setups(owner), ...(options ? [options] : [])],
      });
    }
    return this.machines.get(key);
  }

  invokedFormOf(machine: MachineSource, own: string, parent: string): MachineSource {
    const name = `${machine.name}-as-${plainName(own)}`;
    const copy = { ...machine, name, prefixes: { own, parent } };
    if (!this.machines.has(name)) this.machines.set(name, copy);
    return this.machines.get(name)!;
  }

  #setups(owner: Ref | undefined): Ref[] {
    const setup = owner && this.source.libraryCall(owner);
    if (setup?.name !== "setup" && setup?.name !== "extend") return [];
    return [...this.#setups(setup.owner), ...setup.args];
  }

  #nameOf(config: Ref, call: ts.Node): string {
    const id = attempt(() => this.source.text(this.source.entries(config).get("id")));
    const variable = ts.findAncestor(call, ts.isVariableDeclaration)?.name;
    const fallback = variable && ts.isIdentifier(variable) ? variable.text : undefined;
    const wanted = id ?? fallback ?? path.parse(call.getSourceFile().fileName).name;
    let name = plainName(wanted);
    while ([...this.machines.values()].some((other) => other.name === name)) name += "_";
    return name;
  }

  translationOf(machine: MachineSource): Translation | undefined {
    if (!this.#translations.has(machine)) {
      this.#translations.set(machine, undefined);
      this.#translations.set(machine, translateMachine(this.source, machine, this));
    }
    return this.#translations.get(machine);
  }
}

export function convertFile(file: string, version?: 4 | 5): Converted[] {
  const source = new Source(file);
  const program = new Program(source, version ?? versionOf(source.file));
  for (const node of findAll(source.file, ts.isCallExpression)) {
    const ref = { node, scope: new Map() };
    if (attempt(() => source.libraryName(at(node.expression, ref))))
      attempt(() => program.machineAt(ref));
    // The hooks of version 4 take implementations, as `withConfig` does.
    const [machine, options] = node.arguments.map((argument) => at(argument, ref));
    if (
      options &&
      /^use(Machine|Interpret)$/.test(node.expression.getText()) &&
      source.isObject(options)
    )
      attempt(() => program.machineAt(machine))?.options.push(options);
  }
  const converted: Converted[] = [];
  // Translating a machine may add others, which this loop then reaches.
  for (const machine of program.machines.values()) {
    const { definition, remarks } = program.translationOf(machine)!;
    const json = JSON.stringify(definition, null, 2);
    const text =
      machine.version === 4 ? `${json}\n` : stringify(JSON.parse(json), { lineWidth: 0 });
    converted.push({ fileName: fileNameOf(machine), text, remarks });
  }
  return converted;
}
