definition: ../lift/lift.yaml
verify:
  assume: [{never: set blocked}]
  leadsTo:
    - {if: 'calls[2]', then: "floor == 2 && In('doors.opening')", within: 43s}
scenarios:
  it goes to a call and opens its doors:
    - {send: call, data: {floor: 2}, expect: {in: car.moving}}
    - {advance: 8s, expect: {state: [car.standing, doors.opening], variables: {floor: 2}}}
    - {advance: 9s, expect: {state: [car.standing, doors.closed]}}
  the light curtain opens the doors again:
    - {send: call, data: {floor: 1}}
    - {advance: 12s, expect: {in: doors.closing}}
    - {set: {blocked: true}, expect: {in: doors.opening}}
