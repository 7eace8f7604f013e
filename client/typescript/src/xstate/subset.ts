// The JavaScript that a definition may use. docs/expressions.md describes it, and
// tests/clients/test_xstate.py checks these names against the server's.

import ts from "typescript";

const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** Functions that can be called by these names. */
export const FUNCTIONS = words(`
  Number String Boolean parseInt parseFloat isNaN isFinite
  Math.abs Math.sign Math.min Math.max Math.floor Math.ceil Math.round Math.trunc Math.pow Math.sqrt
  Math.cbrt Math.hypot Math.exp Math.expm1 Math.log Math.log2 Math.log10 Math.log1p Math.random
  Math.sin Math.cos Math.tan Math.asin Math.acos Math.atan Math.atan2 Math.sinh Math.cosh Math.tanh
  Number.isInteger Number.isFinite Number.isNaN Number.parseInt Number.parseFloat
  JSON.parse JSON.stringify Object.keys Object.values Object.entries Object.fromEntries
  Array.isArray Date.now Date.parse Date.UTC
  console.log console.debug console.info console.warn console.error`);

export const VALUES = words(`
  undefined NaN Infinity Math.PI Math.E Math.LN2 Math.LN10 Math.SQRT2 Number.EPSILON
  Number.MAX_VALUE Number.MIN_VALUE Number.MAX_SAFE_INTEGER Number.MIN_SAFE_INTEGER
  Number.POSITIVE_INFINITY Number.NEGATIVE_INFINITY`);

export const CHANGING_METHODS = words("push pop shift unshift splice fill reverse sort");
export const CALLBACK_METHODS = words(`
  forEach map filter some every find findIndex reduce sort flatMap toSorted`);
/** Methods of arrays that the subset lacks, each in terms of those that it has. */
export const REWRITTEN_METHODS = new Map<string, (args: string) => string>([
  ["keys", () => "map((_, index) => index)"],
  ["entries", () => "map((item, index) => [index, item])"],
  ["flatMap", (args) => `map(${args}).flat()`],
  ["toSorted", (args) => `slice().sort(${args})`],
  ["toReversed", () => "slice().reverse()"],
]);
export const METHODS = words(`
  ${[...CHANGING_METHODS].join(" ")} forEach map filter some every find findIndex reduce
  toString toFixed hasOwnProperty at charAt charCodeAt concat endsWith includes indexOf lastIndexOf
  padEnd padStart repeat replace replaceAll slice split startsWith substr substring toLowerCase
  toUpperCase trim trimEnd trimStart flat join getTime valueOf toISOString toJSON getFullYear
  getMonth getDate getDay getHours getMinutes getSeconds getMilliseconds getUTCFullYear getUTCMonth
  getUTCDate getUTCDay getUTCHours getUTCMinutes getUTCSeconds getUTCMilliseconds`);

/** Names that translated code relies on, so that no variable or local may hide them. */
export const RESERVED = words("event params self parent raise send emit spawn cancel In");

const SYNTAX = words(`
  NumericLiteral StringLiteral NoSubstitutionTemplateLiteral TemplateExpression TemplateSpan
  ArrayLiteralExpression ObjectLiteralExpression PropertyAssignment ComputedPropertyName
  SpreadAssignment SpreadElement OmittedExpression PropertyAccessExpression ElementAccessExpression
  CallExpression ParenthesizedExpression AsExpression SatisfiesExpression NonNullExpression
  TypeAssertionExpression DeleteExpression TypeOfExpression PrefixUnaryExpression
  PostfixUnaryExpression BinaryExpression ConditionalExpression ArrowFunction FunctionExpression
  FunctionDeclaration Parameter ObjectBindingPattern ArrayBindingPattern BindingElement Block
  EmptyStatement VariableStatement VariableDeclarationList VariableDeclaration ExpressionStatement
  IfStatement DoStatement WhileStatement ForStatement ForInStatement ForOfStatement
  ContinueStatement BreakStatement ReturnStatement SwitchStatement CaseBlock CaseClause DefaultClause`);
const SYNTAX_KINDS = new Set([...SYNTAX].map((name) => ts.SyntaxKind[name as "Block"]));

export function isSupported(node: ts.Node): boolean {
  const { AsyncKeyword, ThisKeyword, RegularExpressionLiteral, BigIntLiteral } = ts.SyntaxKind;
  if ([AsyncKeyword, ThisKeyword, RegularExpressionLiteral, BigIntLiteral].includes(node.kind)) {
    return false;
  }
  return SYNTAX_KINDS.has(node.kind) || ts.isToken(node);
}

export function isIdentifier(name: string): boolean {
  const scanner = ts.createScanner(ts.ScriptTarget.ESNext, false, undefined, name);
  scanner.scan();
  return !scanner.isReservedWord() && /^[A-Za-z_$][\w$]*$/.test(name);
}

/** Drops the types, and lays the code out evenly. */
export function tidy(statements: string): string {
  const compilerOptions = { target: ts.ScriptTarget.ESNext, removeComments: true };
  const { outputText } = ts.transpileModule(statements, { compilerOptions });
  return outputText
    .replace(/^ +/gm, (indent, offset) => {
      const isInTemplate = outputText.slice(0, offset).split("`").length % 2 === 0;
      return isInTemplate ? indent : indent.slice(indent.length / 2);
    })
    .replace(/^ *;\n/gm, "")
    .replace(/;?\s*$/, "");
}
