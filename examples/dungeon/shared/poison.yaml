# Poison, for everything that lives in the dungeon. Each dose is a stack, and renews it.
tagRules:
  Poison: {duration: 3s, maxStacks: 3}
systems:
  - {with: [Poison], every: 1s, do: "hp -= 2 * stacks('Poison')"}
