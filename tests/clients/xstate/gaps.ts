// Each line that ends in a comment cannot be translated, and the comment is part of the reason.
import { assign, createMachine, stopChild } from "xstate";
import { makeStates, shuffle } from "some-package";

let calls = 0;
const STARTED = Date.now();

export const gaps = createMachine({
  id: "gaps",
  context: { list: [], n: 0 },
  invoke: { id: "socket", src: "socket" },
  on: {
    a: { actions: assign({ list: ({ context }) => shuffle(context.list) }) }, // from outside
    b: { guard: ({ event }) => /^x/.test(event.text) }, // outside the subset
    c: { actions: assign({ list: () => new Set() }) }, // holds JSON
    d: { actions: assign({ n: () => calls++ }) }, // outside the machine
    e: { actions: assign({ n: () => STARTED }) }, // when the program starts
    g: { actions: stopChild("socket") }, // nothing like
    h: { guard: "providedLater" }, // does not say
    i: { actions: assign({ n: () => () => 1 }) }, // cannot be stored
    j: { actions: ({ self }) => self.send({ type: "a" }) }, // cannot have
    k: {
      actions: assign(({ context }) => {
        const first = context.list.find((item) => item.open);
        first.open = false; // another name
        return { list: context.list };
      }),
    },
    l: { actions: assign({ n: async () => 1 }) }, // cannot wait
  },
  states: makeStates(), // only when the program runs
});
