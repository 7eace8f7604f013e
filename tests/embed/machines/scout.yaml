# A state tree with a little of all that a snapshot holds: timers, tasks, tags and a random stream.
id: scout
context: {hp: 100, distance: 50, loot: 0, mood: calm, noise: 0}
transient: [noise]
tagRules:
  Poison: {duration: 700ms, maxStacks: 3}
  Marked: {}
systems:
  - {with: [Poison], every: 250ms, do: "hp -= 5 * stacks('Poison')"}
on:
  hit: {do: hp -= event.data.damage}
  heal: {do: "raise('healed', {}, '300ms')"}
  healed: {do: hp = 100}
stateTree:
  evaluators:
    - {name: near, value: distance < 10}
  children:
    - name: resting
      if: hp < 30
      tasks: [{tick: hp += 40 * dt, succeedIf: hp > 60}]
    - name: fighting
      if: near
      tasks:
        - task: Attack
          input: {power: {expr: Math.round(random() * 100)}}
          timeout: 900ms
          retry: {attempts: 2, delay: 200ms}
      transitions:
        - {on: tick, if: '!near', target: root}
        - {on: succeeded, do: "loot += 1; emit('cheer', {loot})", target: root}
    - name: wandering
      select: random
      transitions:
        - {on: tick, if: near || hp < 30, target: root}
      children:
        - {name: north, tasks: [{wait: 400ms}]}
        - {name: south, tasks: [{wait: 650ms}]}
