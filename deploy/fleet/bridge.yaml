# Connects examples/fleet/elevator.yaml to its devices and to a ticket system.
name: fleet
mqtt:
  url: mqtt://broker:1883
  dead_letters: dead-letters/fleet
routes:
  readings:
    from: {mqtt: lifts/+lift/events/+kind}
    to:
      instance: lift-${lift}
      event: ${kind}
      sequence: ${payload.n}
      create_if_missing: elevator
  tickets:
    from: {task: OpenTicket}
    to:
      http: http://tickets:8080/tickets
      body:
        title: ${instance} has had three faults, and is at floor ${input.floor}
  states:
    from: {states: elevator}
    to: {mqtt: 'status/${instance}'}
