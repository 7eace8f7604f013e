# One elevator of a fleet, as the office sees it. The device sends heartbeats and faults.
id: elevator
timezone: {expr: zone}
maxLateness: 30m     # a nightly window that downtime has delayed for longer is skipped
outageGrace: 30s     # after downtime, heartbeats that were waiting arrive before it goes offline
context: {zone: Europe/Berlin, floor: 0, recentFaults: 0}
contextTypes:
  zone: string
  floor: {type: integer, minimum: 0, maximum: 40}
events:
  heartbeat: {floor: {type: integer, minimum: 0, maximum: 40}}
  fault: {code: {enum: [door, brake, overload]}}
type: parallel
states:
  link:
    initial: online
    on:
      heartbeat: {target: .online, do: floor = event.data.floor}
    states:
      online: {after: {90s: offline}}
      offline: {entry: [report-offline]}
  health:
    initial: normal
    on:
      # Each fault counts for ten minutes.
      fault: {do: "recentFaults += 1; raise('fault-expired', {}, {delay: '10m'})"}
      fault-expired: {do: recentFaults -= 1}
    states:
      normal: {always: {if: recentFaults >= 3, target: alarm}}
      alarm:
        invoke:
          src: OpenTicket
          input: {floor: {expr: floor}}
          retry: {attempts: 100, delay: 1s, factor: 2, maxDelay: 5m}
          onError: {actions: [report-no-ticket]}  # or the failure would freeze the whole elevator
        on:
          repaired: {if: recentFaults < 3, target: normal}
  service:
    initial: open
    states:
      open: {at: {'0 2 * * *': selfTest}}
      selfTest: {entry: [run-self-test], after: {30m: open}}
