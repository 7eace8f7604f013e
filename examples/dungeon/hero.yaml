# The player.
id: hero
imports: [shared/poison.yaml]
context: {hp: 60}
initial: alive
states:
  alive:
    on:
      hit: {do: hp -= 3}
    always: {if: hp <= 0, target: dead}
  dead: {type: final, status: failed}
