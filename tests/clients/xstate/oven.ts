// Version 4: a function that makes a machine, which talks with the machine that it invokes.
import { assign, createMachine, forwardTo, send, sendParent } from "xstate";

const bell = createMachine({
  id: "bell",
  initial: "idle",
  states: {
    idle: { on: { set: { target: "ticking", actions: send("tick", { delay: 30 }) } } },
    ticking: {
      on: {
        tick: {
          target: "idle",
          actions: sendParent((_, { type }) => ({ type: "ring", after: type })),
        },
        open: "idle",
      },
    },
  },
});

export const makeOven = ({ isHot }: { isHot: boolean }, most = 3) =>
  createMachine({
    id: "oven",
    predictableActionArguments: true,
    context: { rings: 0, last: null },
    initial: isHot ? "baking" : "cold",
    invoke: { id: "timer", src: bell },
    states: {
      cold: { on: { heat: "baking", open: {} } },
      baking: {
        on: {
          set: { actions: forwardTo("timer") },
          open: { target: "cold", actions: send("open", { to: "timer" }) },
          ring: {
            cond: ({ rings }) => rings < most,
            actions: assign({ rings: ({ rings }) => rings + 1, last: (_, event) => event.after }),
          },
        },
      },
    },
  });
