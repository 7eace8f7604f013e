# A wolf. It hunts by scent, its bite is poison, and it runs from poison itself.
id: wolf
imports: [shared/poison.yaml]
context: {hp: 20, distance: 99}
on:
  hit: {do: hp -= 10}
behaviorTree:
  ReactiveSequence:
    - {if: hp > 0}
    - num_cycles: -1
      Repeat:
        ForceSuccess:
          ReactiveFallback:
            - ReactiveSequence:
                - {if: hasTag('Poison')}
                - {task: Walk, name: fleeing, params: {toward: -1, seconds: 0.25}}
            - Sequence:
                - {if: distance <= 1}
                - {wait: 750ms, name: snarling}
                - {if: distance <= 1}
                - {do: emit('bite')}
            - Sequence:
                - {if: distance < 10}
                - {task: Walk, name: hunting, params: {toward: 1, seconds: 0.25}}
            - {task: Walk, name: roaming, params: {toward: 0, seconds: 0.5}}
