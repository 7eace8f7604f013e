# A behavior tree with the same inputs as scout.yaml. Marked is a tag that needs no step.
id: hound
context: {hp: 100, distance: 50, noise: 0}
tagRules:
  Poison: {duration: 700ms}
  Marked: {maxStacks: 2}
systems:
  - {with: [Marked], without: [Poison], do: hp -= 3 * dt}
on:
  hit: {do: hp -= event.data.damage}
  heal: {do: hp = 100}
behaviorTree:
  num_cycles: -1
  Repeat:
    ForceSuccess:
      ReactiveFallback:
        - ReactiveSequence:
            - {if: "hasTag('Marked') && noise > 5"}
            - {wait: 300ms, name: howling}
        - Sequence:
            - {if: distance < 10}
            - {Cooldown: {task: Bite, timeout: 500ms}, msec: 800}
            - {do: "emit('growl', {hp: Math.round(hp)})"}
        - RandomSelector:
            - {wait: 350ms, name: sniffing}
            - {wait: 550ms, name: digging}
