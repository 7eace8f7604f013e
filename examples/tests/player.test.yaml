definition: ../player.yaml
scenarios:
  poison drains, but not while confused:
    - {tag: [+Poison, +Poison], expect: {stacks: {Poison: 2}}}
    - {advance: 3s, expect: {variables: {hp: 94}}}
    - tag: +Confusion
    - {advance: 3900ms, expect: {variables: {hp: 94}, where: heading != 0}}
    - {advance: 1m, expect: {variables: {hp: 88, heading: 0}, tags: []}}

  swimming halves the speed and forbids attacks:
    - {tag: [+Swim, +Swim], expect: {variables: {speed: 2}}}
    - {send: attack, expect: {outcome: refused}}
    - {tag: -Swim, expect: {variables: {speed: 4}}}
    - {send: attack, expect: {state: alive.attack}}
    - {advance: 600ms, expect: {state: alive.normal}}

  dodging avoids hits:
    - send: dodge
    - {send: hit, expect: {outcome: refused}}
    - advance: 1s
    - {send: hit, expect: {state: alive.damage}}
    - {advance: 300ms, expect: {state: alive.normal}}

  steering sets the heading:
    - {send: steer, data: {degrees: 90}, expect: {variables: {heading: 90}}}

  poison can kill:
    - {create: player, vars: {hp: 2}}
    - tag: +Poison
    - {advance: 5s, expect: {state: die, variables: {hp: 0}, tags: [Immune]}}
    - {send: respawn, expect: {state: alive.normal, variables: {hp: 100}}}
