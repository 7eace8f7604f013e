// Version 5, with as many ways to write a guard or an action as fit in one machine.
import * as xstate from "xstate";
import { and, assertEvent, assign, cancel, enqueueActions, not, raise, stateIn } from "xstate";
import { bank, screen } from "some-package";
import { LIMITS, Size, totalOf } from "./prices";

type Line = { cents: number; count: number; size: Size };

const isLarge = (line: Line): boolean => line.size === Size.Large;
const counting = (key: string) => assign({ [key]: ({ context }) => context[key] + 1 });
const leaving = { on: { leave: "#shop.closed" } };

const receipt = xstate.createMachine({
  id: "receipt",
  context: ({ input }) => ({ cents: input.cents }),
  initial: "printing",
  states: { printing: { after: { 100: "printed" } }, printed: { type: "final" } },
  output: ({ context }) => ({ text: `paid ${context.cents}` }),
});

export const shop = xstate
  .setup({
    actors: { charge: xstate.fromPromise(({ input }) => bank.charge(input)), receipt },
    delays: { patience: ({ context }) => LIMITS.patience + context.visits },
    guards: {
      hasRoom: ({ context: { lines } }) => lines.length < LIMITS.lines,
      costsOver: ({ context }, { cents }: { cents: number }) => totalOf(context.lines) > cents,
    },
    actions: {
      show: ({ context }) => screen.show(context),
      add: assign(({ context, event }) => {
        assertEvent(event, "add");
        const { lines } = context;
        const cents = Number(event.cents) || 1;
        if (lines.some((line) => line.cents === cents)) {
          return {
            lines: lines.map((l) => (l.cents === cents ? { ...l, count: l.count + 1 } : l)),
          };
        }
        const size = cents > 5 ? Size.Large : Size.Small;
        return { ...context, lines: [...lines, { cents, count: 1, size }] };
      }),
      note: assign((_, text: string) => ({ note: text })),
    },
  })
  .createMachine({
    id: "shop",
    context: ({ input }) => ({
      lines: [] as Line[],
      visits: 0,
      a: 1,
      b: 2,
      event: undefined,
      note: input.greeting ?? "hello",
      shelves: Array.from({ length: 3 }, (_, index) => index * 2),
    }),
    initial: "open",
    states: {
      open: {
        ...leaving,
        type: "parallel",
        entry: [counting("visits"), "show"],
        states: {
          door: {
            initial: "shut",
            states: { shut: { on: { push: "ajar" } }, ajar: { after: { patience: "shut" } } },
          },
          basket: {
            on: {
              add: {
                guard: and(["hasRoom", not(stateIn({ open: { door: "ajar" } }))]),
                actions: "add",
              },
              swap: {
                actions: assign({ a: ({ context }) => context.b, b: ({ context }) => context.a }),
              },
              merge: {
                actions: assign(({ event }) => (event.all ? { a: 0, b: 0 } : { ["a"]: 7 })),
              },
              mark: {
                guard: ({ context }) => context.event === undefined,
                actions: assign({ event: ({ event }) => event }),
              },
              drop: {
                actions: enqueueActions(({ context, enqueue, check }) => {
                  if (check({ type: "costsOver", params: { cents: 8 } }))
                    enqueue.raise({ type: "push" });
                  enqueue.assign({ lines: context.lines.filter(isLarge) });
                  enqueue({ type: "note", params: `had ${context.lines.length}` });
                }),
              },
              remind: {
                actions: [
                  cancel("reminder"),
                  raise({ type: "swap" }, { delay: 50, id: "reminder" }),
                ],
              },
              forget: { actions: cancel("reminder") },
              pay: { guard: { type: "costsOver", params: { cents: 0 } }, target: "#shop.paying" },
            },
          },
        },
      },
      paying: {
        invoke: {
          src: "charge",
          input: ({ context }) => ({ cents: totalOf(context.lines) }),
          onDone: {
            target: "paid",
            actions: assign({ note: ({ event }) => event.output.reference }),
          },
          onError: { target: "open", actions: assign({ note: ({ event }) => event.error.reason }) },
        },
      },
      paid: {
        invoke: {
          src: "receipt",
          input: ({ context }) => ({ cents: totalOf(context.lines) }),
          onDone: {
            target: "open",
            actions: assign({ lines: [], note: ({ event }) => event.output.text }),
          },
        },
      },
      closed: { on: { enter: "open" } },
    },
  });
