// Version 4.
import { actions, send } from "xstate";
import { createModel } from "xstate/lib/model";
import { library, speaker } from "some-package";

const { choose, pure, raise } = actions;
const not =
  (guard) =>
  (...args) =>
    !guard(...args);
const isQuiet = (context, event) => context.volume < 3 && event.type === "softer";
const model = createModel({ volume: 5, song: undefined as string | undefined, starts: 0, log: [] });

export const player = model.createMachine(
  {
    id: "player",
    predictableActionArguments: true,
    initial: "loading",
    entry: model.assign({ starts: (context) => context.starts + 1 }),
    on: {
      skip: "loading",
      louder: { cond: (context) => context.volume < 7, actions: "raiseVolume" },
      nudge: { actions: send("louder", { delay: 20 }) },
      softer: {
        cond: not(isQuiet),
        actions: pure((context) =>
          context.volume > 6
            ? [model.assign({ volume: 0 }), model.assign({ song: `from ${context.volume}` })]
            : "beep",
        ),
      },
    },
    states: {
      loading: {
        after: { 500: "stalled" },
        invoke: {
          src: (context) => library.next(context.song),
          onDone: { target: "playing", actions: "keepSong" },
          onError: { actions: model.assign({ song: (_, event) => event.type }) },
        },
      },
      stalled: { entry: choose([{ cond: "isLoud", actions: raise("skip") }, { actions: "beep" }]) },
      playing: {
        entry: (context) => {
          context.log.push(context.volume);
        },
        on: { again: "playing", stay: ".", rename: { actions: "keepSong" } },
      },
    },
  },
  {
    guards: { isLoud: ({ volume }) => volume > 6 },
    actions: {
      beep: () => speaker.beep(),
      raiseVolume: model.assign((context) => {
        speaker.show({ from: context.volume });
        return { volume: context.volume + 1 };
      }),
      keepSong: model.assign({ song: (_, event) => event.data?.title }),
    },
  },
);
