definition: ../guard.yaml
scenarios:
  it patrols, rests and looks into noises:
    - {advance: 20s, expect: {state: calm.rest}}
    - {send: noise, expect: {tasks: [LookAround]}}
    - {complete: LookAround, expect: {state: calm.patrol}}

  it chases, fights, flees and recovers:
    - set: {enemyDistance: 5}
    - tick: 1
      expect: {state: combat.chase, tasks: [{MoveTo: {speed: 5}}], tags: [hostile]}
    - set: {enemyDistance: 1}
    - {complete: MoveTo, expect: {state: combat.melee}}
    - {send: hit, data: {damage: 80}}
    - {tick: 1, expect: {state: flee}}
    - set: {enemyDistance: 50}
    - {complete: RunAway, expect: {state: recover}}
    - {advance: 8s, expect: {state: calm.patrol, variables: {hp: 100}}}
