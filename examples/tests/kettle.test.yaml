definition: ../kettle.scxml
setup:
  - send: switch
scenarios:
  it boils in eighty seconds:
    - {advance: 79s, expect: {state: heating}}
    - {advance: 1s, expect: {state: idle, variables: {degrees: 100}}}

  lifting it cancels the warming:
    - advance: 15s
    - {send: lift, expect: {timers: [], variables: {degrees: 30}}}

  so does switching it off:
    - {send: switch, expect: {state: idle, timers: []}}
