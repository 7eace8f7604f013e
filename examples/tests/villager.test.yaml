definition: ../villager.yaml
scenarios:
  it turns to its most pressing need:
    - {advance: 19s, expect: {in: work}}
    - {advance: 1s, expect: {state: eat}}
    - {advance: 25s, expect: {state: sleep}}
    - {send: alarm, expect: {state: hide, variables: {fatigue: 60}}}

  with no bread it bakes before long:
    - {create: hungry, vars: {bread: 0}, seed: 1}
    - {expect: {state: work.bake}}
    - {advance: 10s, expect: {variables: {bread: 1}}}
