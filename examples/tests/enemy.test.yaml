definition: ../enemy.yaml
scenarios:
  it chases, lunges once, and retreats when hurt:
    - {tick: 1, expect: {where: In('idle') || In('wander')}}
    - set: {playerDistance: 5}
    - {tick: 1, expect: {state: Chase}}
    - set: {playerDistance: 1}
    - {tick: 1, expect: {state: Lunge}}
    - complete: Lunge
    - {tick: 1, expect: {state: Strike}}
    - {send: hit, data: {damage: 50}}
    - {tick: 1, expect: {tasks: [Retreat]}}
    - complete: Retreat
    - {advance: 6s, expect: {variables: {hp: 60}}}

  left alone, it idles and wanders and asks for nothing:
    - {advance: 2m, expect: {status: running, tasks: []}}
