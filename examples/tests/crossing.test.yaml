# Four instances that drive each other.
definition: [../crossing/light.yaml, ../crossing/button.yaml, ../crossing/controller.yaml]
setup:
  - {create: ns, definition: crossing-light}
  - {create: ew, definition: crossing-light}
  - {create: button, definition: crossing-button}
  - {create: crossing, definition: crossing-controller}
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

  a light that was stopped by hand never reports that it is clear:
    - {send: stop, id: ns}
    - advance: 1s
    - {control: restart, id: ns}
    - {advance: 39s, expect: {entered: [north-south-clearing, out-of-order]}}

  the same holds for the other light:
    - advance: 34s
    - {control: restart, id: ew}
    - {advance: 40s, expect: {entered: [east-west-clearing, out-of-order]}}
