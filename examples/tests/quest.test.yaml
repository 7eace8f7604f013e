definition: ../quest.yaml
scenarios:
  both objectives lead to a reward that can be asked for again:
    - send: accept
    - send: herb-picked
    - {send: killed, data: {enemy: rat}, expect: {outcome: refused}}
    - {send: killed, data: {enemy: wolf}}
    - send: herb-picked
      expect: {state: [active.herbs.gathering, active.wolf.slain]}
    - {send: herb-picked, expect: {state: returning}}
    - send: talk
    - {advance: 30s, expect: {state: returning}}
    - send: talk
    - complete: GrantReward
      output: {gold: 50}
      expect: {state: completed, status: succeeded, variables: {reward: {gold: 50}}}
    - {advance: 7d, expect: {exists: false}}

  it is abandoned after an hour:
    - {send: accept, expect: {in: active}}
    - {advance: 1h, expect: {state: abandoned, actions: [too-late]}}

  the player can decline:
    - {send: decline, expect: {state: abandoned}}

  the player can give up:
    - send: accept
    - {send: abandon, expect: {state: abandoned}}
