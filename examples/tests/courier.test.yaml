definition: ../courier/courier.yaml
setup:
  - {send: order, data: {room: 12}}
  - {tick: 1, expect: {tasks: [{DriveTo: {goal: 12}}]}}
scenarios:
  it honks when blocked, there and back:
    - fail: DriveTo
    - {tick: 1, expect: {tasks: [Honk]}}
    - complete: Honk
    - advance: 4s
    - complete: DriveTo
    - tick: 1
    - {complete: HandOver, output: {signature: Ada}}
    - {tick: 1, expect: {tasks: [{DriveTo: {goal: mailroom}}]}}
    - fail: DriveTo
    - tick: 1
    - complete: Honk
    - advance: 4s
    - complete: DriveTo
    - {tick: 1, expect: {state: waiting}}

  a recall halts the tree:
    - {send: recall, expect: {state: waiting, tasks: []}}

  it is lost after ten minutes:
    - {advance: 10m, expect: {state: lost, tasks: []}}
    - {send: found, expect: {state: waiting}}
