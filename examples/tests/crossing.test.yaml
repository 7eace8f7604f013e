# Four instances that drive each other.
definition: [../crossing/light.yaml, ../crossing/button.yaml, ../crossing/controller.yaml]
setup:
  - {create: ns, definition: crossing-light}
  - {create: ew, definition: crossing-light}
  - {create: button, definition: crossing-button}
  - {create: crossing, definition: crossing-controller}
verify:
  try: [restart]
  inFlight: 2  # Restarts and presses send messages, and could otherwise pile up without end.
  never: [{ns: "!In('red')", ew: "!In('red')"}]
  reach: [{ew: In('green')}, {button: In('walking')}]
scenarios:
  each direction waits for the other to clear:
    - advance: 29s
      expect: [{id: ns, state: green}, {id: ew, state: red}]
    - advance: 2s
      expect: [{id: ns, state: yellow}, {id: ew, state: red}]
    - advance: 3s
      expect: [{id: ns, state: red}, {id: ew, state: green}]
    - advance: 33s
      expect: [{id: ns, state: green}, {id: ew, state: red}, {id: button, state: idle}]

  pedestrians walk at the end of the round in which they pressed:
    - {send: press, id: button}
    - advance: 65s
      expect: [{id: ns, state: red}, {id: ew, state: yellow}, {id: button, state: requested}]
    - advance: 2s
      expect: [{id: ns, state: red}, {id: ew, state: red}, {id: button, state: walking}]
    - advance: 15s
      expect: [{id: ns, state: green}, {id: ew, state: red}, {id: button, state: idle}]

  the invariant refuses right of way for both:
    - set: {eastWestOpen: true}
      expect: {outcome: error, message: invariant}

  a light that does not answer keeps the other red:
    - {control: pause, id: ns}
    - advance: 5m
      expect: [{state: out-of-order}, {id: ns, state: green}, {id: ew, state: red}]

  a light that is gone puts the crossing out of order at once:
    - {control: delete, id: ew}
    - advance: 34s
      expect: [{state: out-of-order}, {id: ns, state: red}]

  a light does not obey a client:
    - {send: go, id: ew, expect: {outcome: refused, state: red}}

  a restarted controller first waits for east-west to clear:
    - advance: 34s
    - {control: restart, expect: [{id: ns, state: red}, {id: ew, state: yellow}]}
    - {advance: 3s, expect: [{id: ns, state: green}, {id: ew, state: red}]}

  it gives up if east-west does not answer then:
    - {control: pause, id: ew}
    - control: restart
    - {advance: 10s, expect: {state: out-of-order}}

  or at the end of its round:
    - advance: 34s
    - {control: pause, id: ew}
    - {advance: 40s, expect: {entered: [east-west-clearing, out-of-order]}}
