definition: ../clients/order.yaml
scenarios:
  a held order waits, and ships once it is released and has its label:
    - {create: order, vars: {address: 1 High Street}}
    - send: pay
    - send: hold
    - {advance: 1m, expect: {state: held}}
    - send: release
    - {advance: 2s, expect: {tasks: [{PrintLabel: {address: 1 High Street}}]}}
    - complete: PrintLabel
      output: {code: A1}
      expect: {state: shipped, variables: {label: {code: A1}}}
