# Drives two lights and a pedestrian button with send(). Create those first:
#
#   statehive create crossing-light ns; statehive create crossing-light ew
#   statehive create crossing-button button; statehive create crossing-controller crossing
#
# A direction has right of way from the moment it is sent `go` until its light reports `cleared`.
# `statehive verify examples/tests/crossing.test.yaml` proves that one light is always red.
id: crossing-controller
context:
  northSouth: ns
  eastWest: ew
  button: button
  northSouthOpen: false
  eastWestOpen: true  # After a restart, it may be.
  pedestrianWaits: false
invariants:
  - '!(northSouthOpen && eastWestOpen)'
  - "!(In('pedestrians') && (northSouthOpen || eastWestOpen))"
initial: starting
onFault: out-of-order
on:
  request: {do: pedestrianWaits = true}
  statehive.undelivered: {if: "!In('out-of-order')", target: .out-of-order}
states:
  starting:
    entry: {do: "send(eastWest, 'stop')"}
    on: {cleared: {if: event.sender == eastWest, target: north-south, do: eastWestOpen = false}}
    after: {10s: out-of-order}
  north-south:
    entry: {do: "northSouthOpen = true; send(northSouth, 'go')"}
    exit: {do: "send(northSouth, 'stop')"}
    after: {30s: north-south-clearing}
  north-south-clearing:
    on: {cleared: {if: event.sender == northSouth, target: east-west, do: northSouthOpen = false}}
    after: {10s: out-of-order}
  east-west:
    entry: {do: "eastWestOpen = true; send(eastWest, 'go')"}
    exit: {do: "send(eastWest, 'stop')"}
    after: {30s: east-west-clearing}
  east-west-clearing:
    on: {cleared: {if: event.sender == eastWest, do: eastWestOpen = false}}
    always:
      - {if: '!eastWestOpen && pedestrianWaits', target: pedestrians}
      - {if: '!eastWestOpen', target: north-south}
    after: {10s: out-of-order}
  pedestrians:
    entry: {do: "pedestrianWaits = false; send(button, 'walk')"}
    exit: {do: "send(button, 'wait')"}
    after: {15s: north-south}
  out-of-order:
    tags: [needs-service]
