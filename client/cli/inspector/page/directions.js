// Keeps right-to-left names from reordering the text around them. Left alone, a browser shows
// "A → B" with two Hebrew names as "B → A".

const LETTER = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;
const CONTROL = String.raw`[\u200f\u202a-\u202e\u2066-\u2069]`;
const TURNS_TEXT = new RegExp(`${LETTER}|${CONTROL}`, "u");
// A quoted string, or a name of one or more words, or a control character. A control character
// reaches to the end of its isolate, so alone in one it does nothing.
const PIECE = new RegExp(
  String.raw`("(?:[^"\\]|\\.)*"|${LETTER}(?:[ _.-]?(?:${LETTER}|[\p{M}\d\u200c]))*|${CONTROL})`,
  "u",
);

/**
 * Gives nodes with the same text, in which each right-to-left piece is a <bdi> of its own.
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function isolateDirections(text) {
  if (!TURNS_TEXT.test(text)) return text ? [text] : [];
  const isolate = (/** @type {string} */ piece) =>
    Object.assign(document.createElement("bdi"), { textContent: piece });
  return text.split(PIECE).map((piece) => (TURNS_TEXT.test(piece) ? isolate(piece) : piece));
}
