definition: ../fleet/elevator.yaml
startTime: '2030-03-30T12:00:00Z'
scenarios:
  it goes offline without heartbeats, and comes back:
    - advance: 60s
    - {send: heartbeat, data: {floor: 3}}
    - advance: 60s
      expect: {in: link.online, variables: {floor: 3}}
    - advance: 30s
      expect: {in: link.offline, actions: [report-offline]}
    - {send: heartbeat, data: {floor: 4}, expect: {in: link.online}}
  a late or repeated reading is ignored:
    - {send: heartbeat, data: {floor: 7}, source: panel, sequence: 12}
    - {send: heartbeat, data: {floor: 6}, source: panel, sequence: 11, expect: {outcome: stale, variables: {floor: 7}}}
  a floor that does not exist is refused:
    - {send: heartbeat, data: {floor: 41}, expect: {outcome: error, message: data.floor must be at most 40}}
  three faults in ten minutes raise the alarm:
    - {send: fault, data: {code: door}}
    - advance: 6m
    - {send: fault, data: {code: door}}
    - advance: 5m
    - {send: fault, data: {code: brake}, expect: {in: health.normal}}
    - {send: fault, data: {code: door}, expect: {in: health.alarm, tasks: [OpenTicket]}}
    - {fail: OpenTicket, expect: {tasks: []}}
    - {advance: 1s, expect: {tasks: [OpenTicket]}}
    - complete: OpenTicket
    - {send: repaired, expect: {outcome: refused}}
    - advance: 10m
    - {send: repaired, expect: {in: health.normal}}
  a ticket that cannot be opened stops nothing else:
    - {send: fault, data: {code: door}}
    - {send: fault, data: {code: door}}
    - {send: fault, data: {code: door}}
    - {fail: OpenTicket, noRetry: true, expect: {in: health.alarm, actions: [report-no-ticket]}}
    - {send: heartbeat, data: {floor: 2}, expect: {variables: {floor: 2}}}
  the self-test runs once in the night that has no two o'clock:
    - {advance: '2030-03-31T01:59:59+01:00', expect: {in: service.open}}
    - {advance: 1s, expect: {in: service.selfTest, actions: [run-self-test]}}
    - {advance: '2030-04-01T01:59:59+02:00', expect: {in: service.open, actions: []}}
    - {advance: 1s, expect: {in: service.selfTest}}
  each elevator has its own night:
    - {create: tokyo, vars: {zone: Asia/Tokyo}}
    - {advance: '2030-03-31T02:00:00+09:00', expect: {in: service.selfTest}}
