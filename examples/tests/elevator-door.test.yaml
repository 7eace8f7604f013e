definition: ../elevator-door.yaml
scenarios:
  holding the button starts the wait again:
    - send: open
    - send: fully-open
    - advance: 4s
    - send: open
    - {advance: 4s, expect: {state: open}}
    - {advance: 1s, expect: {state: closing}}
    - {send: fully-closed, expect: {state: closed}}

  it gives way to an obstacle, and counts that:
    - send: open
    - send: fully-open
    - send: close
    - {send: obstacle, expect: {state: opening, variables: {reopenings: 1}}}
    - send: fully-open
    - send: close
    - {send: open, expect: {state: opening, variables: {reopenings: 1}}}

  it asks for help at the fourth obstacle:
    - {create: door, vars: {reopenings: 2}}
    - send: open
    - send: fully-open
    - send: close
    - {send: obstacle, expect: {state: opening}}
    - send: fully-open
    - send: close
    - send: obstacle
      expect: {state: stuck, tags: [needs-service], actions: [motor-off, call-service]}
    - {send: repaired, expect: {state: closed, variables: {reopenings: 0}}}

  the invariant refuses a count past three:
    - set: {reopenings: 4}
      expect: {outcome: error, message: invariant, variables: {reopenings: 0}}
