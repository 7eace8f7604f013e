# The work of bench/peers/entt_tags.cc. Burning is a bare tag, and Stunned one with a duration.
id: poisoned
context: {hp: 100}
tagRules: {Poison: {}, Confusion: {}, Burning: {}, Stunned: {duration: 60s}}
systems:
  - {with: [Poison], without: [Confusion], do: hp -= 5 * dt}
