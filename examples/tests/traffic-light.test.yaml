definition: ../traffic-light.yaml
scenarios:
  it cycles by itself in ninety seconds:
    - expect: {state: green, actions: [show-green]}
    - advance: 49999ms
      expect: {state: green}
    - advance: 1ms
      expect: {state: yellow, actions: [warn-drivers, show-yellow]}
    - advance: 10s
      expect: {state: red, actions: [halt-traffic, show-red]}
    - advance: 30s
      expect: {state: green, actions: [release-traffic, show-green]}

  events move it on early:
    - {send: slowdown, expect: {state: yellow}}
    - {send: stop, expect: {state: red}}
    - {send: go, expect: {state: green}}

  cycle works in every state:
    - {send: cycle, expect: {state: yellow}}
    - {send: cycle, expect: {state: red}}
    - {send: cycle, expect: {state: green}}

  stop on green changes nothing, and the answer lists what would:
    - send: stop
      expect: {outcome: unhandled, message: 'it handles: cycle, slowdown', entered: []}
