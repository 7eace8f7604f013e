# What every kind of fighter imports.
context: {hp: 100}
constants: {WOUNDED: 30}
events:
  hit: {damage: {type: number, minimum: 0}, bleedSeconds: {type: number, minimum: 0, default: 0}}
actions:
  take-hit:
    do: |
      hp -= event.data.damage
      if (event.data.bleedSeconds > 0) addTag('Bleeding', event.data.bleedSeconds * 1000)
tagRules:
  Bleeding: {}
systems:
  - {name: bleed, with: [Bleeding], every: 1s, do: hp -= 5}
subtrees:
  recover:
    if: hp < WOUNDED
    tasks: [{task: Bandage}]
    transitions:
      - {on: succeeded, do: "hp += 50; removeTag('Bleeding')", target: succeeded}
