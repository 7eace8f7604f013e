// A parent and the children that it spawns.
import { assign, sendParent, sendTo, setup } from "xstate";

const runner = setup({}).createMachine({
  id: "runner",
  context: ({ input }) => ({ name: input.name }),
  on: { go: { actions: sendParent(({ context }) => ({ type: "arrived", name: context.name })) } },
});

export const team = setup({ actors: { runner } }).createMachine({
  id: "team",
  context: { runners: [], arrived: [] },
  on: {
    hire: {
      actions: assign({
        runners: ({ context, event: { name }, spawn }) => [
          ...context.runners,
          spawn("runner", { id: name, input: { name } }),
        ],
      }),
    },
    start: {
      actions: sendTo(({ context, event }) => context.runners[event.index], { type: "go" }),
    },
    arrived: {
      actions: assign({ arrived: ({ context, event }) => [...context.arrived, event.name] }),
    },
  },
});
