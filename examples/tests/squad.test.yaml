definition: [../squad/squad.yaml, ../squad/soldier.yaml]
setup:
  - {create: red, expect: {children: [red-1, red-2, red-3, red-4], variables: {alive: 4}}}
scenarios:
  it retreats when half have fallen, and is lost with the last:
    - {send: hit, id: red-1, data: {damage: 100}}
    - {tick: 1, expect: {state: advancing, variables: {alive: 3}}}
    - {control: delete, id: red-2}
    - expect: [{state: retreating, children: [red-3, red-4]}, {id: red-3, tasks: [RunHome]}]
    - {send: hit, id: red-3, data: {damage: 100}}
    - {send: hit, id: red-4, data: {damage: 100}}
    - {tick: 1, expect: {state: lost, status: failed}}
  a wound bleeds for as long as the hit says:
    - {send: hit, id: red-1, data: {damage: 10, bleedSeconds: 3}}
    - {advance: 10s, expect: {id: red-1, tags: [], variables: {hp: 75}}}
  a wounded soldier is bandaged and fights on:
    - {send: hit, id: red-1, data: {damage: 80, bleedSeconds: 60}}
    - {tick: 1, expect: {id: red-1, state: wounded}}
    - {complete: Bandage, id: red-1, expect: {state: fighting, tags: [], variables: {hp: 70}}}
  deleting it deletes its soldiers:
    - {control: delete, expect: {id: red-4, exists: false}}
