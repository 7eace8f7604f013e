# A statechart with the same inputs as scout.yaml, which has regions, history and messages.
id: gate
context: {hp: 100, distance: 50, noise: 0}
tagRules:
  Poison: {onAdd: "emit('rust')"}
  Marked: {}
type: parallel
states:
  leaf:
    initial: shut
    states:
      shut:
        always: {if: distance < 10, target: open.last}
      open:
        initial: ajar
        entry: {do: "send(self, 'heal')"}
        always: {if: distance > 30, target: shut}
        states:
          ajar: {after: {450ms: wide}}
          wide:
            invoke: {src: Ring, onDone: ajar, onError: ajar}
          last: {type: history}
  frame:
    on:
      hit: {do: hp -= event.data.damage}
      heal: {actions: [creak]}
