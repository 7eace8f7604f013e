# A lift of three floors. `statehive verify` proves that it never moves with its doors open.
# examples/tests/lift.test.yaml adds that a call is served in time, unless the doors are held.
id: lift
type: parallel
context: {floor: 0, calls: [false, false, false], up: true, blocked: false, trips: 0}
contextTypes:
  floor: {type: integer, minimum: 0, maximum: 2}
  blocked: boolean  # Set by the light curtain.
events:
  call: {floor: {type: integer, minimum: 0, maximum: 2}}
invariants:
  - "!In('car.moving') || In('doors.closed')"
on:
  call: {if: "event.data.floor != floor || In('car.moving')", do: 'calls[event.data.floor] = true'}
states:
  car:
    initial: standing
    states:
      standing:
        always: {if: "In('doors.closed') && !calls[floor] && calls.includes(true)", target: moving}
      moving:
        entry:
          do: >-
            if (!calls.some((called, at) => called && (up ? at > floor : at < floor))) up = !up;
            trips += 1
        after: {4s: {target: standing, do: 'floor += up ? 1 : -1'}}
  doors:
    initial: closed
    states:
      closed:
        always: {if: "In('car.standing') && calls[floor]", target: opening}
      opening:
        entry: {do: 'calls[floor] = false'}
        after: {2s: open}
      open:
        after: {5s: closing}
      closing:
        always: {if: blocked, target: opening}
        after: {2s: closed}
verify:
  set: [blocked]
  ignore: [trips]
  noDeadEnd: true
  reach: ["floor == 2 && In('doors.open')"]
