// Reads a program without running it: follows names to what they stand for, and works out constants.

import path from "node:path";
import ts from "typescript";
import type { Json } from "../schema.js";

/** A piece of source. Inside a function that was followed, `scope` has that call's arguments. */
export interface Ref<Node extends ts.Node = ts.Node> {
  node: Node;
  scope: ReadonlyMap<ts.Symbol, Ref>;
}

export type FunctionNode = ts.FunctionLikeDeclaration & { body: ts.ConciseBody };

/** Thrown for source that has no counterpart in a definition. */
export class Untranslatable extends Error {
  constructor(
    readonly node: ts.Node,
    cause: string,
  ) {
    super(cause);
  }
}

/** Gives `undefined` in place of an Untranslatable. */
export function attempt<T>(translate: () => T): T | undefined {
  try {
    return translate();
  } catch (error) {
    if (error instanceof Untranslatable) return undefined;
    throw error;
  }
}

export function at<Node extends ts.Node>(node: Node, { scope }: Pick<Ref, "scope">): Ref<Node> {
  return { node, scope };
}

export function lineOf(node: ts.Node): number {
  return node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line + 1;
}

export function excerpt(node: ts.Node): string {
  const text = node.getText().replace(/\s+/g, " ");
  return `\`${text.length > 40 ? `${text.slice(0, 40)}…` : text}\``;
}

export function isFunction(node: ts.Node): node is FunctionNode {
  return ts.isFunctionLike(node) && "body" in node && node.body !== undefined;
}

/** Without parentheses and type assertions. */
export function bare(node: ts.Node): ts.Node {
  const isWrapper =
    ts.isParenthesizedExpression(node) ||
    ts.isAssertionExpression(node) ||
    ts.isSatisfiesExpression(node) ||
    ts.isNonNullExpression(node);
  return isWrapper ? bare(node.expression) : node;
}

export function isConst(declaration: ts.Node): boolean {
  return (ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Const) !== 0;
}

/** Searches `node` and all that is below it. */
export function findAll<T extends ts.Node>(node: ts.Node, is: (node: ts.Node) => node is T): T[] {
  const found: T[] = is(node) ? [node] : [];
  node.forEachChild((child) => void found.push(...findAll(child, is)));
  return found;
}

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "**": (a, b) => a ** b,
};
const DEEPEST = 200;

export class Source {
  readonly file: ts.SourceFile;
  readonly #checker: ts.TypeChecker;
  #depth = 0;

  /** Also reads the project's files that this one imports, but no package. */
  constructor(file: string) {
    const settings = ts.findConfigFile(path.dirname(path.resolve(file)), ts.sys.fileExists);
    const ignoreErrors = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: () => {} };
    const project = settings && ts.getParsedCommandLineOfConfigFile(settings, {}, ignoreErrors);
    const { baseUrl, paths, pathsBasePath } = project
      ? project.options
      : ({} as ts.CompilerOptions);
    const options: ts.CompilerOptions = {
      ...{ baseUrl, paths, pathsBasePath, allowJs: true, noLib: true, types: [] },
      ...{ target: ts.ScriptTarget.ESNext, module: ts.ModuleKind.Preserve },
    };
    const host = ts.createCompilerHost(options, true);
    host.fileExists = (name) => !name.includes("/node_modules/") && ts.sys.fileExists(name);
    const program = ts.createProgram([file], options, host);
    const main = program.getSourceFile(file);
    if (!main) throw new Error(`${file}: cannot read this as TypeScript or JavaScript`);
    const [mistake] = program.getSyntacticDiagnostics(main);
    if (mistake) {
      const { line } = main.getLineAndCharacterOfPosition(mistake.start);
      const cause = ts.flattenDiagnosticMessageText(mistake.messageText, " ");
      throw new Error(`${file}:${line + 1}: ${cause}`);
    }
    this.file = main;
    this.#checker = program.getTypeChecker();
  }

  symbolOf(name: ts.Node): ts.Symbol | undefined {
    return ts.isShorthandPropertyAssignment(name.parent)
      ? this.#checker.getShorthandAssignmentValueSymbol(name.parent)
      : this.#checker.getSymbolAtLocation(name);
  }

  /** Follows imports as far as the project's own files go. */
  declarationOf(name: ts.Node): ts.Declaration | undefined {
    let symbol = this.symbolOf(name);
    for (let steps = 0; symbol && symbol.flags & ts.SymbolFlags.Alias && steps < DEEPEST; steps++) {
      const target = this.#checker.getImmediateAliasedSymbol(symbol);
      if (!target?.declarations?.length) break;
      symbol = target;
    }
    const declaration = symbol?.declarations?.find(isFunction) ?? symbol?.valueDeclaration;
    return declaration ?? symbol?.declarations?.[0];
  }

  /** What a name, a member or a call of a one-line function stands for; otherwise `ref` itself. */
  resolve(ref: Ref): Ref {
    return this.#descend(ref.node, () => {
      const next = this.#step(at(bare(ref.node), ref));
      return next ? this.resolve(next) : at(bare(ref.node), ref);
    });
  }

  #descend<T>(node: ts.Node, work: () => T): T {
    if (this.#depth > DEEPEST) throw new Untranslatable(node, `${excerpt(node)} has no end`);
    this.#depth++;
    try {
      return work();
    } finally {
      this.#depth--;
    }
  }

  #step(ref: Ref): Ref | undefined {
    const { node } = ref;
    if (ts.isIdentifier(node)) {
      return ref.scope.get(this.symbolOf(node)!) ?? this.#valueOf(this.declarationOf(node), ref);
    }
    if (ts.isPropertyAccessExpression(node)) {
      const owner = this.resolve(at(node.expression, ref));
      if (ts.isObjectLiteralExpression(owner.node)) return this.entries(owner).get(node.name.text);
      const model = this.libraryCall(owner);
      if (model?.name === "createModel" && node.name.text === "initialContext")
        return model.args[0];
      const isModule = ts.isSourceFile(this.declarationOf(node.expression) ?? node);
      return isModule ? this.#valueOf(this.declarationOf(node.name), ref) : undefined;
    }
    if (!ts.isCallExpression(node)) return undefined;
    const isIdentity =
      node.expression.getText() === "Object.freeze" ||
      ["createAction", "createStateConfig"].includes(this.libraryName(at(node.expression, ref))!);
    return isIdentity ? at(node.arguments[0], ref) : this.#resultOf(at(node, ref));
  }

  #valueOf(declaration: ts.Declaration | undefined, ref: Ref): Ref | undefined {
    if (!declaration) return undefined;
    if (ts.isFunctionDeclaration(declaration)) return at(declaration, ref);
    if (ts.isExportAssignment(declaration)) return at(declaration.expression, ref);
    if (!isConst(declaration)) return undefined;
    if (ts.isVariableDeclaration(declaration) && declaration.initializer) {
      return at(declaration.initializer, ref);
    }
    if (!ts.isBindingElement(declaration) || declaration.dotDotDotToken) return undefined;
    const { initializer } = declaration.parent.parent;
    const key = (declaration.propertyName ?? declaration.name).getText();
    return initializer && attempt(() => this.entries(at(initializer, ref)).get(key));
  }

  #resultOf(call: Ref<ts.CallExpression>): Ref | undefined {
    const callee = this.resolve(at(call.node.expression, call));
    if (!isFunction(callee.node) || call.node.arguments.some(ts.isSpreadElement)) return undefined;
    const result = this.resultOf(callee.node);
    const scope = new Map(callee.scope);
    for (const [index, { name, initializer, dotDotDotToken }] of callee.node.parameters.entries()) {
      if (dotDotDotToken) return undefined;
      const argument = call.node.arguments[index];
      const value = argument ? at(argument, call) : initializer && at(initializer, callee);
      if (value && ts.isIdentifier(name)) scope.set(this.symbolOf(name)!, value);
      if (!value || !ts.isObjectBindingPattern(name)) continue;
      for (const part of name.elements) {
        const key = (part.propertyName ?? part.name).getText();
        const given = attempt(() => this.entries(value))?.get(key);
        if (given) scope.set(this.symbolOf(part.name)!, given);
      }
    }
    return result && { node: result, scope };
  }

  /** The expression that a function returns, if it does nothing else but declare constants. */
  resultOf({ body, modifiers }: FunctionNode): ts.Node | undefined {
    if (modifiers?.some(({ kind }) => kind === ts.SyntaxKind.AsyncKeyword)) return undefined;
    if (!ts.isBlock(body)) return body;
    const last = body.statements.at(-1);
    const onlyDeclares = body.statements
      .slice(0, -1)
      .every((one) => ts.isVariableStatement(one) && isConst(one.declarationList));
    return last && onlyDeclares && ts.isReturnStatement(last) ? last.expression : undefined;
  }

  /** XState's name for this function, such as "assign", however it was imported. */
  libraryName(ref: Ref): string | undefined {
    const node = bare(ref.node);
    if (ts.isPropertyAccessExpression(node)) {
      const owner = at(node.expression, ref);
      const isOurs = this.libraryName(owner) !== undefined || this.libraryCall(owner);
      return isOurs ? node.name.text : undefined;
    }
    if (ts.isCallExpression(node)) {
      return /^require\(["']xstate\b/.test(node.getText()) ? "" : undefined;
    }
    const declaration = ts.isIdentifier(node) ? this.declarationOf(node) : undefined;
    if (!declaration) return undefined;
    const { propertyName, name } = declaration as ts.ImportSpecifier;
    const origin = ts.findAncestor(
      declaration,
      (up) => ts.isImportDeclaration(up) || ts.isExportDeclaration(up),
    );
    if (origin) {
      const isOurs = /^["']xstate(\/|["'])/.test(origin.moduleSpecifier?.getText() ?? "");
      return isOurs ? (propertyName ?? name).text : undefined;
    }
    const variable = ts.isBindingElement(declaration) ? declaration.parent.parent : declaration;
    if (!ts.isVariableDeclaration(variable) || !variable.initializer) return undefined;
    const origins = at(variable.initializer, ref);
    const whole = this.#descend(node, () => this.libraryName(origins));
    return whole === undefined || variable === declaration ? whole : (propertyName ?? name).text;
  }

  /** If this stands for a call to XState: the function, its arguments, and what it is called on. */
  libraryCall(ref: Ref): { name: string; args: Ref[]; owner?: Ref; call: Ref } | undefined {
    const call = this.resolve(ref);
    if (!ts.isCallExpression(call.node)) return undefined;
    const callee = bare(call.node.expression);
    const name = this.libraryName(at(callee, call));
    if (!name) return undefined;
    const owner = ts.isPropertyAccessExpression(callee) ? at(callee.expression, call) : undefined;
    return { name, args: call.node.arguments.map((node) => at(node, call)), owner, call };
  }

  /** The members of an object. Those that are `undefined` are kept. */
  entries(ref: Ref): Map<string, Ref> {
    const object = this.resolve(ref);
    if (!ts.isObjectLiteralExpression(object.node)) throw this.#unknown(ref);
    const entries = new Map<string, Ref>();
    for (const member of object.node.properties) {
      if (ts.isSpreadAssignment(member)) {
        const spread = this.#descend(member, () => this.entries(at(member.expression, object)));
        for (const [key, value] of spread) entries.set(key, value);
        continue;
      }
      const value = ts.isPropertyAssignment(member) ? member.initializer : member;
      const node = ts.isShorthandPropertyAssignment(member) ? member.name : value;
      entries.set(this.keyOf(at(member.name, object)), at(node, object));
    }
    return entries;
  }

  keyOf(ref: Ref<ts.PropertyName>): string {
    const { node } = ref;
    if (!ts.isComputedPropertyName(node)) return node.text;
    return String(this.constant(at(node.expression, ref)));
  }

  /** The items of a list. Anything else counts as a list of one, or of none if it is undefined. */
  items(ref: Ref | undefined): Ref[] {
    if (!ref || this.isUndefined(ref)) return [];
    const list = this.resolve(ref);
    if (!ts.isArrayLiteralExpression(list.node)) return [ref];
    return list.node.elements.flatMap((item) => {
      if (!ts.isSpreadElement(item)) return [at(item, list)];
      const spread = at(item.expression, list);
      if (!ts.isArrayLiteralExpression(this.resolve(spread).node)) throw this.#unknown(spread);
      return this.#descend(item, () => this.items(spread));
    });
  }

  isUndefined(ref: Ref): boolean {
    const { node } = this.resolve(ref);
    return ts.isVoidExpression(node) || (ts.isIdentifier(node) && node.text === "undefined");
  }

  isObject(ref: Ref): boolean {
    return ts.isObjectLiteralExpression(this.resolve(ref).node);
  }

  /** The text that `ref` stands for, if it is a constant and is text. */
  text(ref: Ref | undefined): string | undefined {
    const value = ref && attempt(() => this.constant(ref));
    return typeof value === "string" ? value : undefined;
  }

  constant(ref: Ref): Json | undefined {
    return this.#descend(ref.node, () => this.#evaluate(this.resolve(ref)));
  }

  #evaluate(ref: Ref): Json | undefined {
    const { node } = ref;
    const inner = (part: ts.Node): Json | undefined => this.constant(at(part, ref));
    if (ts.isStringLiteralLike(node)) return node.text;
    if (ts.isNumericLiteral(node)) return Number(node.text);
    if (node.kind === ts.SyntaxKind.TrueKeyword) return true;
    if (node.kind === ts.SyntaxKind.FalseKeyword) return false;
    if (node.kind === ts.SyntaxKind.NullKeyword) return null;
    if (this.isUndefined(ref)) return undefined;
    if (ts.isTemplateExpression(node)) {
      const spans = node.templateSpans.map((span) => inner(span.expression) + span.literal.text);
      return node.head.text + spans.join("");
    }
    if (ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.MinusToken) {
      return -Number(inner(node.operand));
    }
    if (ts.isBinaryExpression(node) && node.operatorToken.getText() in ARITHMETIC) {
      const [left, right] = [inner(node.left), inner(node.right)] as number[];
      const result = ARITHMETIC[node.operatorToken.getText()](left, right);
      if (typeof result === "string" || Number.isFinite(result)) return result;
    }
    if (ts.isArrayLiteralExpression(node)) {
      return this.items(ref).map((item) => this.constant(item) ?? null);
    }
    if (ts.isObjectLiteralExpression(node)) {
      return Object.fromEntries([...this.entries(ref)].map(([key, v]) => [key, this.constant(v)]));
    }
    const named = ts.isPropertyAccessExpression(node) ? node.name : node;
    const declaration = ts.isIdentifier(named) ? this.declarationOf(named) : undefined;
    if (declaration && ts.isEnumMember(declaration)) {
      return this.#checker.getConstantValue(declaration);
    }
    if (declaration && ts.isEnumDeclaration(declaration)) {
      const members = declaration.members.map((member) => [
        this.keyOf(at(member.name, ref)),
        this.#checker.getConstantValue(member),
      ]);
      return Object.fromEntries(members);
    }
    throw this.#unknown(ref);
  }

  #unknown({ node }: Ref): Untranslatable {
    return new Untranslatable(node, `${excerpt(node)} is known only when the program runs`);
  }
}
