// Translates the body of a function into a definition's subset of JavaScript.
//
// Source is copied as it is written, except for names: parameters become their meanings, constants
// go into the definition's `constants`, and other functions are declared ahead of the code.

import ts from "typescript";
import type { Json } from "../schema.js";
import { plain, type Meaning } from "./meanings.js";
import {
  at,
  attempt,
  bare,
  excerpt,
  findAll,
  isConst,
  isFunction,
  Untranslatable,
} from "./source.js";
import type { FunctionNode, Ref, Source } from "./source.js";
import * as subset from "./subset.js";

/** What all the code of one machine shares. */
export interface Names {
  source: Source;
  /** The names of the definition's variables, which no local may hide. */
  variables: ReadonlySet<string>;
  constants: Map<string, Json>;
  /** Code for a parameter of the function that makes the machine. Nothing for any other name. */
  factoryParameter(declaration: ts.Declaration): string | undefined;
}

/** Gives the statements for `return VALUE`, without leaving the function. */
export type OnReturn = (value: Ref) => string;

function isAssignment(node: ts.Node): node is ts.BinaryExpression {
  const kind = ts.isBinaryExpression(node) ? node.operatorToken.kind : ts.SyntaxKind.Unknown;
  return kind >= ts.SyntaxKind.FirstAssignment && kind <= ts.SyntaxKind.LastAssignment;
}

/** The place that this node changes, if it changes one. */
export function changedBy(node: ts.Node): ts.Node | undefined {
  if (isAssignment(node)) return node.left;
  if (ts.isDeleteExpression(node)) return node.expression;
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) {
    const steps = [ts.SyntaxKind.PlusPlusToken, ts.SyntaxKind.MinusMinusToken];
    return steps.includes(node.operator) ? node.operand : undefined;
  }
  if (!ts.isCallExpression(node) || !ts.isPropertyAccessExpression(node.expression)) return;
  return subset.CHANGING_METHODS.has(node.expression.name.text) ? node.expression : undefined;
}

/** The `a` of `a.b[c]`. */
export function rootOf(place: ts.Node): ts.Node {
  const node = bare(place);
  const isMember = ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node);
  return isMember ? rootOf(node.expression) : node;
}

function returnsOf(owner: FunctionNode): ts.ReturnStatement[] {
  return findAll(owner.body, ts.isReturnStatement).filter(
    (statement) => ts.findAncestor(statement, isFunction) === owner,
  );
}

// Version 4's third argument is no value, and few functions want it.
function listOf([first, ...others]: Meaning[]): Meaning {
  const items = (where: ts.Node) => [
    first?.code(where),
    ...others.map((one) => attempt(() => one.code(where)) ?? "undefined"),
  ];
  return { code: (where) => `[${items(where).join(", ")}]` };
}

/** The translation of one guard, action or value. */
export class Code {
  /** How to translate a call of one of XState's own functions, by its name. */
  readonly library = new Map<string, (args: Ref[]) => string>();
  /** If set, a call that only acts outside the machine is published. This gives the action's name. */
  publish?: (call: Ref, name: string) => string;
  readonly #source: Source;
  readonly #meanings = new Map<ts.Symbol, Meaning>();
  readonly #translated = new Set<ts.Node>(); // The functions whose locals are copied.
  readonly #returns = new Map<ts.Node, OnReturn>();
  readonly #helpers = new Map<ts.Node, string>();
  readonly #prelude: string[] = [];

  /** Only an action `mayChange` variables. */
  constructor(
    private readonly names: Names,
    private readonly mayChange: boolean,
  ) {
    this.#source = names.source;
  }

  finishStatements(statements: string): string {
    return subset.tidy([...this.#prelude, statements].join("\n"));
  }

  finishExpression(expression: string): string {
    const whole = this.#prelude.length
      ? `(() => {\n${this.#prelude.join("\n")}\nreturn ${expression}\n})()`
      : expression;
    return subset.tidy(`_ = ${whole}`).slice("_ = ".length);
  }

  /** The value of `ref`, or if it is a function, what that returns for these arguments. */
  value(ref: Ref, args: Meaning[]): string {
    const callee = this.functionAt(ref);
    if (!callee) return this.expression(ref);
    const { body } = callee.node;
    const head = this.#bind(callee, args);
    if (!ts.isBlock(body) && !head) return this.expression(at(bare(body), callee));
    if (!ts.isBlock(body))
      return `(() => {\n${head}return ${this.expression(at(body, callee))}})()`;
    const parts = body.statements.map((one) => this.#statement(at(one, callee))).filter(Boolean);
    const isOneReturn = !head && parts.length === 1 && /^return\s/.test(parts[0]);
    if (isOneReturn) return parts[0].replace(/^return\s+|;$/g, "");
    return `(() => {\n${head}${parts.join("\n")}\n})()`;
  }

  /** The statements of a function. */
  statements(callee: Ref<FunctionNode>, args: Meaning[], onReturn?: OnReturn): string {
    const { body } = callee.node;
    const head = this.#bind(callee, args);
    const finish = onReturn ?? ((value) => `${this.expression(value)};`);
    if (!ts.isBlock(body)) return head + finish(at(body, callee));
    this.#returns.set(callee.node, finish);
    const parts = body.statements.map((one) => this.#statement(at(one, callee))).filter(Boolean);
    const leavesEarly = returnsOf(callee.node).some((one) => one !== body.statements.at(-1));
    return leavesEarly ? `(() => {\n${head}${parts.join("\n")}\n})();` : head + parts.join("\n");
  }

  // Ends with a semicolon, so that the next line cannot continue it.
  #statement(ref: Ref): string {
    return this.expression(ref).replace(/(?<=[^;\s])$/, ";");
  }

  functionAt(ref: Ref): Ref<FunctionNode> | undefined {
    if (!isFunction(bare(ref.node)) && this.isDynamic(ref)) return undefined;
    const found = this.#source.resolve(ref);
    return isFunction(found.node) ? at(found.node, found) : undefined;
  }

  /** Whether the value depends on a parameter or a local, and so must not be looked up. */
  isDynamic({ node }: Ref): boolean {
    const root = rootOf(node);
    if (ts.isIdentifier(root)) return this.#isLocal(this.#source.declarationOf(root));
    return findAll(node, ts.isIdentifier).some((name) =>
      this.#isLocal(this.#source.declarationOf(name)),
    );
  }

  #isLocal(declaration: ts.Node | undefined): boolean {
    return ts.findAncestor(declaration?.parent, (up) => this.#translated.has(up)) !== undefined;
  }

  meaningOf(place: ts.Node): Meaning | undefined {
    const node = bare(place);
    if (ts.isIdentifier(node)) return this.#meanings.get(this.#source.symbolOf(node)!);
    if (ts.isPropertyAccessExpression(node)) {
      const owner = this.meaningOf(node.expression);
      // Keep `?.` and method calls for the general rules, unless the owner is no plain value.
      const isCall = ts.isCallExpression(node.parent) && node.parent.expression === node;
      const member = owner?.member?.(node.name.text, node);
      const isPlain =
        owner && attempt(() => member?.code(node) === `${owner.code(node)}.${node.name.text}`);
      return isPlain && (node.questionDotToken || isCall) ? undefined : member;
    }
    if (!ts.isElementAccessExpression(node) || node.questionDotToken) return undefined;
    const key = node.argumentExpression;
    if (!ts.isStringLiteralLike(key)) return undefined;
    return this.meaningOf(node.expression)?.member?.(key.text, node);
  }

  #enter(node: FunctionNode): void {
    if (node.asteriskToken ?? node.modifiers?.find((modifier) => modifier.getText() === "async")) {
      throw new Untranslatable(node, "a step cannot wait, so its code cannot be async");
    }
    this.#translated.add(node);
  }

  // Gives the parameters their meanings. Returns declarations for those that need any.
  #bind(callee: Ref<FunctionNode>, args: Meaning[]): string {
    this.#enter(callee.node);
    return callee.node.parameters
      .map(({ name, dotDotDotToken }, index) =>
        this.#bindName(
          at(name, callee),
          dotDotDotToken ? listOf(args.slice(index)) : (args[index] ?? plain("undefined")),
        ),
      )
      .join("");
  }

  #bindName(ref: Ref<ts.BindingName>, meaning: Meaning): string {
    const { node } = ref;
    if (ts.isIdentifier(node)) {
      this.#meanings.set(this.#source.symbolOf(node)!, meaning);
      return "";
    }
    const isSimple =
      ts.isObjectBindingPattern(node) && !node.elements.some((e) => e.dotDotDotToken);
    if (!isSimple || !meaning.member) {
      for (const name of findAll(node, ts.isIdentifier)) {
        if (ts.isBindingElement(name.parent)) this.#meanings.delete(this.#source.symbolOf(name)!);
      }
      return `const ${this.expression(ref)} = ${meaning.code(node)};\n`;
    }
    const bound = node.elements.map(({ propertyName, name, initializer }) => {
      const key = this.#source.keyOf(at(propertyName ?? (name as ts.Identifier), ref));
      let member = meaning.member!(key, name);
      if (initializer) {
        member = plain(`(${member.code(name)} ?? ${this.expression(at(initializer, ref))})`);
      }
      return this.#bindName(at(name, ref), member);
    });
    return bound.join("");
  }

  /** Translates an expression, a statement, or a part of one. */
  expression(ref: Ref): string {
    const { node } = ref;
    if (ts.isTypeNode(node) || ts.isTypeParameterDeclaration(node)) return node.getText();
    if (ts.isTypeAliasDeclaration(node) || ts.isInterfaceDeclaration(node)) return "";
    const changed = changedBy(node);
    if (changed) this.#checkChange(changed);
    const special = this.#special(ref);
    if (special !== undefined) return special;
    if (!subset.isSupported(node)) {
      throw new Untranslatable(node, `${excerpt(node)} is outside the subset of JavaScript`);
    }
    return this.#copy(ref);
  }

  // The source of a node, with each child translated.
  #copy(ref: Ref): string {
    const { node } = ref;
    const { text } = node.getSourceFile();
    let [copy, position] = ["", node.getStart()];
    node.forEachChild((child) => {
      if (ts.isOmittedExpression(child)) return;
      const { name, propertyName } = node as ts.BindingElement;
      const isMember = ts.isPropertyAccessExpression(node) || ts.isPropertyAssignment(node);
      const isKey = ts.isIdentifier(child) && child === (isMember ? name : propertyName);
      copy += text.slice(position, child.getStart());
      copy += isKey ? child.text : this.expression(at(child, ref));
      position = child.end;
    });
    return copy + text.slice(position, node.end);
  }

  #special(ref: Ref): string | undefined {
    const { node } = ref;
    const inner = (part: ts.Node): string => this.expression(at(part, ref));
    if (ts.isIdentifier(node)) return this.#name(at(node, ref));
    if (ts.isShorthandPropertyAssignment(node)) return `${node.name.text}: ${inner(node.name)}`;
    if (ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node)) {
      return this.meaningOf(node)?.code(node) ?? this.#outerMember(ref);
    }
    if (ts.isCallExpression(node)) return this.#call(at(node, ref));
    if (ts.isNewExpression(node))
      return this.#construct(node.expression, [...(node.arguments ?? [])], ref);
    if (ts.isBinaryExpression(node)) return this.#comparison(at(node, ref));
    if (ts.isVoidExpression(node) && ts.isLiteralExpression(node.expression)) return "undefined";
    if (ts.isThrowStatement(node)) {
      // There is no `throw`, but reading a member of null fails the step in the same way.
      const error = ts.isNewExpression(node.expression) && node.expression.arguments?.[0];
      return `null[${(error && attempt(() => inner(error))) || '"thrown"'}];`;
    }
    if (ts.isExpressionStatement(node) && this.#isAssertion(at(node.expression, ref))) {
      return ts.isBlock(node.parent) ? "" : ";";
    }
    if (ts.isExpressionStatement(node)) return this.#outsideCall(at(bare(node.expression), ref));
    if (ts.isVariableStatement(node)) return this.#alias(at(node.declarationList, ref));
    if (ts.isReturnStatement(node)) return this.#return(at(node, ref));
    if (ts.isArrowFunction(node) || ts.isFunctionExpression(node)) this.#checkIsCalled(node);
    return undefined;
  }

  // A call of something outside the machine, whose result is not used.
  #outsideCall(ref: Ref): string | undefined {
    const { node } = ref;
    if (!this.publish || !ts.isCallExpression(node) || changedBy(node)) return undefined;
    const callee = at(bare(node.expression), ref);
    const name = callee.node.getText().replace(/\s|\?/g, "");
    const isOutside =
      ts.isIdentifier(rootOf(callee.node)) &&
      !this.isDynamic(callee) &&
      !this.functionAt(callee) &&
      !(ts.isIdentifier(callee.node) && this.#source.libraryName(callee)) &&
      !subset.FUNCTIONS.has(name) &&
      !subset.CALLBACK_METHODS.has(name.split(".").at(-1)!);
    // An unknown function may change an object that it is given.
    const mayBeChanged = (argument: ts.Node): boolean => {
      const meaning = this.meaningOf(argument);
      const isPlace = ts.isIdentifier(rootOf(argument));
      return meaning ? meaning.role !== undefined : isPlace && this.isDynamic(at(argument, ref));
    };
    const onlyReads = /^(window\.)?(localStorage|sessionStorage)\./.test(name);
    if (!isOutside || (!onlyReads && node.arguments.some(mayBeChanged))) return undefined;
    const args = node.arguments.map((argument) => this.expression(at(argument, ref)));
    return `emit(${JSON.stringify(this.publish(ref, name))}, {args: [${args.join(", ")}]});`;
  }

  #return(ref: Ref<ts.ReturnStatement>): string | undefined {
    const { node } = ref;
    const owner = ts.findAncestor(node, isFunction)!;
    const finish = this.#returns.get(owner);
    if (!finish) return undefined;
    const effect = node.expression ? finish(at(node.expression, ref)) : "";
    const isLast =
      node.parent === owner.body && node === (owner.body as ts.Block).statements.at(-1);
    return isLast ? effect : `{\n${effect}\nreturn;\n}`;
  }

  // `const {a} = context` needs no local: `a` can stand for the variable.
  #alias(ref: Ref<ts.VariableDeclarationList>): string | undefined {
    const [{ name, initializer }, ...others] = ref.node.declarations;
    const meaning = initializer && isConst(ref.node) && this.meaningOf(initializer);
    if (!meaning || others.length > 0) return undefined;
    // A local keeps its value when the variable is assigned later.
    const owner = ts.findAncestor(ref.node, isFunction)!;
    const assigns = findAll(owner, isAssignment).some((one) => this.meaningOf(one.left)?.role);
    return assigns ? undefined : this.#bindName(at(name, ref), meaning);
  }

  // A variable cannot hold undefined, and has null in its place.
  #comparison(ref: Ref<ts.BinaryExpression>): string | undefined {
    const { left, right, operatorToken } = ref.node;
    const operator = operatorToken.getText();
    if (operator === "instanceof") {
      if (!["Array", "Object"].includes(right.getText())) throw this.#foreign(right);
      return `${this.expression(at(left, ref))} instanceof ${right.getText()}`;
    }
    if (!/^[=!]==?$/.test(operator)) return undefined;
    for (const [one, other] of [
      [left, right],
      [right, left],
    ]) {
      const isTypeof = ts.isTypeOfExpression(one);
      const meaning = this.meaningOf(isTypeof ? one.expression : one);
      const asks = (isTypeof ? /^.undefined.$/ : /^undefined$/).test(other.getText());
      const text = !isTypeof && meaning?.comparedWith && this.#source.text(at(other, ref));
      const shorter = text && meaning.comparedWith!(text);
      if (shorter) return `${shorter} ${operator} ${JSON.stringify(text)}`;
      if (asks && meaning?.role === "variable") return `${meaning.code(one)} ${operator[0]}= null`;
    }
    return undefined;
  }

  #isAssertion(ref: Ref): boolean {
    if (!ts.isCallExpression(ref.node)) return false;
    const callee = at(ref.node.expression, ref);
    const type = this.functionAt(callee)?.node.type;
    if (type && ts.isTypePredicateNode(type) && type.assertsModifier) return true;
    return this.#source.libraryName(callee) === "assertEvent";
  }

  #checkIsCalled(node: ts.Node): void {
    const { parent } = node;
    if (ts.isParenthesizedExpression(parent)) return this.#checkIsCalled(parent);
    if (ts.isVariableDeclaration(parent) && isConst(parent)) return;
    if (ts.isCallExpression(parent)) {
      const method =
        ts.isPropertyAccessExpression(parent.expression) && parent.expression.name.text;
      if (
        parent.expression === node ||
        method === "from" ||
        (method && subset.CALLBACK_METHODS.has(method))
      )
        return;
    }
    throw new Untranslatable(node, `the function ${excerpt(node)} cannot be stored or passed`);
  }

  // Arrays and objects are values here, so a change through a second name would be lost.
  #checkChange(place: ts.Node): void {
    const root = rootOf(place);
    if (!ts.isIdentifier(root)) return;
    const refuse = (cause: string): never => {
      throw new Untranslatable(place, `this changes ${excerpt(root)}, ${cause}`);
    };
    const meaning = this.meaningOf(root);
    if (meaning) {
      let part = bare(place);
      while (!this.meaningOf(part)) part = bare((part as ts.PropertyAccessExpression).expression);
      const { role } = this.meaningOf(part)!;
      if (!this.mayChange || !role || role === "context") refuse("which is not its to change");
      return;
    }
    const declaration = this.#source.declarationOf(root);
    if (!this.#isLocal(declaration)) refuse("which is outside the machine");
    if (root !== bare(place) && !this.#holdsOwnCopy(declaration!)) {
      refuse("which may be another name for a part of something else");
    }
  }

  #holdsOwnCopy(declaration: ts.Declaration): boolean {
    if (ts.isBindingElement(declaration)) return declaration.dotDotDotToken !== undefined;
    if (ts.isParameter(declaration)) {
      const call = declaration.parent.parent;
      const isCallback =
        ts.isCallExpression(call) && ts.isPropertyAccessExpression(call.expression);
      const method = isCallback && (call.expression as ts.PropertyAccessExpression).name.text;
      return method === "reduce" || method === "forEach";
    }
    const initializer = ts.isVariableDeclaration(declaration) && declaration.initializer;
    const value = initializer && bare(initializer);
    if (!value) return false;
    if (ts.isCallExpression(value)) return !/\.(find|at)$/.test(value.expression.getText());
    return (
      !ts.isIdentifier(rootOf(value)) &&
      !ts.isBinaryExpression(value) &&
      !ts.isConditionalExpression(value)
    );
  }

  #call(ref: Ref<ts.CallExpression>): string | undefined {
    const { node } = ref;
    const callee = bare(node.expression);
    const args = node.arguments.map((argument) => at(argument, ref));
    const list = (): string => args.map((argument) => this.expression(argument)).join(", ");
    const meaning = this.meaningOf(callee);
    if (meaning?.call) return meaning.call(args, node);
    if (meaning)
      throw new Untranslatable(
        node,
        `${excerpt(callee)} is a function that a definition cannot have`,
      );
    const root = rootOf(callee);
    if (ts.isIdentifier(root) && this.#isGlobal(root)) return this.#globalCall(ref, callee, list);
    if (isFunction(callee)) return undefined;
    const fromLibrary = this.library.get(this.#source.libraryName(at(callee, ref)) ?? "");
    if (fromLibrary) return fromLibrary(args);
    const helper = this.functionAt(at(callee, ref));
    if (helper) return `${this.#helper(helper, callee)}(${list()})`;
    if (ts.isIdentifier(callee)) {
      const local = this.#source.declarationOf(callee);
      if (!this.#isLocal(local) || !this.#declaresFunction(local!)) throw this.#foreign(callee);
      return `${this.#localName(callee.text)}(${list()})`;
    }
    const owner =
      ts.isPropertyAccessExpression(callee) && this.expression(at(callee.expression, ref));
    const rewrite = owner && subset.REWRITTEN_METHODS.get(callee.name.text);
    if (!owner || !(rewrite || subset.METHODS.has(callee.name.text)) || node.questionDotToken) {
      throw new Untranslatable(callee, `expressions have no method like ${excerpt(callee)}`);
    }
    const takesFunction = subset.CALLBACK_METHODS.has(callee.name.text);
    const written = args.map((one, index) =>
      takesFunction && index === 0 ? this.#callback(one) : this.expression(one),
    );
    const call = rewrite
      ? rewrite(written.join(", "))
      : `${callee.name.text}(${written.join(", ")})`;
    return `${owner}${callee.questionDotToken ? "?." : "."}${call}`;
  }

  #globalCall(ref: Ref<ts.CallExpression>, callee: ts.Node, list: () => string): string {
    const name = callee.getText();
    const args = [...ref.node.arguments];
    if (name === "Array") return this.#construct(callee, args, ref);
    if (name === "structuredClone") return `(${list()})`;
    if (name === "Array.from") {
      const [items, change] = args.map((one) => at(one, ref));
      const written = this.expression(items);
      const isLength = ts.isObjectLiteralExpression(items.node);
      const array = isLength ? `new Array((${written}).length).fill(undefined)` : `[...${written}]`;
      return change ? `${array}.map(${this.#callback(change)})` : array;
    }
    if (name === "Object.assign" && ts.isObjectLiteralExpression(args[0])) {
      return `({${args.map((one) => `...${this.expression(at(one, ref))}`).join(", ")}})`;
    }
    if (!subset.FUNCTIONS.has(name)) throw this.#foreign(callee);
    // A guard changes nothing, so it cannot publish a log either.
    return name.startsWith("console.") && !this.mayChange ? "undefined" : `${name}(${list()})`;
  }

  #construct(type: ts.Node, args: ts.Node[], ref: Ref): string {
    const isKnown =
      ts.isIdentifier(type) && this.#isGlobal(type) && /^(Date|Array)$/.test(type.text);
    if (!isKnown) throw new Untranslatable(type, `a variable holds JSON, and no ${excerpt(type)}`);
    return `new ${type.text}(${args.map((one) => this.expression(at(one, ref))).join(", ")})`;
  }

  // A method takes only a function that is written in place.
  #callback(ref: Ref): string {
    const node = bare(ref.node);
    if (isFunction(node)) return this.expression(ref);
    if (subset.FUNCTIONS.has(node.getText())) return `(item) => ${node.getText()}(item)`;
    const helper = this.functionAt(ref);
    const local = ts.isIdentifier(node) ? this.#source.declarationOf(node) : undefined;
    const declared = helper?.node ?? (local && this.#declaresFunction(local));
    if (!declared) throw this.#foreign(node);
    const name = helper ? this.#helper(helper, node) : this.#localName(node.getText());
    const parameters = declared.parameters.map((_, index) => `_${index}`).join(", ");
    return `(${parameters}) => ${name}(${parameters})`;
  }

  #declaresFunction(declaration: ts.Node): FunctionNode | undefined {
    const value = ts.isVariableDeclaration(declaration) ? declaration.initializer : declaration;
    return value && isFunction(value) ? value : undefined;
  }

  // Declares a function from elsewhere in the program, and gives its name.
  #helper(ref: Ref<FunctionNode>, use: ts.Node): string {
    const { node } = ref;
    if (this.#helpers.has(node)) return this.#helpers.get(node)!;
    const name = this.#freeName(/[\w$]*$/.exec(use.getText())![0] || "helper");
    this.#helpers.set(node, name);
    this.#enter(node);
    const head = node.parameters.map((parameter) => this.expression(at(parameter, ref))).join(", ");
    const body = this.expression(at(node.body, ref));
    this.#prelude.push(
      `function ${name}(${head}) ${ts.isBlock(node.body) ? body : `{ return ${body} }`}`,
    );
    return name;
  }

  #isGlobal(name: ts.Identifier): boolean {
    const declaration = this.#source.declarationOf(name);
    return (
      !declaration || declaration.getSourceFile().isDeclarationFile || ts.isIdentifier(declaration)
    );
  }

  #localName(name: string): string {
    const isTaken = this.names.variables.has(name) || subset.RESERVED.has(name);
    return isTaken ? this.#localName(`${name}_`) : name;
  }

  #freeName(wanted: string): string {
    const name = this.#localName(wanted);
    const isTaken = this.names.constants.has(name) || [...this.#helpers.values()].includes(name);
    return isTaken ? this.#freeName(`${name}_`) : name;
  }

  #name(ref: Ref<ts.Identifier>): string {
    const { node } = ref;
    const meaning = this.meaningOf(node);
    if (meaning) return meaning.code(node);
    if (this.#isGlobal(node)) {
      if (subset.VALUES.has(node.text)) return node.text;
      throw this.#foreign(node);
    }
    const declaration = this.#source.declarationOf(node)!;
    if (!this.#isLocal(declaration)) return this.#outerValue(ref);
    const { parent } = node;
    if (parent !== declaration && this.#declaresFunction(declaration)) {
      throw new Untranslatable(node, `the function ${excerpt(node)} cannot be stored or passed`);
    }
    const name = this.#localName(node.text);
    const isShorthand =
      ts.isBindingElement(parent) &&
      ts.isObjectBindingPattern(parent.parent) &&
      parent.name === node &&
      !(parent.propertyName ?? parent.dotDotDotToken);
    return isShorthand && name !== node.text ? `${node.text}: ${name}` : name;
  }

  #outerMember(ref: Ref): string | undefined {
    const { node } = ref;
    const root = rootOf(node);
    if (!ts.isIdentifier(root) || this.isDynamic(ref)) return undefined;
    if (this.#isGlobal(root)) {
      if (subset.VALUES.has(node.getText())) return node.getText();
      throw this.#foreign(node);
    }
    const value = attempt(() => this.#source.constant(ref));
    return value === undefined || typeof value === "object"
      ? undefined
      : `(${JSON.stringify(value)})`;
  }

  #outerValue(ref: Ref<ts.Identifier>): string {
    if (this.#source.isUndefined(ref)) return "undefined";
    const value = attempt(() => this.#source.constant(ref));
    if (value !== undefined) {
      const { constants } = this.names;
      let name = this.#localName(ref.node.text);
      const json = JSON.stringify(value);
      while (constants.has(name) && JSON.stringify(constants.get(name)) !== json) name += "_";
      constants.set(name, value);
      return name;
    }
    const declaration = this.#source.declarationOf(ref.node)!;
    const isDeclared = ts.isVariableDeclaration(declaration) && isConst(declaration);
    const written =
      ref.scope.get(this.#source.symbolOf(ref.node)!) ??
      (isDeclared && declaration.initializer && at(declaration.initializer, ref));
    const parameter = !written && this.names.factoryParameter(declaration);
    if (parameter) {
      const { initializer } = declaration as ts.ParameterDeclaration;
      return initializer ? `(${parameter} ?? ${this.expression(at(initializer, ref))})` : parameter;
    }
    if (!written || isFunction(this.#source.resolve(ref).node)) throw this.#foreign(ref.node);
    if (this.#helpers.has(written.node)) return this.#helpers.get(written.node)!;
    const name = this.#freeName(ref.node.text);
    this.#helpers.set(written.node, name);
    const start = this.#prelude.length;
    this.#translated.add(written.node);
    const code = this.expression(written);
    this.#prelude.push(`const ${name} = ${code};`);
    // The program would work this out once, as it starts. A definition does so at each use.
    if (/Math\.random|Date\.now|new Date\(\)/.test(this.#prelude.slice(start).join())) {
      throw new Untranslatable(ref.node, `${excerpt(ref.node)} depends on when the program starts`);
    }
    return name;
  }

  #foreign(node: ts.Node): Untranslatable {
    return new Untranslatable(node, `${excerpt(node)} comes from outside the machine`);
  }
}
